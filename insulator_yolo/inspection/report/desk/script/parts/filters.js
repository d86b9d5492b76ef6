// A form whose fields are parts of the place.

import { fill, find } from "desk/dom.js";
import { towerChanges, towerName, towersById } from "desk/inspection.js";
import { go, place } from "desk/place.js";
import { byName, viewsByTower } from "desk/towers.js";

/** @type {(id: string) => string} A tower as the place has it. The empty id, for no tower, must be a value too. */
export const towerFilter = (id) => `=${id}`;
/** @type {(thing: {tower: string}) => boolean} */
export const isAtChosenTower = ({ tower }) => !place.tower || tower === chosenTower();
/** A later run may have given the tower another id. */
const chosenTower = () => towersById.get(place.tower?.slice(1) ?? "")?.ids[0] ?? "";

export class Filters {
  /** @type {(HTMLInputElement | HTMLSelectElement)[]} */
  #fields;

  #moreTowers;
  #offeredAt = -1;

  /**
   * @param {string} selector The form's.
   * @param {string[]} moreTowers Those to offer even if they have no pictures.
   */
  constructor(selector, moreTowers = []) {
    this.#moreTowers = moreTowers;
    const form = find(selector);
    this.#fields = [...form.querySelectorAll("select"), ...form.querySelectorAll("input")];
    form.onsubmit = (event) => event.preventDefault();
    for (const field of this.#fields) {
      field.oninput = () => go({ [field.name]: field.value, finding: "", tile: "", page: "" });
      field.onchange = () => field.matches("select") && field.blur(); // so that the keys work again
    }
  }

  /**
   * Sets a list's choices, after "All".
   * @param {string} name
   * @param {HTMLOptionElement[]} options
   */
  offer(name, options) {
    const field = this.#fields.find((other) => other.name === name);
    if (field) fill(field, [new Option("All", ""), ...options]);
  }

  /**
   * Shows the place's values.
   * @returns A text that changes whenever one of them does, or a tower's name or photos.
   */
  show() {
    if (this.#offeredAt !== towerChanges) {
      this.#offeredAt = towerChanges;
      const towers = byName([...viewsByTower.keys(), ...this.#moreTowers]);
      this.offer(
        "tower",
        towers.map((id) => new Option(towerName(id) || "On no tower", towerFilter(id))),
      );
    }
    const values = this.#fields.map((field) => place[field.name] ?? "");
    for (const [i, field] of this.#fields.entries()) if (field.value !== values[i]) field.value = values[i];
    return JSON.stringify([values, towerChanges]);
  }
}
