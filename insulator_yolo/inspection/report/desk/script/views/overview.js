// The counts, the towers and the map.

import { button, fill, find, html } from "desk/dom.js";
import { allFindings, data, hasMissedDefect, hasNoString, log } from "desk/inspection.js";
import { towerFilter } from "desk/parts/filters.js";
import { jump } from "desk/place.js";
import { isListed, progress, rankedTowers, viewsByTower } from "desk/towers.js";
import { showMap } from "desk/views/map.js";

/** @typedef {import("desk/towers.js").Tally} Tally */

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
    showMap(towers, openTower);
  },
};

/** @param {Tally} tower */
function openTower(tower) {
  if (!viewsByTower.has(tower.name)) find("#gaps").scrollIntoView();
  else jump({ tab: tower.status === "findings" ? "findings" : "gallery", tower: towerFilter(tower.name) }, "pushState");
}

/** Each tile leads to a list of what it counts. */
function countTiles() {
  const byReview = Object.groupBy(allFindings(), (finding) => log.review(finding));
  const { seen, total } = progress(data.views);
  const toDraw = data.views.filter(hasMissedDefect).length;
  /** @type {(review: string, words: string) => HTMLElement} */
  const sightings = (review, words) => tile(byReview[review]?.length ?? 0, words, review, { tab: "findings", review });
  return [
    sightings("unreviewed", "sightings to review"),
    sightings("confirmed", "sightings confirmed"),
    ...(byReview.disputed ? [sightings("disputed", "sightings disputed")] : []),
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
  const { seen, total } = progress(viewsByTower.get(tower.name) ?? []);
  const openGallery = () => jump({ tab: "gallery", tower: towerFilter(tower.name) }, "pushState");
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
  if (tower.error !== null) {
    row.cells[0].append(html("span", { class: "muted small" }, ` estimated, ±${Math.ceil(tower.error)} m`));
  }
  const reason = [...(tower.missed ? [data.missedDefect] : []), ...tower.gaps].join("; ");
  if (!reason || !(tower.files || tower.confirmed)) return [row];
  return [row, html("tr", { class: "reason" }, html("td", { colspan: cells.length }, reason))];
}
