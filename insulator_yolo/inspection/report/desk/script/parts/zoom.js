// Panning and zooming a drawing with a mouse, a wheel or fingers. The map and the photo both use it.

import { button } from "desk/dom.js";
import { clamp } from "desk/parts/geometry.js";

const STEP = 1.6;
const WHEEL_PIXELS_PER_DOUBLING = 300;
/** A pointer that moves fewer pixels than this has tapped. */
const TAP_REACH = 4;

/** @typedef {{move(point: Point): void, end(point: Point): void, cancel(): void}} Drag */

export class Zoom {
  /** The screen's pixels for each of the drawing's. */
  scale = 1;
  /** @type {(target: Element) => void} */
  onTap = () => {};
  /** @type {() => void} */
  onChange = () => {};
  /** @type {(event: PointerEvent, point: Point) => Drag | null} May take a drag over, which otherwise pans. */
  onGrab = () => null;

  #node;
  #maxScale;
  /** @type {Point} */
  #size = [1, 1];
  /** @type {Point} */
  #centre = [0, 0];
  #isFitted = true;
  /** @type {Map<number, PointerEvent>} The last event of each pointer that is down. */
  #pointers = new Map();
  /** @type {{event: PointerEvent, target: Element, drag: Drag | null, hasMoved: boolean} | null} */
  #press = null;

  /**
   * @param {SVGSVGElement} node
   * @param {Element} tools Gets the buttons.
   * @param {number} maxScale
   */
  constructor(node, tools, maxScale) {
    this.#node = node;
    this.#maxScale = maxScale;
    tools.append(
      button("−", () => this.step(-1), { "aria-label": "Zoom out" }),
      button("+", () => this.step(1), { "aria-label": "Zoom in" }),
      button("Fit", () => this.fit()),
    );
    node.onwheel = (event) => {
      event.preventDefault();
      this.#zoomAt(event, 2 ** (-event.deltaY / WHEEL_PIXELS_PER_DOUBLING));
    };
    node.onpointerdown = (event) => this.#down(event);
    node.onpointermove = (event) => this.#move(event);
    node.onpointerup = (event) => this.#up(event);
    node.onpointercancel = (event) => this.#up(event);
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.show(this.#centre, this.scale))).observe(node);
  }

  /**
   * Shows the whole drawing.
   * @param {Point} size Its new one.
   */
  fit(size = this.#size) {
    this.#size = size;
    this.show([size[0] / 2, size[1] / 2], 0);
  }

  /**
   * Gives the scale at which something fills the screen.
   * @param {Point} size
   */
  scaleFor([width, height]) {
    const screen = this.#node.getBoundingClientRect();
    return Math.min(screen.width / width, screen.height / height);
  }

  /** @param {number} steps In, or if negative, out. */
  step(steps) {
    this.zoomTo(this.scale * STEP ** steps);
  }

  /** @param {number} scale */
  zoomTo(scale) {
    this.show(this.#centre, scale);
  }

  /**
   * @param {Point} centre
   * @param {number} scale It is kept between that of the whole drawing and the largest.
   */
  show(centre, scale) {
    const screen = this.#node.getBoundingClientRect();
    if (!screen.width || !screen.height) return;
    const least = this.scaleFor(this.#size);
    this.scale = clamp(scale, least, Math.max(this.#maxScale, least));
    this.#isFitted = this.scale === least;
    const extent = [screen.width / this.scale, screen.height / this.scale];
    const [x, y] = centre.map((value, axis) => {
      const margin = Math.min(extent[axis], this.#size[axis]) / 2;
      return clamp(value, margin, this.#size[axis] - margin);
    });
    this.#centre = [x, y];
    this.#node.setAttribute("viewBox", `${x - extent[0] / 2} ${y - extent[1] / 2} ${extent.join(" ")}`);
    this.onChange();
  }

  /**
   * @param {{clientX: number, clientY: number}} pointer
   * @returns {Point} Where it is in the drawing.
   */
  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.#node.getBoundingClientRect();
    const [x, y] = this.#centre;
    return [x + (clientX - left - width / 2) / this.scale, y + (clientY - top - height / 2) / this.scale];
  }

  /**
   * Zooms, and keeps what is under the pointer there.
   * @param {{clientX: number, clientY: number}} pointer
   * @param {number} factor
   */
  #zoomAt(pointer, factor) {
    const [x, y] = this.#pointOf(pointer);
    const scale = Math.min(this.scale * factor, this.#maxScale);
    const shrinking = this.scale / scale;
    this.show([x + (this.#centre[0] - x) * shrinking, y + (this.#centre[1] - y) * shrinking], scale);
  }

  /** @param {PointerEvent} event */
  #down(event) {
    if (event.button !== 0) return;
    this.#node.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    this.#press?.drag?.cancel();
    this.#press = null;
    if (this.#pointers.size > 1) return;
    const target = /** @type {Element} */ (event.target);
    this.#press = { event, target, drag: this.onGrab(event, this.#pointOf(event)), hasMoved: false };
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    if (other) {
      this.#zoomAt(other, distance(event, other) / (distance(last, other) || 1));
      return;
    }
    if (this.#press) this.#press.hasMoved ||= distance(event, this.#press.event) >= TAP_REACH;
    if (this.#press?.drag) {
      if (this.#press.hasMoved) this.#press.drag.move(this.#pointOf(event));
      return;
    }
    const [x, y] = this.#centre;
    const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    this.show([x - right / this.scale, y - down / this.scale], this.scale);
  }

  /** @param {PointerEvent} event */
  #up(event) {
    this.#pointers.delete(event.pointerId);
    const press = this.#press;
    this.#press = null;
    if (!press) return;
    if (event.type === "pointercancel") press.drag?.cancel();
    else if (press.hasMoved) press.drag?.end(this.#pointOf(event));
    else this.onTap(press.target);
  }
}

/** @type {(a: PointerEvent, b: PointerEvent) => number} */
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
