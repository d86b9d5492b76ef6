// Dividing the gallery into screenfuls. Nothing scrolls, so all that a key marks as checked is in sight.

import { data, hasMissedDefect, hasNoString, isSeen, toLookOver } from "desk/inspection.js";
import { isAtChosenTower } from "desk/parts/filters.js";
import { centreOf, clamp, holds } from "desk/parts/geometry.js";
import { regionOf } from "desk/parts/pictures.js";
import { place } from "desk/place.js";
import { viewsByTower, workingOrder } from "desk/towers.js";

// In the screen's pixels. The first two are also in report.css.
const GAP = 6;
const TOP_BAR = 4;
const MIN_WIDTH = 44;
/** @type {Record<string, number>} About how high a row is, by the chosen size. */
const ROW_HEIGHTS = { small: 190, medium: 330, large: 700 };

/** @typedef {{subject: Item | View, width: number, height: number}} Tile */
/** @typedef {{tower: string, tiles: Tile[]}} Screenful */

/** @type {(subject: Item | View) => subject is Item} */
export const isString = (subject) => "kind" in subject;

/**
 * Gives the best score of any defect that the model saw on a string. No decision changes it, so the order holds.
 * @param {Item} string
 */
export function suspicion({ hints, region, view }) {
  if (hints) return hints[0].score;
  const found = view.findings.filter((finding) => finding.score < 1 && holds(region, centreOf(finding.corners)));
  return Math.max(0, ...found.map((finding) => finding.score));
}

/**
 * Lays out all that passes the filters. A screenful shows one tower.
 * @param {number} width
 * @param {number} height
 * @returns {Screenful[]}
 */
export function screenfuls(width, height) {
  const rowCount = Math.max(Math.round(height / (ROW_HEIGHTS[place.size ?? ""] ?? ROW_HEIGHTS.medium)), 1);
  const rowHeight = Math.floor((height + GAP) / rowCount - GAP);
  /** @type {Screenful[]} */
  const screens = [];
  for (const tower of workingOrder) {
    let [row, taken] = [rowCount, 0];
    for (const subject of mostSuspiciousFirst(viewsByTower.get(tower) ?? [])) {
      const tileWidth = Math.floor(clamp((rowHeight - TOP_BAR) * aspectOf(subject), MIN_WIDTH, width));
      if (taken + tileWidth > width) [row, taken] = [row + 1, 0];
      if (row >= rowCount) {
        screens.push({ tower, tiles: [] });
        row = 0;
      }
      screens.at(-1)?.tiles.push({ subject, width: tileWidth, height: rowHeight });
      taken += tileWidth + GAP;
    }
  }
  return screens;
}

/**
 * Lists the strings by suspicion, then by how sure the model is of them, and then the whole photos.
 * @param {View[]} views
 */
function mostSuspiciousFirst(views) {
  const subjects = views.filter(isAtChosenTower).flatMap(passing);
  const ranked = subjects.map((subject) => {
    if (!isString(subject)) return { subject, first: -1, second: 0 };
    return { subject, first: suspicion(subject), second: subject.score };
  });
  return ranked.sort((a, b) => b.first - a.first || b.second - a.second).map(({ subject }) => subject);
}

/** @param {View} view */
function passing(view) {
  if (place.show === "todo") return hasMissedDefect(view) ? [view] : [];
  if (place.show === "empty") return hasNoString(view) ? [view] : [];
  return place.show === "unchecked" ? toLookOver(view).filter((subject) => !isSeen(subject)) : toLookOver(view);
}

/** @param {Item | View} subject */
function aspectOf(subject) {
  if (!isString(subject)) return subject.size[0] / subject.size[1];
  const [, , length, thickness] = regionOf(subject);
  return thickness / length;
}

/** Counts the strings, so that a new one can be noticed. */
export function stringCount() {
  return data.views.reduce((count, view) => count + toLookOver(view).length, 0);
}
