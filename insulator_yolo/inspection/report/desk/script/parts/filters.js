// A form whose fields are parts of the place.

import { fill, find } from "desk/dom.js";
import { go, place } from "desk/place.js";
import { viewsByTower } from "desk/towers.js";

/** @type {(name: string) => string} A tower as the place has it. The empty name, for no tower, must be a value too. */
export const towerFilter = (name) => `=${name}`;
/** @type {(view: View) => boolean} */
export const isAtChosenTower = (view) => !place.tower || place.tower === towerFilter(view.tower);

export class Filters {
  /** @type {(HTMLInputElement | HTMLSelectElement)[]} */
  #fields;

  /** @param {string} selector The form's. */
  constructor(selector) {
    const form = find(selector);
    this.#fields = [...form.querySelectorAll("select"), ...form.querySelectorAll("input")];
    form.onsubmit = (event) => event.preventDefault();
    for (const field of this.#fields) {
      field.oninput = () => go({ [field.name]: field.value, finding: "", tile: "" });
      field.onchange = () => field.matches("select") && field.blur(); // so that the keys work again
    }
    const towers = [...viewsByTower.keys()].sort(new Intl.Collator(undefined, { numeric: true }).compare);
    this.offer(
      "tower",
      towers.map((name) => new Option(name || "On no tower", towerFilter(name))),
    );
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
   * @returns A text that changes whenever one of them does.
   */
  show() {
    const values = this.#fields.map((field) => place[field.name] ?? "");
    for (const [i, field] of this.#fields.entries()) if (field.value !== values[i]) field.value = values[i];
    return JSON.stringify(values);
  }
}
