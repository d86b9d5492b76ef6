// The findings as cards, a page at a time. The list keeps its order while the reviewer works through it.

import { decide, toggleMissed } from "desk/commands.js";
import { button, fill, find, html, toast } from "desk/dom.js";
import { allFindings, data, defectClasses, hasMissedDefect, log, nameOf, titleOf, towerName } from "desk/inspection.js";
import { hasHadALook, justShown } from "desk/keys.js";
import { Filters, isAtChosenTower } from "desk/parts/filters.js";
import { clamp } from "desk/parts/geometry.js";
import { closeUp, isLoading, thumbnail } from "desk/parts/pictures.js";
import { verdictPanel } from "desk/parts/verdict.js";
import { go, note, openPhoto, place } from "desk/place.js";
import { workingOrder } from "desk/towers.js";

const PAGE = 12;
/** The share of a close picture's height that must be on screen for a key to decide it. */
const IN_SIGHT = 0.8;

const filters = new Filters("#findings form");
/** @type {Item[]} */
let list = [];
let listedFor = "";
let position = 0;
/** @type {Map<Item, Part>} Those on the page. */
let cards = new Map();
/** @type {Item[]} */
let drawnFor = [];

find("#earlier-cards").onclick = () => go(moveTo(pageStart() - PAGE));
find("#later-cards").onclick = () => go(moveTo(pageStart() + PAGE));

/** @type {Tab} */
export const findings = {
  keys: {
    j: () => go(moveTo(position + 1)),
    k: () => go(moveTo(position - 1)),
    c: (event) => decideCurrent(event, "confirmed"),
    r: (event) => decideCurrent(event, "rejected"),
    m: (event) => mayDecide(event) && toggleMissed(list[position].view),
    o: () => list.length && openPhoto(list[position].view, list[position]),
  },
  show(isEntered) {
    const before = list[position];
    const all = allFindings();
    const listing = `${filters.show()} ${all.length}`;
    if (isEntered || listing !== listedFor) {
      listedFor = listing;
      drawnFor = [];
      list = listed(all);
      filters.offer(
        "kind",
        defectClasses().map((name) => new Option(name, name)),
      );
      filters.show();
    }
    const isCurrent = (/** @type {Item | undefined} */ finding) => finding?.ids.includes(place.finding ?? "");
    if (!isCurrent(list[position])) position = Math.max(list.findIndex(isCurrent), 0);
    note({ finding: list[position]?.ids[0] });

    showCards(list.slice(pageStart(), pageStart() + PAGE));
    find("#shown").textContent = `${list.length ? position + 1 : 0} of ${list.length} sightings`;
    find("#earlier-cards").hidden = pageStart() === 0;
    find("#later-cards").hidden = pageStart() + PAGE >= list.length;
    if (isEntered || list[position] !== before) bringIntoSight();
  },
};

/** Draws a card for every finding that passes the filters. */
export function showAllCards() {
  showCards(listed(allFindings()));
}

const pageStart = () => position - (position % PAGE);

/** @param {Item[]} all */
function listed(all) {
  const ranks = new Map(workingOrder.map((id, rank) => [id, rank]));
  const rankOf = (/** @type {Item} */ finding) => ranks.get(finding.view.tower) ?? 0;
  const file = (place.file ?? "").trim().toLowerCase();
  const passes = (/** @type {Item} */ finding) =>
    isAtChosenTower(finding.view) &&
    (!place.kind || nameOf(finding) === place.kind) &&
    (!place.review || log.review(finding) === place.review) &&
    finding.score >= Number(place.score ?? 0) &&
    finding.view.file.toLowerCase().includes(file);
  return all.filter(passes).sort((a, b) => rankOf(a) - rankOf(b) || b.score - a.score);
}

/**
 * Makes another finding the current one. Copies of a photo share their ids, so the position is set too.
 * @param {number} wanted
 * @returns The change of place.
 */
function moveTo(wanted) {
  position = clamp(wanted, 0, Math.max(list.length - 1, 0));
  queueMicrotask(bringIntoSight);
  return { finding: list[position]?.ids[0] };
}

