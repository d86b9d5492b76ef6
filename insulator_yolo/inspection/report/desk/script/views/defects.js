// The physical defects by tower, a page at a time.

import { join } from "desk/commands.js";
import { allDefects } from "desk/defects.js";
import { fill, find, html } from "desk/dom.js";
import { announce, data, towerName } from "desk/inspection.js";
import { defectCard } from "desk/parts/defect-card.js";
import { Filters, isAtChosenTower } from "desk/parts/filters.js";
import { clamp } from "desk/parts/geometry.js";
import { go, place } from "desk/place.js";
import { byName } from "desk/towers.js";
import { refreshSuggestions, showSuggestion } from "desk/views/suggestion.js";

/** @typedef {import("desk/defects.js").Defect} Defect */

const PAGE = 12;
const NONE = "There is no defect with these filters. Each sighting that you confirm or draw becomes one.";
/** @type {Record<string, (defect: Defect) => boolean>} */
const SHOWN = {
  unrated: (defect) => defect.state === "open" && !defect.severity,
  unchecked: (defect) => !defect.isChecked,
};

const filters = new Filters(
  "#defects form",
  data.carried.map((old) => old.tower),
);
/** @type {Set<string>} The ids of those to join. */
const ticked = new Set();
/** @type {Set<string>} Those that have passed the present filters. They stay in sight while they are worked on. */
const passed = new Set();
let filteredFor = "";
/** @type {Map<string, import("desk/parts/defect-card.js").DefectCard>} Those on the page, by id. */
let cards = new Map();
let drawnFor = "";
let pageNumber = 0;

/** @type {Tab} */
export const defects = {
  keys: { j: () => turn(1), k: () => turn(-1) },
  show(isEntered) {
    if (isEntered) refreshSuggestions();
    const filtering = filters.show();
    if (isEntered || filtering !== filteredFor) passed.clear();
    if (filtering !== filteredFor) ticked.clear();
    filteredFor = filtering;

    const list = listed();
    pageNumber = clamp(Number(place.page) || 0, 0, Math.max(Math.ceil(list.length / PAGE) - 1, 0));
    const page = list.slice(pageNumber * PAGE, (pageNumber + 1) * PAGE);
    const towersOnPage = new Set(page.map((defect) => defect.tower));
    showSuggestion(list.filter((defect) => towersOnPage.has(defect.tower)));
    showCards(page);

    const sightings = list.reduce((count, defect) => count + defect.sightings.length, 0);
    find("#defect-count").textContent = `Defects: ${list.length} · sightings: ${sightings}`;
    find("#join").textContent = `Join ${tickedDefects().length || "the"} ticked`;
    find("#join").toggleAttribute("disabled", tickedDefects().length < 2);
    find("#earlier-defects").hidden = pageNumber === 0;
    find("#later-defects").hidden = (pageNumber + 1) * PAGE >= list.length;
  },
};

find("#earlier-defects").onclick = defects.keys.k;
find("#later-defects").onclick = defects.keys.j;
find("#to-crew").onclick = () => go({ tab: "crew" }, "pushState");
find("#join").onclick = () => {
  const chosen = tickedDefects();
  ticked.clear();
  join(chosen);
};

const tickedDefects = () => allDefects().filter((defect) => ticked.has(defect.id));

/** @param {number} step */
function turn(step) {
  go({ page: String(Math.max(pageNumber + step, 0) || "") });
  find("#defect-list").scrollTo(0, 0);
}

function listed() {
  const state = place.state ?? "";
  const passes = (/** @type {Defect} */ defect) =>
    Object.hasOwn(SHOWN, state) ? SHOWN[state](defect) : !state || defect.state === state;
  const list = allDefects().filter((defect) => isAtChosenTower(defect) && (passed.has(defect.id) || passes(defect)));
  for (const { id } of list) passed.add(id);
  const byTower = Map.groupBy(list, (defect) => defect.tower);
  return byName(byTower.keys()).flatMap((tower) => byTower.get(tower) ?? []);
}

/** @param {Defect[]} page */
function showCards(page) {
  const layout = JSON.stringify(page.map((defect) => [defect.id, towerName(defect.tower)]));
  if (layout !== drawnFor) {
    drawnFor = layout;
    const before = cards;
    cards = new Map();
    const nodes = [];
    for (const [tower, its] of Map.groupBy(page, (defect) => defect.tower)) {
      nodes.push(html("h3", {}, towerName(tower) || "On no tower"));
      for (const defect of its) {
        const card = before.get(defect.id) ?? defectCard(defect, (isTicked) => tick(defect.id, isTicked));
        cards.set(defect.id, card);
        nodes.push(card.node);
      }
    }
    fill(find("#defect-cards"), page.length ? nodes : [html("p", { class: "muted" }, NONE)]);
  }
  for (const defect of page) cards.get(defect.id)?.update(defect, ticked.has(defect.id));
}

/**
 * @param {string} id
 * @param {boolean} isTicked
 */
function tick(id, isTicked) {
  if (isTicked) ticked.add(id);
  else ticked.delete(id);
  announce();
}
