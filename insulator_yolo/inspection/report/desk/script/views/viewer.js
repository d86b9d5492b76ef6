// One whole photo, to zoom into and to draw on.

import { check, decide, draw, move, movePhoto, toggleMissed } from "desk/commands.js";
import { button, fill, find, html, svg, toast } from "desk/dom.js";
import {
  announce,
  cornersOf,
  data,
  findingsIn,
  hasMissedDefect,
  isServed,
  stringsIn,
  titleOf,
  towerName,
} from "desk/inspection.js";
import { hasHadALook, justShown } from "desk/keys.js";
import { centreOf, sidesOf } from "desk/parts/geometry.js";
import { hintOutline, openHints, outline, wholePhoto } from "desk/parts/pictures.js";
import { verdictPanel } from "desk/parts/verdict.js";
import { Zoom } from "desk/parts/zoom.js";
import { go, note, place } from "desk/place.js";
import { ownWord } from "desk/reviewer.js";
import { byName, isListed } from "desk/towers.js";
import { dragging, drawingFrom, handles, moving, resizing } from "desk/views/drawing.js";

const MAX_SCALE = 8;
const MAX_OPENING_SCALE = 3;
/** How many times its own size is shown around what the photo is opened at. */
const CONTEXT = { finding: 6, string: 1.4 };
const HELP =
  "Drag to pan, and scroll or pinch to zoom. Click a box to judge or move it. Shift and drag draws a defect.";
const NO_ORIGINAL = isServed
  ? "The photo is not at hand, so these are the stored, reduced pictures. If the flight has moved, run: insulator-yolo review DIR --flight FOLDER"
  : "These are the stored, reduced pictures. For the original pixels, run: insulator-yolo review DIR --flight FOLDER";

/** @type {SVGSVGElement} */
const canvas = find("#photo");
const [picture, boxes, grips, sketch] = [svg("g"), svg("g"), svg("g"), svg("g")];
/** @type {HTMLSelectElement} */
const towerField = find("#photo-tower select");
const zoom = new Zoom(canvas, find("#viewer .zoom"), MAX_SCALE);

/** The picture that is open. */
let view = data.views[0];
/** @type {Kind | null} What the next drag draws. */
let pen = null;
/** @type {Item | undefined} */
let selected;
/** @type {Part | undefined} */
let panel;
/** @type {Map<Element, Item | Hint>} What each outline is of. */
let owners = new Map();

/** @type {(owner: Item | Hint) => owner is Item} */
const isItem = (owner) => "kind" in owner;

/** Gives the picture that the place names, if it names one. Of copies of one photo, the open one goes first. */
export function openView() {
  const isNamed = (/** @type {View | undefined} */ other) => other?.ids.includes(place.photo ?? "");
  if (!place.photo) return undefined;
  return isNamed(view) ? view : data.views.find(isNamed);
}

/** @type {Tab} */
export const viewer = {
  keys: {
    escape: () => (pen ? takePen(null) : close()),
    d: () => takePen("finding"),
    t: () => takePen("string"),
    c: (event) => decideSelected(event, "confirmed"),
    r: (event) => decideSelected(event, "rejected"),
    m: () => toggleMissed(view),
    j: () => turn(1),
    k: () => turn(-1),
    "+": () => zoom.step(1),
    "-": () => zoom.step(-1),
    0: () => zoom.fit(),
    1: () => zoom.zoomTo(1),
  },
  show(isEntered) {
    const wanted = openView() ?? view;
    const isNew = isEntered || wanted !== view;
    view = wanted;
    const items = [...stringsIn(view), ...findingsIn(view)];
    const named = items.find((item) => item.ids.includes(place.box ?? ""));
    if (isNew || named !== selected) select(named);
    if (isNew) showPhoto();
    showBoxes(items);
    panel?.update();
    showTower(isNew);

    canvas.classList.toggle("drawing", pen !== null);
    find("#draw-finding").ariaPressed = String(pen === "finding");
    find("#draw-string").ariaPressed = String(pen === "string");
    find("#missed").ariaPressed = String(hasMissedDefect(view));
    find("#seen-whole").ariaPressed = String(Boolean(ownWord(view, "checked")));
  },
};

canvas.append(picture, boxes, grips, sketch);
find("#close").onclick = close;
find("#draw-finding").onclick = viewer.keys.d;
find("#draw-string").onclick = viewer.keys.t;
find("#actual-size").onclick = viewer.keys[1];
find("#missed").onclick = viewer.keys.m;
find("#earlier-photo").onclick = viewer.keys.k;
find("#later-photo").onclick = viewer.keys.j;
find("#seen-whole").onclick = () => check([view], ownWord(view, "checked") ? null : true);
towerField.onchange = () => {
  movePhoto(view, towerField.value);
  towerField.blur(); // so that the keys work again
};
zoom.onChange = showGrips;

