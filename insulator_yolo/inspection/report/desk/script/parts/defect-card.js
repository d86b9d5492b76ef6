// One physical defect: its pictures, its parts, and what the crew is told of it.

import { chooseBest, describe, split } from "desk/commands.js";
import { isSighting, ownId, photoOf } from "desk/defects.js";
import { button, fill, html } from "desk/dom.js";
import { cornersOf, data, log, titleOf } from "desk/inspection.js";
import { textField } from "desk/parts/fields.js";
import { towerFilter } from "desk/parts/filters.js";
import { closeAndWide, thumbnail } from "desk/parts/pictures.js";
import { jump, openPhoto } from "desk/place.js";
import { asName } from "desk/reviewer.js";
import { isUnsaved } from "desk/saving.js";
import { viewsByTower } from "desk/towers.js";

/** @typedef {import("desk/defects.js").Defect} Defect */
/** @typedef {{node: HTMLElement, update(defect: Defect, isTicked: boolean): void}} DefectCard */

const MOST_NEW_PHOTOS = 12;

/**
 * Makes the close and the wide picture of a part. A sighting's open its photo.
 * @param {Item | Carried} part
 */
export function picturesOf(part) {
  return html("div", { class: "pictures" }, ...closeAndWide(part).map((picture) => framed(picture, part)));
}

/**
 * @param {Element} picture
 * @param {Item | Carried} part
 */
function framed(picture, part) {
  if (!isSighting(part)) return html("div", { class: "picture", title: `${part.file}, ${part.since}` }, picture);
  return button(picture, () => openPhoto(part.view, part), { class: "picture", title: photoOf(part) });
}

/**
 * @param {Defect} defect Each update replaces it with the one that has its id then.
 * @param {(isTicked: boolean) => void} onTick
 * @returns {DefectCard}
 */
export function defectCard(defect, onTick) {
  const tick = html("input", { type: "checkbox", "aria-label": "Tick to join" });
  const [name, badges] = [html("b", { class: "name" }), html("span")];
  const id = html("span", { class: "id muted small" }, defect.id);
  const heading = html("div", { class: "heading" }, html("label", {}, tick, name), badges, id);
  const [pictures, differences] = [html("div"), html("p", { class: "note small" })];

  const severity = html("select", { "aria-label": "Severity" });
  const place = textField(
    { "aria-label": "Place", placeholder: "Place, such as middle phase", maxlength: 80 },
    (text) => describe(defect, "place", asName(text).slice(0, 80).toWellFormed()),
  );
  const noteAttributes = { "aria-label": "Note for the crew", placeholder: "Note for the crew", maxlength: 2000 };
  const note = textField(noteAttributes, (text) =>
    describe(defect, "crew_note", text.slice(0, 2000).toWellFormed().trim()),
  );
  const states = Object.entries({ open: "Open", repaired: "Repaired", dismissed: "Dismissed" }).map(([state, label]) =>
    button(label, () => describe(defect, "state", state), { value: state }),
  );
  const controls = [
    html("div", { class: "actions" }, severity, place, note),
    html("div", { class: "actions" }, ...states),
  ];
  const node = html("article", {}, heading, pictures, differences, ...controls);
  let pictured = "";

  tick.onchange = () => {
    onTick(tick.checked);
    tick.blur(); // so that the keys work again
  };
  severity.onchange = () => {
    describe(defect, "severity", severity.value);
    severity.blur();
  };

  /** @type {DefectCard["update"]} */
  function update(latest, isTicked) {
    defect = latest;
    node.className = defect.state;
    tick.checked = isTicked;
    name.textContent = defect.kind;
    fill(badges, badgesOf(defect));
    differences.textContent = differencesIn(defect);

    const boxes = defect.sightings.map((each) => [each.ids, cornersOf(each), log.review(each)]);
    const toPicture = JSON.stringify([defect.carried, boxes, viewsByTower.get(defect.tower)?.length]);
    if (toPicture !== pictured)
      fill(
        pictures,
        allPictures(() => defect),
      );
    pictured = toPicture;

    if (document.activeElement !== severity) {
      const choices = new Set(["", ...data.severities, defect.severity]);
      fill(
        severity,
        [...choices].map((choice) => new Option(choice || "Not rated", choice)),
      );
      severity.value = defect.severity;
    }
    if (document.activeElement !== place) place.value = defect.place;
    if (document.activeElement !== note) note.value = defect.note;
    for (const each of states) each.ariaPressed = String(defect.isChecked && each.value === defect.state);
    states[0].textContent = defect.carried.length ? "Still there" : "Open";
  }
  return { node, update };
}

