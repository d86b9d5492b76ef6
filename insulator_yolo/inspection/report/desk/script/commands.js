// The things that a reviewer can do. Each is one step.

import { allDefects, ownId } from "desk/defects.js";
import { toast } from "desk/dom.js";
import {
  data,
  findingsIn,
  givenName,
  hasMissedDefect,
  log,
  nameOf,
  stringsIn,
  titleOf,
  towerName,
} from "desk/inspection.js";
import { act, asName, newId, ownWord } from "desk/reviewer.js";

/** @typedef {import("desk/defects.js").Defect} Defect */

let lastClass = data.defectClasses[0] ?? "defect";

/** @type {(item: Item) => string} */
const about = (item) => `${nameOf(item)} in ${titleOf(item.view)}`;

/**
 * Gives the reviewer's own verdict. If a colleague's differs, the item is disputed.
 * @param {Item} item
 * @param {"confirmed" | "rejected" | null} verdict
 * @param {() => void} [then]
 */
export function decide(item, verdict, then) {
  act(`${verdict ?? "cleared"} ${about(item)}`, [{ subject: item, field: "verdict", value: verdict }], then);
}

/**
 * Ends a dispute. A finding that is confirmed takes the reviewer's own class, or else the one that is shown.
 * @param {Item} item
 * @param {"confirmed" | "rejected"} verdict
 */
export function settle(item, verdict) {
  /** @type {Change[]} */
  const changes = [{ subject: item, field: "verdict", value: verdict, settles: true }];
  if (log.standing(item, "class").length > 1) {
    changes.push({ subject: item, field: "class", value: settledClass(item), settles: true });
  }
  act(`settled ${about(item)}`, changes);
}

/** @type {(item: Item) => string} */
export const settledClass = (item) => ownWord(item, "class")?.value ?? nameOf(item);

/**
 * @param {Item} finding
 * @param {string} text A class of the model's, or a new one.
 */
export function rename(finding, text) {
  const name = asName(text);
  if (!name || name === nameOf(finding)) return;
  if (data.stringClasses.includes(name)) {
    toast(`"${name}" is the class of whole strings. Draw a string instead.`);
    return;
  }
  lastClass = name;
  act(`changed the class of ${about(finding)}`, edit(finding, "class", name));
}

/**
 * @param {Item} item
 * @param {Corners} corners
 */
export function move(item, corners) {
  act(`moved ${about(item)}`, edit(item, "box", corners));
}

/**
 * @param {Item} finding
 * @param {string} text
 */
export function annotate(finding, text) {
  act(`note on ${about(finding)}`, [{ subject: finding, field: "note", value: text.toWellFormed().trim() || null }]);
}

/**
 * Adds what the model missed. A defect clears its picture's to-do.
 * @param {View} view
 * @param {Kind} kind
 * @param {Corners} corners
 * @param {(id: string) => void} then
 * @param {string} name By default, the class that was last given.
 */
export function draw(view, kind, corners, then, name = kind === "finding" ? lastClass : data.stringClasses[0]) {
  const subject = { ids: [newId()] };
  const beside = (kind === "finding" ? findingsIn(view) : stringsIn(view)).flatMap((item) => item.ids);
  /** @type {Change[]} */
  const changes = [
    { subject, field: "drawn", value: { kind, view: view.ids[0], name, corners, beside } },
    { subject, field: "verdict", value: "confirmed" },
  ];
  if (kind === "finding") changes.push({ subject: view, field: "verdict", value: null, settles: true });
  act(`drew ${name} in ${titleOf(view)}`, changes, () => then(subject.ids[0]));
}

/**
 * Marks a picture as having a defect that is still to be drawn, or clears that mark.
 * @param {View} view
 */
export function toggleMissed(view) {
  const isMarked = hasMissedDefect(view);
  const change = { subject: view, field: "verdict", value: isMarked ? null : "incomplete", settles: isMarked };
  act(`${isMarked ? "cleared" : "marked"} a missed defect in ${titleOf(view)}`, [change]);
}

