// What people have said of one finding or string, and the controls to add to it. Cards and the photo both show it.

import { annotate, decide, rename, settle, settledClass } from "desk/commands.js";
import { button, fill, find, html } from "desk/dom.js";
import { defectClasses, drawnBy, log, nameOf } from "desk/inspection.js";
import { textField } from "desk/parts/fields.js";
import { ownWord } from "desk/reviewer.js";
import { isUnsaved } from "desk/saving.js";

/** @type {Record<string, (value: string) => string>} */
const PHRASES = {
  verdict: (value) => value,
  class: (value) => `calls it ${value}`,
  box: () => "moved it",
  note: (value) => `notes “${value}”`,
  checked: () => "looked it over",
};
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * @param {Item} item
 * @returns {Part}
 */
export function verdictPanel(item) {
  const isFinding = item.kind === "finding";
  const [title, words] = [html("p"), html("div", { class: "words small" })];
  const confirm = button(isFinding ? "Confirm" : "A string", () => decide(item, "confirmed"));
  const reject = button(isFinding ? "Reject" : "Not a string", () => decide(item, "rejected"));
  const name = textField({ "aria-label": "Class", list: "classes", maxlength: 80 }, (text) => rename(item, text));
  const note = textField({ "aria-label": "Note", placeholder: "Note", maxlength: 2000 }, (text) =>
    annotate(item, text),
  );
  const settleConfirmed = button("", () => settle(item, "confirmed"));
  const settleRejected = button("Settle as rejected", () => settle(item, "rejected"));
  const settling = html("div", { class: "actions" }, settleConfirmed, settleRejected);
  const actions = html("div", { class: "actions" }, confirm, reject, ...(isFinding ? [name, note] : []));

  // A list of suggestions shows only those that fit the text, so the field is emptied while it is in use.
  name.onfocus = () => {
    fill(
      find("#classes"),
      defectClasses().map((known) => new Option(known, known)),
    );
    name.value = "";
  };
  name.onblur = () => {
    name.value = nameOf(item);
  };

  function update() {
    const review = log.review(item);
    const source = drawnBy(item) ? `added by ${drawnBy(item)}` : item.score.toFixed(2);
    title.replaceChildren(
      html("b", { class: "name" }, nameOf(item)),
      html("span", { class: "muted" }, ` ${source} `),
      html("span", { class: `badge ${review}` }, review),
      html("span", { class: "unsaved" }, isUnsaved(item) ? " not in the folder yet" : ""),
    );
    find(".badge", title).hidden = !isFinding && review === "unreviewed"; // strings need no verdict
    fill(
      words,
      Object.keys(PHRASES).flatMap((field) => log.standing(item, field).map(sentence)),
    );

    const verdict = ownWord(item, "verdict")?.value;
    confirm.ariaPressed = String(verdict === "confirmed");
    reject.ariaPressed = String(verdict === "rejected");
    settling.hidden = review !== "disputed";
    settleConfirmed.textContent = `Settle as ${settledClass(item)}`;
    name.placeholder = nameOf(item);
    if (document.activeElement !== name) name.value = nameOf(item);
    if (document.activeElement !== note) note.value = ownWord(item, "note")?.value ?? "";
  }
  return { node: html("div", {}, title, words, actions, settling), update };
}

/** @param {Action} word */
function sentence({ author, field, value, time }) {
  const when = html("span", { class: "muted" }, ` · ${WHEN.format(new Date(time))}`);
  return html("p", {}, `${author || "Someone"} ${PHRASES[field](value)}`, when);
}
