// The likeliest pair of defects that may be one. Only a person joins them, since a wrong join hides a defect.

import { join, keepApart } from "desk/commands.js";
import { photoOf } from "desk/defects.js";
import { button, find, html } from "desk/dom.js";
import { announce, data, isServed, log, nameOf, towerName } from "desk/inspection.js";
import { hasHadALook, justShown } from "desk/keys.js";
import { picturesOf } from "desk/parts/defect-card.js";
import { ask } from "desk/saving.js";

/** @typedef {import("desk/defects.js").Defect} Defect */
/** @typedef {{sighting: Item, defect: Defect}} Side */

const area = find("#suggestion");
let suggestions = data.suggestions;
/** @type {Side[]} Those that are shown. */
let sides = [];

/** Asks any server for suggestions that know of the latest decisions. */
export async function refreshSuggestions() {
  if (!isServed) return;
  const { text, failure } = await ask("suggestions");
  if (failure) return;
  suggestions = JSON.parse(text);
  announce();
}

/** @param {Defect[]} defects Those that pass the filters. */
export function showSuggestion(defects) {
  /** @type {Map<string, Side>} */
  const sidesById = new Map();
  for (const defect of defects) {
    for (const sighting of defect.sightings) for (const id of sighting.ids) sidesById.set(id, { sighting, defect });
  }
  const sidesOf = (/** @type {Suggestion} */ [first, second]) =>
    [first, second].flatMap((id) => sidesById.get(id) ?? []);
  // The pair in sight stays there, whatever the server has sent since.
  const inSight = sides.flatMap(({ sighting }) => sidesById.get(sighting.ids[0]) ?? []);
  if (mayBeOne(inSight)) {
    sides = inSight;
    return;
  }
  const next = suggestions.find((each) => mayBeOne(sidesOf(each)));
  sides = next ? sidesOf(next) : [];
  area.replaceChildren(...(next ? [card(next[3])] : []));
  justShown();
}

/** @param {Side[]} pair */
function mayBeOne(pair) {
  if (pair.length < 2) return false;
  const [one, other] = pair.map((side) => side.defect);
  const shareAPicture = one.sightings.some((a) => other.sightings.some((b) => a.view === b.view));
  return one.tower === other.tower && !shareAPicture && !isKeptFrom(one, other) && !isKeptFrom(other, one);
}

/**
 * @param {Defect} one
 * @param {Defect} other
 */
function isKeptFrom(one, other) {
  const ids = one.parts.flatMap((part) => log.standing(part, "apart")).flatMap((word) => word.value);
  return other.parts.some((part) => part.ids.some((id) => ids.includes(id)));
}

/** @param {string[]} reasons */
function card(reasons) {
  const [{ sighting, defect }] = sides;
  const why = [`${nameOf(sighting)} at ${towerName(defect.tower)}`, ...reasons].join(" · ");
  const same = button("Join them", (event) => hasHadALook(event) && join(sides.map((side) => side.defect)));
  const different = button("Not the same", (event) => hasHadALook(event) && keepApart(sighting, sides[1].sighting));
  return html(
    "article",
    {},
    html("p", {}, html("b", {}, "Are these one defect? "), html("span", { class: "muted" }, why)),
    html("div", { class: "pair" }, ...sides.map(half)),
    html("div", { class: "actions" }, same, different),
  );
}

/** @param {Side} side */
function half({ sighting, defect }) {
  const others = defect.parts.length - 1;
  const caption = photoOf(sighting) + (others ? `, already joined to ${others} more` : "");
  return html("div", {}, picturesOf(sighting), html("p", { class: "muted small" }, caption));
}
