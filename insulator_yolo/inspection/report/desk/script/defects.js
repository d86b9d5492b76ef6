// The physical defects that reviewers have made of the sightings. decisions/defects.py states the rules, and a test
// holds the two together.

import { allFindings, cornersOf, data, log, nameOf, titleOf } from "desk/inspection.js";
import { sidesOf } from "desk/parts/geometry.js";

/** @typedef {"severity" | "place" | "crew_note" | "state"} Detail */

/** @type {Defect[]} */
let defects = [];
let joinedAt = -1;

/** Lists the defects in any state, those from earlier inspections first and the others in the flight's order. */
export function allDefects() {
  if (joinedAt === log.actions.size) return defects;
  joinedAt = log.actions.size;
  const confirmed = allFindings().filter((finding) => ["confirmed", "disputed"].includes(log.review(finding)));
  const withoutCopies = [...Map.groupBy(confirmed, (finding) => finding.ids[0]).values()].map(([first]) => first);
  const byId = Map.groupBy([...data.carried, ...withoutCopies], (part) => log.value(part, "defect") ?? ownId(part));
  defects = [...byId].map(([id, parts]) => new Defect(id, parts));
  return defects;
}

/** @type {(part: Subject) => string} The id under which it was first decided on. */
export const ownId = (part) => log.about(part)[0]?.subject ?? part.ids[0];
/** @type {(part: Item | Carried) => part is Item} */
export const isSighting = (part) => "view" in part;
/** @type {(part: Item | Carried) => string} */
export const photoOf = (part) => (isSighting(part) ? titleOf(part.view) : part.file);
/** @type {(values: string[]) => string[]} */
const distinct = (values) => [...new Set(values)].filter(Boolean);

/**
 * Ranks a severity from 0, the most urgent. Those that are not in the list follow, and then none at all.
 * @param {string} severity
 */
export function urgency(severity) {
  if (data.severities.includes(severity)) return data.severities.indexOf(severity);
  return data.severities.length + Number(!severity);
}

export class Defect {
  /**
   * @param {string} id
   * @param {(Item | Carried)[]} parts
   */
  constructor(id, parts) {
    this.id = id;
    /** The best first: the one that a person chose, or else the largest. */
    this.sightings = parts.filter(isSighting).sort(bestFirst);
    this.carried = /** @type {Carried[]} */ (parts.filter((part) => !isSighting(part)));
    this.parts = [...this.carried, ...this.sightings];
    /** @type {Item | Carried} The one with its best picture. */
    this.best = this.sightings[0] ?? this.carried[0];
    /** Its id, or an empty one. */
    this.tower = [...this.sightings.map(({ view }) => view), ...this.carried].find(({ tower }) => tower)?.tower ?? "";
  }

  get kind() {
    return distinct([...this.sightings.map(nameOf), ...this.carried.map((old) => old.kind)]).join(", ");
  }

  get severity() {
    return this.said("severity").sort((a, b) => urgency(a) - urgency(b))[0] ?? "";
  }

  get place() {
    return this.said("place").join("; ");
  }

  get note() {
    return this.said("crew_note").join("; ");
  }

  get state() {
    const states = this.said("state");
    return states.includes("open") ? "open" : states[states.length - 1];
  }

  /** Whether none of its parts is confirmed beyond dispute. */
  get isDisputed() {
    const isSighted = this.sightings.some((sighting) => log.review(sighting) === "confirmed");
    return !(isSighted || this.carried.some((old) => !old.is_disputed) || this.#hasState);
  }

  /** Whether a person has seen it in this inspection, or has said what state it is in. */
  get isChecked() {
    return this.sightings.length > 0 || this.#hasState;
  }

  get #hasState() {
    return this.carried.some((old) => log.standing(old, "state").length);
  }

  /**
   * Lists each value that holds of any part, once.
   * @param {Detail} field
   */
  said(field) {
    const values = this.parts.flatMap((part) => {
      const words = log.standing(part, field);
      return words.length ? words.map((word) => word.value) : unsaid(part, field);
    });
    return distinct(values);
  }
}

/**
 * Lists what holds of a part until someone says otherwise.
 * @param {Item | Carried} part
 * @param {Detail} field
 * @returns {string[]}
 */
function unsaid(part, field) {
  if (field === "state") return ["open"];
  if (!isSighting(part)) return [part[field === "crew_note" ? "note" : field]];
  return field === "crew_note" ? log.standing(part, "note").map((word) => word.value) : [];
}

/**
 * @param {Item} a
 * @param {Item} b
 */
function bestFirst(a, b) {
  const [first, second] = [a, b].map((item) => sidesOf(cornersOf(item)).reduce((width, height) => width * height));
  const chosen = Number(log.value(b, "best")) - Number(log.value(a, "best"));
  return chosen || second - first || (a.ids[0] < b.ids[0] ? -1 : 1);
}