zoom.onTap = (target) => {
  if (target.closest("[data-corner]")) return;
  const owner = owners.get(target);
  go({ box: owner && isItem(owner) ? owner.ids[0] : "" });
  if (owner && !isItem(owner)) offerHint(owner);
};

zoom.onGrab = (event, point) => {
  const kind = pen ?? (event.shiftKey ? "finding" : null);
  if (kind) return dragging(sketch, drawingFrom(point, view.size), (corners) => draw(view, kind, corners, onDrawn));
  const item = selected;
  if (!item) return null;
  const target = /** @type {Element} */ (event.target);
  const corner = target.closest("[data-corner]")?.getAttribute("data-corner");
  const onDone = (/** @type {Corners} */ corners) => move(item, corners);
  if (corner) return dragging(sketch, resizing(cornersOf(item), Number(corner), view.size), onDone);
  // A string's box fills the screen, so a drag inside it must pan. Its corners move it.
  const isOnFinding = item.kind === "finding" && owners.get(target) === item;
  return isOnFinding ? dragging(sketch, moving(cornersOf(item), point, view.size), onDone) : null;
};

/**
 * Keys decide only findings. Who opens a strip with a defect on it and presses R does not mean the string.
 * @param {Event} event
 * @param {"confirmed" | "rejected"} verdict
 */
function decideSelected(event, verdict) {
  if (selected?.kind !== "finding") toast("Click a defect's box first.");
  else if (hasHadALook(event)) decide(selected, verdict);
}

function close() {
  go({ photo: "", box: "" });
}

/** @param {number} step Through the flight's pictures. */
function turn(step) {
  const next = data.views[data.views.indexOf(view) + step];
  if (!next) return;
  view = next;
  note({ photo: view.ids[0], box: "" });
  viewer.show(true);
}

/** @param {Kind | null} kind Taking the same pen again puts it down. */
function takePen(kind) {
  pen = pen === kind ? null : kind;
  announce();
}

/** @param {string} id */
function onDrawn(id) {
  pen = null;
  note({ box: id });
}

/** @param {Item | undefined} item */
function select(item) {
  selected = item;
  panel = item && verdictPanel(item);
  find("#selection").replaceChildren(panel?.node ?? html("p", { class: "muted small" }, HELP));
}

/** @param {Hint} hint */
function offerHint({ name, score, corners }) {
  const words = html("p", {}, `The model gave ${name} here ${score.toFixed(2)}, which is below the threshold.`);
  const accept = button("Add as a defect", () => draw(view, "finding", corners, onDrawn, name));
  find("#selection").replaceChildren(words, accept);
}

/** @param {boolean} isNew Whether the photo has just been opened. */
function showTower(isNew) {
  find("#photo-name").textContent = [towerName(view.tower), titleOf(view)].filter(Boolean).join(" · ");
  find("#photo-tower").hidden = view.second !== null || !data.towers.length;
  if (isNew) {
    const towers = byName([view.unmoved, view.tower, ...data.towers.filter(isListed).map((tower) => tower.ids[0])]);
    fill(
      towerField,
      towers.map((id) => new Option(towerName(id) || "No tower", id)),
    );
  }
  towerField.value = view.tower;
}

async function showPhoto() {
  pen = null;
  justShown();
  const { node, hasOriginal } = wholePhoto(view);
  picture.replaceChildren(node);
  find("#photo-source").textContent = "Loading the original…";
  zoom.fit(view.size);
  if (selected) {
    const scale = zoom.scaleFor(sidesOf(cornersOf(selected))) / CONTEXT[selected.kind];
    zoom.show(centreOf(cornersOf(selected)), Math.min(scale, MAX_OPENING_SCALE));
  }
  const source = (await hasOriginal) ? `The original, ${view.size.join(" × ")} px` : NO_ORIGINAL;
  if (node.isConnected) find("#photo-source").textContent = source;
}

/**
 * The smaller boxes lie on top, so that each can be clicked.
 * @param {Item[]} items
 */
function showBoxes(items) {
  /** @type {(owner: Item | Hint) => number} */
  const areaOf = (owner) => sidesOf(isItem(owner) ? cornersOf(owner) : owner.corners).reduce((a, b) => a * b);
  const all = [...items, ...stringsIn(view).flatMap(openHints)].sort((a, b) => areaOf(b) - areaOf(a));
  owners = new Map(all.map((owner) => [isItem(owner) ? outline(owner) : hintOutline(owner), owner]));
  for (const [node, owner] of owners) node.classList.toggle("selected", owner === selected);
  fill(boxes, owners.keys());
  showGrips();
}

function showGrips() {
  fill(grips, selected ? handles(cornersOf(selected), zoom.scale) : []);
}
