// The counts, the towers and the map.

import { renameTower } from "desk/commands.js";
import { allDefects } from "desk/defects.js";
import { button, fill, find, html } from "desk/dom.js";
import { allFindings, data, givenName, hasMissedDefect, hasNoString, log } from "desk/inspection.js";
import { towerFilter } from "desk/parts/filters.js";
import { jump } from "desk/place.js";
import { isListed, progress, rankedTowers, viewsByTower } from "desk/towers.js";
import { showMap } from "desk/views/map.js";

/** @typedef {import("desk/towers.js").Tally} Tally */

const ENOUGH_TO_LEARN = 10;

for (const tile of document.querySelectorAll("[data-gaps]")) {
  tile.addEventListener("click", () => find("#gaps").scrollIntoView());
}

/** @type {Tab} */
export const overview = {
  keys: {},
  show() {
    const towers = rankedTowers();
    fill(find("#counts"), countTiles());
    fill(find("#towers"), towers.filter(isListed).flatMap(towerRows));
    find("#learn").hidden = lessonCount() < ENOUGH_TO_LEARN;
    showMap(towers, openTower);
  },
};

/** @param {Tally} tower */
function openTower(tower) {
  const tab = tower.confirmed || tower.waiting ? "findings" : "gallery";
  if (tower.carried) jump({ tab: "defects", tower: towerFilter(tower.id) }, "pushState");
  else if (viewsByTower.has(tower.id)) jump({ tab, tower: towerFilter(tower.id) }, "pushState");
  else find("#gaps").scrollIntoView();
}

/** @param {Tally} tower */
function askTowerName(tower) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#renaming");
  /** @type {HTMLInputElement} */
  const input = find("input", dialog);
  input.value = tower.name;
  input.placeholder = givenName(tower);
  find("form", dialog).onsubmit = () => renameTower(tower, input.value);
  dialog.showModal();
  input.select();
}

/** Counts the defects that `learn` would be taught: the confirmed and drawn ones in the flight's photos. */
function lessonCount() {
  const isLesson = (/** @type {Item} */ finding) =>
    finding.view.second === null && !finding.view.earlier && log.review(finding) === "confirmed";
  return new Set(
    allFindings()
      .filter(isLesson)
      .map((finding) => finding.ids[0]),
  ).size;
}

/** Each tile leads to a list of what it counts. */
function countTiles() {
  const byReview = Object.groupBy(allFindings(), (finding) => log.review(finding));
  const { seen, total } = progress(data.views);
  const open = allDefects().filter((defect) => defect.state === "open");
  const toCheck = open.filter((defect) => !defect.isChecked).length;
  const toDraw = data.views.filter(hasMissedDefect).length;
  /** @type {(review: string, words: string) => HTMLElement} */
  const sightings = (review, words) => tile(byReview[review]?.length ?? 0, words, review, { tab: "findings", review });
  return [
    sightings("unreviewed", "sightings to review"),
    sightings("confirmed", "sightings confirmed"),
    ...(byReview.disputed ? [sightings("disputed", "sightings disputed")] : []),
    tile(open.length, "open defects", "confirmed", { tab: "defects", state: "open" }),
    ...(data.carried.length
      ? [tile(toCheck, "earlier defects to check", "unreviewed", { tab: "defects", state: "unchecked" })]
      : []),
    ...(toDraw ? [tile(toDraw, "missed defects to draw", "incomplete", { tab: "gallery", show: "todo" })] : []),
    tile(total - seen, `of ${total} strings and photos to look over`, "", { tab: "gallery", show: "unchecked" }),
    tile(data.views.filter(hasNoString).length, "photos with no string found", "", { tab: "gallery", show: "empty" }),
  ];
}

/**
 * @param {number} count
 * @param {string} words
 * @param {string} colour Used unless the count is 0.
 * @param {Record<string, string>} target
 */
function tile(count, words, colour, target) {
  const node = button(html("b", {}, String(count)), () => jump(target, "pushState"), { class: count ? colour : "" });
  node.append(` ${words}`);
  return node;
}

/** @param {Tally} tower */
function towerRows(tower) {
  const { seen, total } = progress(viewsByTower.get(tower.id) ?? []);
  const openGallery = () => jump({ tab: "gallery", tower: towerFilter(tower.id) }, "pushState");
  const cells = [
    button(tower.name, () => openTower(tower), { class: "link name" }),
    html("span", { class: `badge ${tower.colour}` }, tower.status),
    String(tower.confirmed),
    String(tower.waiting),
    total ? button(`${Math.floor((100 * seen) / total)}%`, openGallery, { class: "link seen" }) : "",
    tower.best ? tower.best.toFixed(2) : "",
    `${tower.usable} of ${tower.files}`,
  ];
  const row = html("tr", {}, ...cells.map((cell) => html("td", {}, cell)));
  row.cells[0].append(
    button("✎", () => askTowerName(tower), {
      class: "link rename",
      title: "Rename",
      "aria-label": `Rename ${tower.name}`,
    }),
  );
  if (tower.error !== null) {
    row.cells[0].append(html("span", { class: "muted small" }, ` estimated, ±${Math.ceil(tower.error)} m`));
  }
  if (!tower.reason || tower.status === "no-photo") return [row];
  return [row, html("tr", { class: "reason" }, html("td", { colspan: cells.length }, tower.reason))];
}
