// Pictures and the boxes on them, as SVG in the photo's own pixels.

import { fill, setAttributes, svg } from "desk/dom.js";
import { cornersOf, data, findingsIn, isServed, log, stringsIn } from "desk/inspection.js";
import { areEqual, centreOf, holds, laidOver, rectangle, regionFor, sidesOf, wholeOf } from "desk/parts/geometry.js";

/** The least radius of the ring around a defect, in widths of its photo. */
const MIN_RING = 0.04;

/** @type {(item: Item) => string | null} */
const pictureOf = (item) => (item.picture === undefined ? item.ids[0] : item.picture);
/** @type {(item: Item) => boolean} Whether its stored picture, if it has one, was cut for where it is now. */
const isInPlace = (item) => areEqual(cornersOf(item), item.pictured ?? item.corners);

/**
 * Gives the part of the photo that shows an item.
 * @param {Item} item
 */
export function regionOf(item) {
  return isInPlace(item) ? item.region : regionFor(item.kind, cornersOf(item), item.view.size);
}

/**
 * Makes an image, which is `data-loading` until it is there. One that fails removes itself.
 * @param {string} href
 * @param {Turned} region
 */
function image(href, region) {
  const node = svg("image", { href, preserveAspectRatio: "none", "data-loading": "", ...laidOver(region) });
  node.addEventListener("load", () => node.removeAttribute("data-loading"));
  node.addEventListener("error", () => node.remove());
  return node;
}

/** @type {(name: string | null, region: Turned) => SVGImageElement[]} */
const stored = (name, region) => (name ? [image(`${data.folder}/${name}.jpg`, region)] : []);
/** @type {(node: Element) => boolean} */
export const isLoading = (node) => node.querySelector("image[data-loading]") !== null;
/** @type {(node: Element) => boolean} */
export const hasPicture = (node) => node.querySelector("image:not([data-loading])") !== null;

/**
 * Makes a whole photo: the reduced one, the sharper parts that are stored, and the original if it is at hand.
 * @param {View} view
 * @returns The drawing, and a promise of whether the original came.
 */
export function wholePhoto(view) {
  const node = svg("g", {}, ...stored(view.picture, wholeOf(view.size)));
  for (const item of [...view.strings, ...view.findings]) node.append(...stored(pictureOf(item), item.region));

  async function addOriginal() {
    const href = isServed ? `photos/${view.ids[0]}.jpg` : await addressInFlight(view);
    if (!href) return false;
    const original = node.appendChild(image(href, wholeOf(view.size)));
    return new Promise((resolve) => {
      original.addEventListener("load", () => resolve(true));
      original.addEventListener("error", () => resolve(false));
    });
  }
  return { node, hasOriginal: addOriginal() };
}

/**
 * Gives the address of a photo from a page that is opened in its folder, if a picture of the right size is there.
 * @param {View} view
 */
async function addressInFlight({ file, second, earlier, size }) {
  if (second !== null || earlier) return "";
  const path = `${data.flight}/${file}`.toWellFormed().split("/").map(encodeURIComponent).join("/");
  const probe = new Image();
  probe.src = path.replace(/^([a-z])%3A/i, "file:///$1:"); // the flight may be on another Windows drive
  await probe.decode().catch(() => {});
  return probe.naturalWidth === size[0] && probe.naturalHeight === size[1] ? probe.src : "";
}

/**
 * Draws an item's box.
 * @param {Item} item
 */
export function outline(item) {
  const corners = cornersOf(item);
  const shape = item.axis && areEqual(corners, item.corners) ? laidOver(item.axis) : rectangle(corners);
  const review = log.review(item);
  const doubt = item.score < data.conf && review === "unreviewed" ? "doubtful" : "";
  return svg("rect", { class: `outline ${item.kind} ${review} ${doubt}`, ...shape });
}

/** @type {(hint: Hint) => SVGRectElement} */
export const hintOutline = (hint) => svg("rect", { class: "outline hint", ...rectangle(hint.corners) });

/**
 * Lists the defects on a string that scored below the threshold, and that no finding covers.
 * @param {Item} string
 */
