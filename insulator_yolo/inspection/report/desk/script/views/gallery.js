// Every string, upright and side by side, for a person to catch what the model missed.

import { check, decide } from "desk/commands.js";
import { button, fill, find, html, setAttributes, toast } from "desk/dom.js";
import { data, hasMissedDefect, isSeen, log, titleOf, towerName } from "desk/inspection.js";
import { hasHadALook, justShown } from "desk/keys.js";
import { Filters } from "desk/parts/filters.js";
import { clamp } from "desk/parts/geometry.js";
import { closeUp, findingsOn, hasPicture, isLoading, thumbnail } from "desk/parts/pictures.js";
import { go, note, openPhoto, place } from "desk/place.js";
import { ownWord } from "desk/reviewer.js";
import { progress, viewsByTower } from "desk/towers.js";
import { isString, screenfuls, stringCount, suspicion } from "desk/views/screens.js";

/** @typedef {import("desk/views/screens.js").Screenful} Screenful */
/** @typedef {import("desk/views/screens.js").Tile} Tile */

const filters = new Filters("#gallery form");
const area = find("#tiles");
/** @type {Screenful[]} */
let screens = [];
let laidOutFor = "";
let position = 0;
/** @type {Screenful | null | undefined} */
let drawn = null;
/** @type {Map<Item | View, Part>} */
let tiles = new Map();

/** @type {Tab} */
export const gallery = {
  keys: {
    j: () => go(moveTo(position + 1)),
    k: () => go(moveTo(position - 1)),
    space: checkScreen,
    c: checkScreen,
  },
  show(isEntered) {
    const { width, height } = area.getBoundingClientRect();
    const layout = `${filters.show()} ${width} ${height} ${stringCount()}`;
    if (isEntered || layout !== laidOutFor) {
      laidOutFor = layout;
      screens = screenfuls(Math.floor(width), Math.floor(height));
    }
    const isCurrent = (/** @type {Screenful | undefined} */ screen) =>
      screen?.tiles.some(({ subject }) => subject.ids.includes(place.tile ?? ""));
    if (!isCurrent(screens[position])) note(moveTo(screens.findIndex(isCurrent)));

    const screen = screens[position];
    if (screen !== drawn) drawScreen(screen);
    for (const part of tiles.values()) part.update();
    showProgress(screen);
  },
};

find("#earlier-screen").onclick = gallery.keys.k;
find("#later-screen").onclick = gallery.keys.j;
find("#check").onclick = checkScreen;
new ResizeObserver(() => area.checkVisibility() && gallery.show(false)).observe(area);

/**
 * @param {number} wanted
 * @returns The change of place.
 */
function moveTo(wanted) {
  position = clamp(wanted, 0, Math.max(screens.length - 1, 0));
  return { tile: screens[position]?.tiles[0].subject.ids[0] };
}

/** @param {Screenful | undefined} screen */
function drawScreen(screen) {
  drawn = screen;
  const before = tiles;
  tiles = new Map();
  for (const { subject, width, height } of screen?.tiles ?? []) {
    const part = before.get(subject) ?? tile(subject);
    setAttributes(part.node, { style: `width: ${width}px; height: ${height}px` });
    tiles.set(subject, part);
  }
  const nodes = [...tiles.values()].map((part) => part.node);
  fill(area, screen ? nodes : [html("p", { class: "muted" }, "There is nothing to show with these filters.")]);
  if ([...tiles.keys()].some((subject) => !before.has(subject))) justShown();
}

/**
 * Marks the screenful as checked, but for any picture that could not be shown, and goes on.
 * @param {Event} event
 */
function checkScreen(event) {
  if (!tiles.size || !hasHadALook(event)) return;
  if (isLoading(area)) {
    toast("Some pictures are still loading, so nothing was marked.");
    return;
  }
  const inSight = [...tiles].filter(([, { node }]) => hasPicture(node)).map(([subject]) => subject);
  if (inSight.length < tiles.size) toast(`${tiles.size - inSight.length} had no picture, and stay unchecked.`);
  else if (position === screens.length - 1) toast("That was the last screen.");
  check(inSight, true, () => note(moveTo(position + 1)));
}

/** @param {Screenful | undefined} screen */
function showProgress(screen) {
  find("#check").toggleAttribute("disabled", !screen);
  find("#earlier-screen").toggleAttribute("disabled", position === 0);
  find("#later-screen").toggleAttribute("disabled", position >= screens.length - 1);
  const { seen, total } = progress(screen ? (viewsByTower.get(screen.tower) ?? []) : []);
  find("#seen b").textContent = screen ? towerName(screen.tower) || "On no tower" : "";
  setAttributes(find("#seen progress"), { value: seen, max: total || 1 });
  const words = `${seen} of ${total} seen · screen ${position + 1} of ${screens.length}`;
  find("#seen span").textContent = screen ? words : "";
}

/**
 * @param {Item | View} subject
 * @returns {Part}
 */
function tile(subject) {
  const string = isString(subject) ? subject : undefined;
  const view = isString(subject) ? subject.view : subject;
  const picture = string ? closeUp(string) : thumbnail(view);
  const caption = html("span", { class: "caption" }, string ? captionOf(string) : titleOf(view));
  const tick = html("span", { class: "tick", title: "Checked" }, "✓");
  const opener = button(picture.node, () => openPhoto(view, string), { class: "picture", title: titleOf(view) });
  const node = html("div", {}, opener, caption, tick);
  if (string) {
    const toggle = () => decide(string, ownWord(string, "verdict")?.value === "rejected" ? null : "rejected");
    node.append(button("✕", toggle, { class: "refuse", title: "Not a string", "aria-label": "Not a string" }));
  }

  function update() {
    const isFalse = string && log.review(string) === "rejected";
    node.className = `tile ${isFalse ? "false" : colourOf(string, view)}`;
    tick.hidden = !isSeen(subject);
    picture.update();
  }
  return { node, update };
}

/**
 * The score of its best defect, or a question mark if the model doubts that it is a string at all.
 * @param {Item} string
 */
function captionOf(string) {
  const score = suspicion(string);
  if (score) return score.toFixed(2);
  return string.score < data.conf ? "?" : "";
}

/**
 * @param {Item | undefined} string
 * @param {View} view
 */
function colourOf(string, view) {
  const reviews = string ? findingsOn(string).map((finding) => log.review(finding)) : [];
  const worst = ["confirmed", "disputed", "unreviewed"].find((review) => reviews.includes(review));
  return worst ?? (hasMissedDefect(view) ? "incomplete" : "");
}
