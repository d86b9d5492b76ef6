// Each tower's counts and status, as in tower-status.csv.

import { data, drawnBy, findingsIn, hasMissedDefect, isSeen, log, toLookOver } from "desk/inspection.js";

/** A whole grid's list has many towers with no photo. Above this many towers, only the flown ones are listed. */
const MOST_LISTED = 2000;

export const viewsByTower = Map.groupBy(data.views, (view) => view.tower);

/** @typedef {ReturnType<typeof tally>} Tally */

/** Lists the towers' tallies, with those that most need attention first. */
export function rankedTowers() {
  const tallies = data.towers.map(tally);
  const hasGaps = (/** @type {Tally} */ tower) => Number(tower.coverage !== "no-finding");
  return tallies.sort(
    (a, b) => b.confirmed - a.confirmed || b.best - a.best || b.waiting - a.waiting || hasGaps(b) - hasGaps(a),
  );
}

/**
 * The names of the towers that have pictures, by the best score of any defect that the model saw there. The lists keep
 * to this order. If it changed with decisions, as the order of need does, a reviewer could be led past a tower.
 */
export const workingOrder = [...viewsByTower]
  .map(([name, views]) => ({ name, best: views.reduce((best, view) => Math.max(best, bestScore(view)), 0) }))
  .sort((a, b) => b.best - a.best)
  .map(({ name }) => name);

/** @param {View} view */
function bestScore({ findings, strings }) {
  const found = findings.filter((finding) => !drawnBy(finding));
  const hints = strings.flatMap((string) => string.hints ?? []);
  return Math.max(0, ...[...found, ...hints].map((defect) => defect.score));
}

/** @type {(tower: Tower) => boolean} */
export const isListed = (tower) => data.towers.length <= MOST_LISTED || viewsByTower.has(tower.name);

/**
 * Counts what there is to look over in some pictures, and how much of it a person has seen.
 * @param {View[]} views
 */
export function progress(views) {
  const subjects = views.flatMap(toLookOver);
  return { seen: subjects.filter(isSeen).length, total: subjects.length };
}

/** @param {Tower} tower */
function tally(tower) {
  const views = viewsByTower.get(tower.name) ?? [];
  const counts = { confirmed: 0, waiting: 0, best: 0 };
  for (const finding of views.flatMap(findingsIn)) {
    const review = log.review(finding);
    if (review === "confirmed") counts.confirmed += 1;
    else if (review !== "rejected") {
      counts.waiting += 1;
      counts.best = Math.max(counts.best, finding.score);
    }
  }
  const missed = views.some(hasMissedDefect);
  const coverage = tower.coverage === "no-finding" && lacksTrueString(views) ? "incomplete" : tower.coverage;

  let colour = missed ? "incomplete" : coverage;
  let status = colour;
  if (counts.confirmed || counts.waiting) {
    colour = counts.confirmed ? "confirmed" : "unreviewed";
    status = "findings";
  }
  return { ...tower, ...counts, missed, coverage, colour, status };
}

/**
 * Tells whether reviewers have called false every string that could clear a tower.
 * @param {View[]} views
 */
function lacksTrueString(views) {
  const usable = views.flatMap((view) => view.strings).filter((string) => string.usable);
  return usable.length > 0 && usable.every((string) => log.review(string) === "rejected");
}
