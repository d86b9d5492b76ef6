// The drags that draw, move and resize a box on the photo.

import { setAttributes, svg } from "desk/dom.js";
import { between, clamp, rectangle, sidesOf } from "desk/parts/geometry.js";

/** In the photo's pixels. A smaller box is a slip. */
const MIN_SIDE = 2;
/** In the screen's pixels: how near to a corner a drag must start to resize. */
const GRIP_REACH = 11;

/** @typedef {import("desk/parts/zoom.js").Drag} Drag */
/** @typedef {(point: Point) => Corners} Shaping Gives the box for each place of the pointer. */

/**
 * Draws a handle at each corner of a box. Its `data-corner` is the index of that corner.
 * @param {Corners} corners
 * @param {number} scale The screen's pixels for each of the photo's.
 */
export function handles(corners, scale) {
  const reach = Math.min(GRIP_REACH / scale, Math.min(...sidesOf(corners)) / 2);
  return cornerPoints(corners).map(([x, y], i) => {
    const grip = svg("circle", { class: "grip", cx: x, cy: y, r: reach });
    return svg("g", { "data-corner": i }, svg("path", { class: "handle", d: `M${x} ${y}h0` }), grip);
  });
}

/** @type {(start: Point, size: Point) => Shaping} */
export const drawingFrom = (start, size) => (point) => between(start, point, size);

/** @type {(corners: Corners, corner: number, size: Point) => Shaping} The opposite corner stays. */
export const resizing = (corners, corner, size) => drawingFrom(cornerPoints(corners)[(corner + 2) % 4], size);

/** @type {(corners: Corners, start: Point, size: Point) => Shaping} */
export function moving([left, top, right, bottom], start, size) {
  return ([x, y]) => {
    const across = clamp(x - start[0], -left, size[0] - right);
    const down = clamp(y - start[1], -top, size[1] - bottom);
    return between([left + across, top + down], [right + across, bottom + down], size);
  };
}

/**
 * Makes a drag that shows its box as it goes.
 * @param {SVGElement} layer
 * @param {Shaping} shape
 * @param {(corners: Corners) => void} onDone
 * @returns {Drag}
 */
export function dragging(layer, shape, onDone) {
  const preview = svg("rect", { class: "outline confirmed" });
  return {
    move: (point) => layer.append(setAttributes(preview, rectangle(shape(point)))),
    cancel: () => preview.remove(),
    end(point) {
      preview.remove();
      const corners = shape(point);
      if (Math.min(...sidesOf(corners)) >= MIN_SIDE) onDone(corners);
    },
  };
}

/** @type {(corners: Corners) => Point[]} Clockwise from the top left. */
const cornerPoints = ([left, top, right, bottom]) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];
