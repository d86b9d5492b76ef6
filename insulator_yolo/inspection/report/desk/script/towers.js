// Each tower's counts and status, as in tower-status.csv.

import { allDefects } from "desk/defects.js";
import {
  data,
  drawnBy,
  findingsIn,
  hasMissedDefect,
  isSeen,
  log,
  toLookOver,
  towerChanges,
  towerName,
} from "desk/inspection.js";

/** A whole grid's list has many towers with no photo. Above this many towers, only the flown ones are listed. */
const MOST_LISTED = 2000;

const MOVED = "photos were moved, so its status holds only once the outputs are written again and the page is reloaded";
const inCountingOrder = new Intl.Collator(undefined, { numeric: true }).compare;

/** @type {Map<string, View[]>} By the tower's id. */
export let viewsByTower = new Map();
/**
 * @type {string[]} The towers that have pictures, by the best score of any defect that the model saw there. The lists
 * keep to this order. If it changed with decisions, as the order of need does, a reviewer could be led past a tower.
 */
export let workingOrder = [];
let groupedAt = -1;

/** Sorts the pictures into towers, if any has been moved since. */
export function regroup() {
  if (groupedAt === towerChanges) return;
  groupedAt = towerChanges;
  viewsByTower = Map.groupBy(data.views, (view) => view.tower);
  workingOrder = [...viewsByTower]
    .map(([id, views]) => ({ id, best: views.reduce((best, view) => Math.max(best, bestScore(view)), 0) }))
    .sort((a, b) => b.best - a.best)
    .map(({ id }) => id);
}

/**
 * Orders towers by name, with T2 before T10 and no tower last.
 * @param {Iterable<string>} ids
 */
export function byName(ids) {
  const names = new Map([...ids].map((id) => [id, towerName(id)]));
  return [...names].sort(([, a], [, b]) => Number(!a) - Number(!b) || inCountingOrder(a, b)).map(([id]) => id);
}

/** @typedef {ReturnType<typeof tally>} Tally */

/** Lists the towers' tallies, with those that most need attention first. */
export function rankedTowers() {
  const unsighted = data.carried.length ? allDefects().filter((defect) => !defect.sightings.length) : [];
  const carried = Map.groupBy(
    unsighted.filter((defect) => defect.state === "open"),
    (defect) => defect.tower,
  );
  const moved = data.views.filter((view) => view.tower !== view.counted);
  const recounted = new Set(moved.flatMap((view) => [view.tower, view.counted]));
  const tallies = data.towers.map((tower) => {
    const [id] = tower.ids;
    return tally(tower, carried.get(id)?.length ?? 0, recounted.has(id));
  });
  const hasGaps = (/** @type {Tally} */ tower) => Number(tower.coverage !== "no-finding");
  return tallies.sort(
    (a, b) =>
      b.confirmed + b.carried - a.confirmed - a.carried ||
      b.best - a.best ||
      b.waiting - a.waiting ||
      hasGaps(b) - hasGaps(a),
  );
}

/** @param {View} view */
function bestScore({ findings, strings }) {
  const found = findings.filter((finding) => !drawnBy(finding));
  const hints = strings.flatMap((string) => string.hints ?? []);
  return Math.max(0, ...[...found, ...hints].map((defect) => defect.score));
}

/** @type {(tower: Tower) => boolean} */
export const isListed = (tower) => data.towers.length <= MOST_LISTED || viewsByTower.has(tower.ids[0]);

/**
 * Counts what there is to look over in some pictures, and how much of it a person has seen.
 * @param {View[]} views
 */
export function progress(views) {
  const subjects = views.flatMap(toLookOver);
  return { seen: subjects.filter(isSeen).length, total: subjects.length };
}

/**
 * @param {Tower} tower
 * @param {number} carried How many of its defects from earlier inspections are open and have no sighting in this one.
 * @param {boolean} hasOtherPhotos Whether they differ from those that its coverage was worked out for.
 */
function tally(tower, carried, hasOtherPhotos) {
  const [id] = tower.ids;
  const views = viewsByTower.get(id) ?? [];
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
  const isInDoubt = hasOtherPhotos || (tower.coverage === "no-finding" && lacksTrueString(views));
  const coverage = isInDoubt ? "incomplete" : tower.coverage;
  const reasons = [missed && data.missedDefect, carried && `${data.carriedDefects}: ${carried}`];
  const reason = [...reasons, ...(hasOtherPhotos ? [MOVED] : tower.gaps)].filter(Boolean).join("; ");

  let colour = missed ? "incomplete" : coverage;
  let status = colour;
  if (counts.confirmed || counts.waiting || carried) {
    colour = counts.confirmed || carried ? "confirmed" : "unreviewed";
    status = "findings";
  }
  return { ...tower, ...counts, id, name: towerName(id), carried, reason, coverage, colour, status };
}

/**
 * Tells whether reviewers have called false every string that could clear a tower.
 * @param {View[]} views
 */
function lacksTrueString(views) {
  const usable = views.flatMap((view) => view.strings).filter((string) => string.usable);
  return usable.length > 0 && usable.every((string) => log.review(string) === "rejected");
}