function bringIntoSight() {
  const node = cards.get(list[position])?.node;
  node?.scrollIntoView({ block: "nearest" });
  if (node && !isInSight(node)) node.scrollIntoView();
  justShown();
}

/** @param {HTMLElement} card */
function isInSight(card) {
  const picture = find(".picture", card).getBoundingClientRect();
  const screen = find("#list").getBoundingClientRect();
  const shown = Math.min(picture.bottom, screen.bottom) - Math.max(picture.top, screen.top);
  return shown >= IN_SIGHT * Math.min(picture.height, screen.height);
}

/** @param {Event} event */
function mayDecide(event) {
  const node = cards.get(list[position])?.node;
  if (!node) return false;
  if (isInSight(node) && !isLoading(find(".picture", node))) return hasHadALook(event);
  bringIntoSight();
  toast("That finding was not on screen, so nothing was decided.");
  return false;
}

/**
 * @param {Event} event
 * @param {"confirmed" | "rejected"} verdict
 */
function decideCurrent(event, verdict) {
  if (mayDecide(event)) decide(list[position], verdict, () => note(moveTo(position + 1)));
}

/** @param {Item[]} page */
function showCards(page) {
  if (!page.length || page.length !== drawnFor.length || page.some((finding, i) => finding !== drawnFor[i])) {
    drawnFor = page;
    cards = new Map(page.map((finding) => [finding, cards.get(finding) ?? card(finding)]));
    const nodes = [];
    let lastTower = data.towers.length ? null : "";
    for (const [{ view }, { node }] of cards) {
      if (view.tower !== lastTower) nodes.push(html("h3", {}, towerName(view.tower) || "On no tower"));
      lastTower = view.tower;
      nodes.push(node);
    }
    fill(find("#cards"), nodes);
  }
  for (const part of cards.values()) part.update();
}

/**
 * @param {Item} finding
 * @returns {Part}
 */
function card(finding) {
  const { view } = finding;
  const [close, whole, panel] = [closeUp(finding), thumbnail(view), verdictPanel(finding)];
  const where = html("p", { class: "where muted small" });
  const toDo = html("p", { class: "note small" }, "A missed defect is still to be drawn in this photo.");
  const node = html(
    "article",
    {},
    html(
      "div",
      { class: "pictures" },
      button(close.node, () => openPhoto(view, finding), { class: "picture", "aria-label": "Open the defect" }),
      button(whole.node, () => openPhoto(view), { class: "picture", "aria-label": "Open its photo" }),
    ),
    panel.node,
    where,
    html("p", { class: "note small" }, view.earlier && `Not in this flight. From ${view.earlier}`),
    toDo,
  );
  // Nothing scrolls here, since that would move a button from under the pointer.
  node.addEventListener("pointerdown", () => choose(finding));
  node.addEventListener("focusin", () => choose(finding));

  function update() {
    node.className = log.review(finding);
    node.ariaCurrent = String(finding === list[position]);
    where.textContent = whereAndWhen(finding);
    toDo.hidden = !hasMissedDefect(view);
    for (const part of [close, whole, panel]) part.update();
  }
  return { node, update };
}

/** @param {Item} finding */
function choose(finding) {
  position = Math.max(list.indexOf(finding), 0);
  note({ finding: finding.ids[0] });
  for (const [other, { node }] of cards) node.ariaCurrent = String(other === finding);
}

/** @param {Item} finding */
function whereAndWhen({ view, seen, onString }) {
  const { latitude, longitude, source, time, heading } = view.place;
  const what = source === "camera" ? "camera" : "range finder's target";
  const hasDistance = view.distance !== null && view.tower === view.counted;
  const parts = [
    titleOf(view),
    view.tower !== view.unmoved && `moved to ${towerName(view.tower)}`,
    view.tower && hasDistance && `${Math.round(view.distance ?? 0)} m from ${towerName(view.tower)}`,
    source ? `${what} at ${latitude.toFixed(6)}, ${longitude.toFixed(6)}` : "no position",
    heading !== null && `heading ${Math.round(heading)}°`,
    time.replace("T", " "),
    view.second !== null && seen && `seen in ${seen} frames`,
    onString === false && "on no detected string",
  ];
  return parts.filter(Boolean).join(" · ");
}
