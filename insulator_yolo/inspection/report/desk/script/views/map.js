// The map of towers and photos. Its marks keep their size as it zooms.

import { fill, find, svg } from "desk/dom.js";
import { data, findingsIn, log } from "desk/inspection.js";
import { Zoom } from "desk/parts/zoom.js";

// In the screen's pixels.
const MAX_PIXELS_PER_METRE = 40;
const MAX_SCALE_BAR = 140;
const TOWER_SIDE = 13;
const LABEL_CELL = [110, 24];

/** @typedef {import("desk/towers.js").Tally} Tally */

/** @type {SVGSVGElement} */
const drawing = find("#map svg");
const [dots, marks] = [svg("g"), svg("g")];
const pixelsPerMetre = data.map?.pixelsPerMetre ?? 1;
const zoom = new Zoom(drawing, find("#map .zoom"), MAX_PIXELS_PER_METRE / pixelsPerMetre);
/** @type {{at: Point, node: SVGGElement, label: SVGTextElement}[]} The most needy first. */
let towerMarks = [];
let drawnScale = 0;

drawing.append(dots, marks);
zoom.onChange = () => zoom.scale !== drawnScale && resizeMarks();
if (data.map) zoom.fit(data.map.size);

/**
 * @param {Tally[]} towers In order of need.
 * @param {(tower: Tally) => void} onChosen
 */
export function showMap(towers, onChosen) {
  fill(dots, [dotsOf(), dotsOf(["unreviewed", "disputed"]), dotsOf(["confirmed"])]);
  towerMarks = [];
  for (const [i, { at, name, colour, status }] of towers.entries()) {
    if (!at) continue;
    const square = svg("rect", { x: -TOWER_SIDE / 2, y: -TOWER_SIDE / 2, width: TOWER_SIDE, height: TOWER_SIDE });
    const label = svg("text", { x: TOWER_SIDE, y: TOWER_SIDE }, name);
    const node = svg("g", { class: colour, "data-tower": i }, svg("title", {}, `${name}: ${status}`), square, label);
    towerMarks.push({ at, node, label });
  }
  fill(marks, towerMarks.map((mark) => mark.node).reverse());
  resizeMarks();
  zoom.onTap = (target) => {
    const mark = target.closest("[data-tower]");
    if (mark) onChosen(towers[Number(mark.getAttribute("data-tower"))]);
  };
}

/**
 * Draws a dot for each picture, or for each that has a finding with one of some reviews.
 * @param {string[]} [reviews] The first gives the colour.
 */
function dotsOf(reviews) {
  const hasOne = (/** @type {View} */ view) => findingsIn(view).some((item) => reviews?.includes(log.review(item)));
  const views = data.views.filter((view) => view.at && (!reviews || hasOne(view)));
  const d = views.map((view) => `M${view.at}h0`).join("");
  return svg("path", reviews ? { d, class: reviews[0] } : { d });
}

/** Where towers crowd, only the neediest has its name. Zooming in shows the others'. */
function resizeMarks() {
  drawnScale = zoom.scale;
  const takenCells = new Set();
  for (const { at, node, label } of towerMarks) {
    node.setAttribute("transform", `translate(${at}) scale(${1 / zoom.scale})`);
    const cell = String(at.map((value, axis) => Math.floor((value * zoom.scale) / LABEL_CELL[axis])));
    label.style.display = takenCells.has(cell) ? "none" : "";
    takenCells.add(cell);
  }

  const mostMetres = MAX_SCALE_BAR / (zoom.scale * pixelsPerMetre);
  const power = 10 ** Math.floor(Math.log10(mostMetres));
  const metres = power * ([5, 2].find((factor) => factor * power <= mostMetres) ?? 1);
  const bar = find("#map .scale");
  bar.style.width = `${metres * zoom.scale * pixelsPerMetre}px`;
  bar.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
}
