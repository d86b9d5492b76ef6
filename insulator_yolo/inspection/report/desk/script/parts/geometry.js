// Boxes, upright and turned.

// What is cut out around a box that was drawn or moved, until the folder has a picture of it.
const CROP_CONTEXT = 3.5;
const MIN_CROP_SIDE = 96;
const STRING_CONTEXT = 1.15;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
/** @type {(corners: Corners) => Point} */
export const centreOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
/** @type {(corners: Corners) => Point} */
export const sidesOf = ([left, top, right, bottom]) => [right - left, bottom - top];
/** @type {(a: Corners, b: Corners) => boolean} */
export const areEqual = (a, b) => a.every((value, i) => value === b[i]);
/** @type {(size: Point) => Turned} */
export const wholeOf = ([width, height]) => [width / 2, height / 2, width, height, 0];

/**
 * Chooses the part of a photo that shows a box.
 * @param {Kind} kind
 * @param {Corners} corners
 * @param {Point} size The photo's.
 * @returns {Turned}
 */
export function regionFor(kind, corners, size) {
  const [x, y] = centreOf(corners);
  const [width, height] = sidesOf(corners);
  const [length, thickness] = [Math.max(width, height), Math.min(width, height)];
  if (kind === "string") {
    return [x, y, length * STRING_CONTEXT, thickness * STRING_CONTEXT, width >= height ? 0 : Math.PI / 2];
  }
  const side = Math.min(Math.max(CROP_CONTEXT * length, MIN_CROP_SIDE), ...size);
  return [clamp(x, side / 2, size[0] - side / 2), clamp(y, side / 2, size[1] - side / 2), side, side, 0];
}

/**
 * @param {Turned} region
 * @param {Point} point
 */
export function holds([x, y, length, thickness, angle], [pointX, pointY]) {
  const along = (pointX - x) * Math.cos(angle) + (pointY - y) * Math.sin(angle);
  const across = (pointY - y) * Math.cos(angle) - (pointX - x) * Math.sin(angle);
  return Math.abs(along) <= length / 2 && Math.abs(across) <= thickness / 2;
}

/**
 * Gives the SVG attributes that lay a rectangle or image over a region of the photo.
 * @param {Turned} region
 */
export function laidOver([x, y, length, thickness, angle]) {
  const transform = `translate(${x} ${y}) rotate(${(angle * 180) / Math.PI})`;
  return { x: -length / 2, y: -thickness / 2, width: length, height: thickness, transform };
}

/**
 * Gives the SVG attributes of an upright rectangle.
 * @param {Corners} corners
 */
export function rectangle(corners) {
  const [width, height] = sidesOf(corners);
  return { x: corners[0], y: corners[1], width, height };
}

/**
 * Makes the box between two points, within the photo and to a tenth of a pixel.
 * @param {Point} a
 * @param {Point} b
 * @param {Point} size
 * @returns {Corners}
 */
export function between(a, b, size) {
  const within = (/** @type {number} */ value, /** @type {number} */ axis) =>
    Math.round(clamp(value, 0, size[axis]) * 10) / 10;
  const [x1, y1] = a.map(within);
  const [x2, y2] = b.map(within);
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}
