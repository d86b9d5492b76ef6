// Fields that a reviewer types in.

import { html } from "desk/dom.js";

/**
 * Makes a field that gives up the keyboard once its text is entered, or on Escape.
 * @param {import("desk/dom.js").Attributes} attributes
 * @param {(text: string) => void} onEntered
 */
export function textField(attributes, onEntered) {
  const field = html("input", attributes);
  field.onchange = () => {
    onEntered(field.value);
    field.blur();
  };
  field.onkeydown = ({ key }) => {
    if (key === "Escape") field.blur();
  };
  return field;
}
