// The crew sheet: a page for each tower with its confirmed, open defects, whatever the filters are.

import { allDefects, isSighting, photoOf, urgency } from "desk/defects.js";
import { fill, find, html, toast } from "desk/dom.js";
import { log, towerName, towersById } from "desk/inspection.js";
import { closeAndWide, isLoading } from "desk/parts/pictures.js";
import { go } from "desk/place.js";
import { byName } from "desk/towers.js";

/** @typedef {import("desk/defects.js").Defect} Defect */

const sheets = find("#sheets");
let drawnAt = -1;

/** @type {Tab} */
export const crew = {
  keys: { escape: () => go({ tab: "defects" }, "pushState") },
  show() {
    if (drawnAt === log.actions.size) return;
    drawnAt = log.actions.size;
    const open = allDefects().filter((defect) => defect.state === "open");
    const jobs = open.filter((defect) => !defect.isDisputed).sort((a, b) => urgency(a.severity) - urgency(b.severity));
    const byTower = Map.groupBy(jobs, (defect) => defect.tower);
    const pages = byName(byTower.keys()).map((tower) => sheet(tower, byTower.get(tower) ?? []));
    fill(sheets, pages.length ? pages : [html("p", {}, "No confirmed defect is open.")]);

    const disputed = open.length - jobs.length;
    const leftOut = disputed ? ` · left out until their disputes are settled: ${disputed}` : "";
    find("#crew-count").textContent = `Towers: ${byTower.size} · open defects: ${jobs.length}${leftOut}`;
  },
};

find("#from-crew").onclick = crew.keys.escape;
find("#print").onclick = () => (isLoading(sheets) ? toast("Some pictures are still loading.") : print());

/** @type {(position: Point, what: string) => string} */
const located = (position, what) => `${position.map((degrees) => degrees.toFixed(6)).join(", ")} (${what})`;

/**
 * The heading is a table's, so that it is repeated if the tower needs more pages.
 * @param {string} id The tower's.
 * @param {Defect[]} jobs
 */
function sheet(id, jobs) {
  const tower = towersById.get(id);
  const facts = [
    tower && located(tower.position, tower.positionOf),
    `open defects: ${jobs.length}`,
    find("#crew").dataset.title,
  ];
  const heading = [html("h2", {}, towerName(id) || "On no tower"), html("p", {}, facts.filter(Boolean).join(" · "))];
  const boxes = ["Done by", "Date", "Signature"].map((label) => html("span", {}, label));
  const cells = jobs.map((defect) => html("td", {}, job(defect)));
  cells.at(-1)?.append(html("div", { class: "signing" }, ...boxes)); // so that it is never alone on a page
  const head = html("thead", {}, html("tr", {}, html("th", {}, ...heading)));
  const body = html("tbody", {}, ...cells.map((cell) => html("tr", {}, cell)));
  return html("div", { class: "sheet" }, html("table", {}, head, body));
}

/** @param {Defect} defect */
function job(defect) {
  const { best, carried } = defect;
  const lines = [
    defect.tower ? "" : positionOf(best),
    carried.length ? `Since ${carried[0].since}${defect.isChecked ? "" : ", not checked yet"}` : "",
    photoOf(best),
    defect.id,
  ];
  const words = html(
    "div",
    {},
    html("p", { class: "severity" }, "☐ ", html("b", {}, defect.severity || "not rated")),
    html("p", {}, html("b", {}, defect.kind), defect.place && `, ${defect.place}`),
    html("p", {}, defect.note),
    ...lines.map((line) => html("p", { class: "muted" }, line)),
  );
  return html("div", { class: "job" }, ...closeAndWide(best), words);
}

/** @param {Item | Carried} part */
function positionOf(part) {
  if (!isSighting(part)) return part.position ? located(part.position, part.position_of) : "No position";
  const { latitude, longitude, source } = part.view.place;
  return source ? located([latitude, longitude], source) : "No position";
}