/**
 * Records that the reviewer has looked some strings or whole pictures over.
 * @param {Subject[]} subjects
 * @param {true | null} value Null takes that back.
 * @param {() => void} [then]
 */
export function check(subjects, value, then) {
  const changes = subjects.map((subject) => ({ subject, field: "checked", value }));
  act(`${value ? "checked" : "unchecked"} ${subjects.length} pictures`, changes, then);
}

/**
 * Makes one defect of several. It keeps the id that is oldest, which a crew may already have.
 * @param {Defect[]} defects
 */
export function join(defects) {
  /** @type {(defect: Defect) => string} A day or a time. The id that a split made has none, and comes last. */
  const since = ({ id, carried }) => carried[0]?.since ?? log.about({ ids: [id] })[0]?.time ?? "now";
  const [{ id }] = defects.toSorted((a, b) => (since(a) < since(b) ? -1 : 1));
  const parts = defects.flatMap((defect) => defect.parts);
  act(
    `joined ${defects.length} defects`,
    parts.map((subject) => ({ subject, field: "defect", value: id, settles: true })),
  );
}

/**
 * Makes a defect of its own of one part. The rest keep the id.
 * @param {Defect} defect
 * @param {Subject} part
 */
export function split(defect, part) {
  const isTaken = allDefects().some((other) => other.id === ownId(part));
  const others = defect.parts.filter((other) => other !== part);
  const change = { subject: part, field: "defect", value: isTaken ? newId() : ownId(part), settles: true };
  act(`split ${defect.kind}`, [change, apart(part, others)]);
}

/**
 * Chooses the sighting whose pictures the crew gets.
 * @param {Defect} defect
 * @param {Item} best
 */
export function chooseBest(defect, best) {
  const changes = defect.sightings.map((subject) => ({
    subject,
    field: "best",
    value: subject === best || null,
    settles: true,
  }));
  act(`chose the picture of ${defect.kind}`, changes);
}

/**
 * Declines a suggested join, so that it is not made again.
 * @param {Subject} first
 * @param {Subject} second
 */
export function keepApart(first, second) {
  act("kept two defects apart", [apart(first, [second])]);
}

/** @type {(part: Subject, others: Subject[]) => Change} */
function apart(part, others) {
  const known = ownWord(part, "apart")?.value ?? [];
  return { subject: part, field: "apart", value: [...new Set([...known, ...others.map((other) => other.ids[0])])] };
}

/**
 * Says something of a defect. The reviewer has seen what others said, so this overrules them.
 * @param {Defect} defect
 * @param {"severity" | "place" | "crew_note" | "state"} field
 * @param {string} value
 */
export function describe(defect, field, value) {
  const changes = defect.parts.map((subject) => ({ subject, field, value, settles: true }));
  act(`${field.replace("_", " ")} of ${defect.kind}`, changes);
}

/**
 * @param {Site} tower
 * @param {string} text An empty one gives it its first name back.
 */
export function renameTower(tower, text) {
  const [id] = tower.ids;
  const name = asName(text) || givenName(tower);
  if (data.towers.some((other) => other.ids[0] !== id && towerName(other.ids[0]) === name)) {
    toast(`Another tower is called ${name}. To make one of the two, move the photos.`);
    return;
  }
  const value = name === givenName(tower) ? null : name;
  act(`renamed ${towerName(id)}`, [{ subject: tower, field: "name", value, settles: true }]);
}

/**
 * @param {View} view
 * @param {string} tower Its id.
 */
export function movePhoto(view, tower) {
  const value = tower === view.unmoved ? null : tower;
  act(`moved ${titleOf(view)} to another tower`, [{ subject: view, field: "tower", value, settles: true }]);
}

/**
 * Correcting an item that no one has judged also confirms it.
 * @param {Item} item
 * @param {string} field
 * @param {unknown} value
 * @returns {Change[]}
 */
function edit(item, field, value) {
  const change = { subject: item, field, value };
  if (log.standing(item, "verdict").length) return [change];
  return [change, { subject: item, field: "verdict", value: "confirmed" }];
}