/** @param {Defect} defect */
function badgesOf({ state, isDisputed, isChecked, carried, parts }) {
  const badges = [html("span", { class: `badge ${state}` }, state)];
  if (isDisputed) badges.push(html("span", { class: "badge disputed" }, "disputed"));
  if (!isChecked) badges.push(html("span", { class: "badge unreviewed" }, "not checked yet"));
  if (carried.length) badges.push(html("span", { class: "muted small" }, `since ${carried[0].since}`));
  if (parts.some(isUnsaved)) badges.push(html("span", { class: "unsaved" }, "not in the folder yet"));
  return badges.flatMap((badge) => [badge, new Text(" ")]);
}

/**
 * Says who gave which severity or state, where they differ.
 * @param {Defect} defect
 */
function differencesIn({ parts }) {
  const differing = ["severity", "state"].flatMap((field) => {
    const words = parts.flatMap((part) => log.standing(part, field));
    return new Set(words.map((word) => word.value)).size > 1 ? words : [];
  });
  const sentences = new Set(differing.map(({ author, value }) => `${author}: ${value || "not rated"}`));
  return sentences.size ? `${[...sentences].join(" · ")}. The most urgent holds until you choose.` : "";
}

/** @param {() => Defect} latest Gives the defect as it is when a button is pressed. */
function allPictures(latest) {
  const { id, parts, sightings, best, tower } = latest();
  const count = sightings.length > 1 ? `, the best of ${sightings.length} sightings` : "";
  const nodes = [picturesOf(best), html("p", { class: "muted small" }, photoOf(best), count)];

  /** @param {Item | Carried} part */
  function tile(part) {
    const node = html("div", { class: "small" }, framed(closeAndWide(part)[0], part));
    const keepsId = !isSighting(part) && ownId(part) === id;
    node.append(keepsId ? part.since : button("Split off", () => split(latest(), part), { class: "link" }));
    if (isSighting(part) && part !== best) {
      node.append(button("Make best", () => chooseBest(latest(), part), { class: "link" }));
    }
    return node;
  }
  if (parts.length > 1) nodes.push(html("div", { class: "row" }, ...parts.map(tile)));
  return isSighting(best) ? nodes : [...nodes, ...newPhotos(tower, best.heading)];
}

/**
 * Shows this flight's photos of a tower, first those that face the way that an earlier photo did.
 * @param {string} tower
 * @param {number | null} heading
 */
function newPhotos(tower, heading) {
  const views = (tower && viewsByTower.get(tower)?.filter((view) => !view.earlier)) || [];
  if (!views.length) return [html("p", { class: "note small" }, "This flight has no photo of its tower.")];
  const likeness = (/** @type {View} */ { place }) =>
    heading === null || place.heading === null ? -1 : Math.cos(((place.heading - heading) * Math.PI) / 180);
  const nearest = views.sort((a, b) => likeness(b) - likeness(a)).slice(0, MOST_NEW_PHOTOS);
  const photos = nearest.map((view) => {
    const picture = thumbnail(view);
    picture.update();
    return button(picture.node, () => openPhoto(view), { class: "picture", title: titleOf(view) });
  });
  const toStrings = () => jump({ tab: "gallery", tower: towerFilter(tower) }, "pushState");
  const words = `In this flight, ${photos.length} of ${views.length} photos of its tower. `;
  const intro = html("p", { class: "small" }, words, button("All its strings", toStrings, { class: "link" }));
  return [intro, html("div", { class: "row" }, ...photos)];
}
