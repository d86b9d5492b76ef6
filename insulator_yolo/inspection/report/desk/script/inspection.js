// What the model found, and what the log has made of it.

import { find } from "desk/dom.js";
import { Log } from "desk/log.js";
import { regionFor } from "desk/parts/geometry.js";

/** @type {Data} */
export const data = JSON.parse(find("#data").textContent);
export const isServed = document.documentElement.dataset.served === "yes";
export const log = new Log();

/** Tells the views of a `change` in the log, in what is saved, or in the reviewer's place. */
export const events = new EventTarget();
export const announce = () => events.dispatchEvent(new Event("change"));

/** The ids of all findings and strings. */
const itemIds = new Set();
/** @type {Map<string, View[]>} Copies of one photo share their ids. */
const viewsById = new Map();

/** @type {Map<string, Site>} By each id that it has had. */
export const towersById = new Map();
/** Goes up whenever a tower is renamed or a photo is moved. */
export let towerChanges = 0;

for (const tower of [...data.towers, ...data.formerTowers]) for (const id of tower.ids) towersById.set(id, tower);
for (const view of data.views) {
  view.tower = view.unmoved;
  for (const id of view.ids) viewsById.set(id, [...(viewsById.get(id) ?? []), view]);
  for (const item of view.findings) adopt(item, "finding", view);
  for (const item of view.strings) adopt(item, "string", view);
}
addActions(data.actions);

/**
 * @param {Item} item
 * @param {Kind} kind
 * @param {View} view
 */
function adopt(item, kind, view) {
  item.kind = kind;
  item.view = view;
  for (const id of item.ids) itemIds.add(id);
}

/**
 * Adds actions to the log, what they draw to the pictures, and what they move to its tower.
 * @param {Action[]} actions
 * @returns Whether any was new.
 */
export function addActions(actions) {
  const added = actions.filter((action) => log.add(action));
  for (const { field, subject, value } of added) {
    if (field === "tower") viewsById.get(subject)?.forEach(placeAtTower);
    if (field === "tower" || field === "name") towerChanges += 1;
    if (field !== "drawn" || itemIds.has(subject)) continue;
    const { kind, name, corners } = value;
    for (const view of viewsById.get(value.view) ?? []) {
      const region = regionFor(kind, corners, view.size);
      const item = { ids: [subject], kind, view, name, corners, score: 1, region, picture: null };
      adopt(item, kind, view);
      view[kind === "finding" ? "findings" : "strings"].push(item);
    }
  }
  return added.length > 0;
}

/** @param {View} view */
function placeAtTower(view) {
  const movedTo = view.second === null ? towersById.get(log.value(view, "tower")) : undefined;
  view.tower = movedTo?.ids[0] ?? view.unmoved;
}

/**
 * Gives the name that a tower has now, or an empty one for no tower.
 * @param {string} id
 * @returns {string}
 */
export function towerName(id) {
  const tower = towersById.get(id);
  if (!tower) return "";
  const newName = log.value(tower, "name");
  if (newName === (tower.renamed?.to ?? null)) return tower.name;
  return newName ?? givenName(tower);
}

/** @type {(tower: Site) => string} Its name if no one renames it. */
export const givenName = (tower) => tower.renamed?.from ?? tower.name;

/**
 * Tells whether an item is there. One that was drawn goes when the last word on it is taken back.
 * @param {Item} item
 */
export function exists(item) {
  const wasFound = item.score < 1 || item.ids.some((id) => !log.value({ ids: [id] }, "drawn"));
  return wasFound || log.isDecided(item);
}

/** @type {(view: View) => Item[]} */
export const findingsIn = (view) => view.findings.filter(exists);
/** @type {(view: View) => Item[]} */
export const stringsIn = (view) => view.strings.filter(exists);
export const allFindings = () => data.views.flatMap(findingsIn);

/** @type {(item: Item) => string} */
export const nameOf = (item) => log.value(item, "class") ?? item.name;
/** @type {(item: Item) => Corners} */
export const cornersOf = (item) => log.value(item, "box") ?? item.corners;
/** @type {(item: Item) => string} Who drew it, if anyone did. */
export const drawnBy = (item) => log.standing({ ids: item.ids.slice(0, 1) }, "drawn")[0]?.author ?? "";
/** @type {(view: View) => boolean} */
export const hasMissedDefect = (view) => log.value(view, "verdict") === "incomplete";
/** @type {(subject: Subject) => boolean} Whether a person has looked a string or photo over, or called it false. */
export const isSeen = (subject) => log.value(subject, "checked") !== null || log.review(subject) === "rejected";
/** @type {(view: View) => boolean} */
export const hasNoString = (view) => !view.earlier && !view.strings.some((item) => isFoundSurely(item));
/** @type {(item: Item) => boolean} */
const isFoundSurely = (item) => item.score >= data.conf && (item.score < 1 || !drawnBy(item));

/**
 * Lists what the gallery shows of a picture: its strings, and the picture itself if the model is sure of none.
 * @param {View} view
 * @returns {(Item | View)[]}
 */
export function toLookOver(view) {
  return hasNoString(view) ? [...stringsIn(view), view] : stringsIn(view);
}

/** Lists the model's classes of defects, and then those that people have named. */
export function defectClasses() {
  return [...new Set([...data.defectClasses, ...allFindings().map(nameOf)])];
}

/**
 * Names a photo, or a frame of a video.
 * @param {View} view
 */
export function titleOf({ file, second }) {
  if (second === null) return file;
  const seconds = (second % 60).toFixed(1).padStart(4, "0");
  return `${file} at ${Math.floor(second / 60)}:${seconds}`;
}