export function openHints(string) {
  const findings = findingsIn(string.view);
  const isOpen = (/** @type {Hint} */ hint) => !findings.some((finding) => areEqual(finding.corners, hint.corners));
  return (string.hints ?? []).filter((hint) => hint.score < data.conf && isOpen(hint));
}

/**
 * Lists the findings that a string's strip shows.
 * @param {Item} string
 */
export function findingsOn(string) {
  return findingsIn(string.view).filter((finding) => holds(regionOf(string), centreOf(cornersOf(finding))));
}

/**
 * Shows one finding from close, or one string standing upright.
 * @param {Item} item
 * @returns {Part<SVGSVGElement>}
 */
export function closeUp(item) {
  const [pictures, boxes] = [svg("g"), svg("g")];
  const scene = svg("g", {}, pictures, boxes);
  const node = svg("svg", { preserveAspectRatio: "xMidYMid meet" }, scene);
  let shownRegion = "";

  function update() {
    const region = regionOf(item);
    if (String(region) !== shownRegion) {
      shownRegion = String(region);
      const own = isInPlace(item) ? stored(pictureOf(item), region) : [];
      fill(pictures, own.length ? own : [wholePhoto(item.view).node]);
      aim(node, scene, region, item.kind === "string");
    }
    if (item.kind === "finding") fill(boxes, [outline(item)]);
    else fill(boxes, [...openHints(item).map(hintOutline), ...findingsOn(item).map(outline)]);
  }
  return { node, update };
}

/**
 * Shows a reduced photo with all its boxes.
 * @param {View} view
 * @returns {Part<SVGSVGElement>}
 */
export function thumbnail(view) {
  const boxes = svg("g");
  const node = reduced(view, boxes);
  const isReported = (/** @type {Item} */ string) => string.score >= data.conf && log.review(string) !== "rejected";
  const update = () => fill(boxes, [...stringsIn(view).filter(isReported), ...findingsIn(view)].map(outline));
  return { node, update };
}

/**
 * Shows a reduced photo with a ring around one finding.
 * @param {Item} finding
 */
function inItsPhoto(finding) {
  const { view } = finding;
  const [cx, cy] = centreOf(cornersOf(finding));
  const r = Math.max(Math.hypot(...sidesOf(cornersOf(finding))) / 2, MIN_RING * view.size[0]);
  return reduced(view, svg("circle", { class: "outline confirmed", cx, cy, r }));
}

/**
 * @param {View} view
 * @param {SVGElement} marks What is drawn on it.
 */
function reduced(view, marks) {
  const picture = view.picture ? stored(view.picture, wholeOf(view.size)) : [wholePhoto(view).node];
  return svg("svg", { viewBox: `0 0 ${view.size.join(" ")}` }, ...picture, marks);
}

/**
 * Gives a close and a wide picture of a sighting, or of a defect from an earlier inspection, as they are now.
 * @param {Item | Carried} part
 * @returns {Element[]}
 */
export function closeAndWide(part) {
  if (!("view" in part)) return [part.close, part.wide].map(alreadyMarked);
  const close = closeUp(part);
  close.update();
  return [close.node, inItsPhoto(part)];
}

/** @param {string} name Of a stored picture of unknown size, or an empty one. */
function alreadyMarked(name) {
  const pictures = stored(name, wholeOf([1, 1]));
  const filling = { x: 0, y: 0, width: "100%", height: "100%", transform: "", preserveAspectRatio: "xMidYMid meet" };
  return svg("svg", {}, ...pictures.map((picture) => setAttributes(picture, filling)));
}

/**
 * Makes a drawing show just one region of the photo.
 * @param {SVGSVGElement} node
 * @param {SVGGElement} scene What it holds, in the photo's pixels.
 * @param {Turned} region
 * @param {boolean} isUpright Whether the region's axis points down, or else right.
 */
function aim(node, scene, [x, y, length, thickness, angle], isUpright) {
  const [width, height] = isUpright ? [thickness, length] : [length, thickness];
  const turn = (isUpright ? 90 : 0) - (angle * 180) / Math.PI;
  setAttributes(node, { viewBox: `${-width / 2} ${-height / 2} ${width} ${height}` });
  setAttributes(scene, { transform: `rotate(${turn}) translate(${-x} ${-y})` });
}
