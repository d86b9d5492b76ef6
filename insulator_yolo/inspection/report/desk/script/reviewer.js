// Who is reviewing, and the steps that this person has taken, which undo and redo go through.

import { find, toast } from "desk/dom.js";
import { announce, data, log } from "desk/inspection.js";
import { keep, recall } from "desk/memory.js";
import { jump, place } from "desk/place.js";
import { record } from "desk/saving.js";

const NAME_KEY = "insulator-yolo reviewer";
const MOST_STEPS = 100;

/** @typedef {{ids: string[], field: string, value: unknown, overrules: string[]}} Word */
/** @typedef {{label: string, before: Word[], after: Word[], place: typeof place}} Step */

/** @type {string} */
export let reviewer = recall("localStorage", NAME_KEY) ?? "";
/** @type {{done: Step[], undone: Step[]}} */
export let steps = recallSteps();

function stepsKey() {
  return `insulator-yolo ${data.store} steps of ${reviewer}`;
}

function recallSteps() {
  return recall("sessionStorage", stepsKey()) ?? { done: [], undone: [] };
}

/** Makes an id of the form that the inspection's own have. */
export function newId() {
  const [number] = crypto.getRandomValues(new BigUint64Array(1));
  return number.toString(16).padStart(16, "0");
}

/**
 * Makes what a person typed fit for a name.
 * @param {string} text
 */
export function asName(text) {
  return text
    .toWellFormed()
    .normalize()
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

/**
 * Asks for the reviewer's name.
 * @param {() => void} [then] Runs once it is given.
 */
export function askName(then) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#who");
  /** @type {HTMLInputElement} */
  const input = find("input", dialog);
  input.value = reviewer;
  find("form", dialog).onsubmit = () => {
    reviewer = asName(input.value);
    keep("localStorage", NAME_KEY, reviewer);
    steps = recallSteps();
    if (reviewer) then?.();
    announce();
  };
  dialog.showModal();
}

/**
 * Gives the reviewer's own word on one field, if it stands.
 * @param {Subject} subject
 * @param {string} field
 */
export function ownWord(subject, field) {
  return log.standing(subject, field).find((word) => word.author && word.author === reviewer);
}

/**
 * Says some things as one step.
 * @param {string} label What the step is, for when it is undone.
 * @param {Change[]} changes
 * @param {() => void} [then] Runs before the page is drawn again, and not if the reviewer gives no name.
 */
export function act(label, changes, then) {
  if (!reviewer) {
    askName(() => act(label, changes, then));
    return;
  }
  /** @type {Step} */
  const step = { label, before: [], after: [], place };
  for (const { subject, field, value, settles } of changes) {
    const last = log.lastWords(subject, field).find((word) => word.author === reviewer);
    const { ids } = subject;
    const before = { ids, field, value: ownWord(subject, field)?.value ?? null, overrules: last?.overrules ?? [] };
    const others = settles ? log.standing(subject, field).filter((word) => word.author !== reviewer) : [];
    const after = { ids, field, value, overrules: [...before.overrules, ...others.map((word) => word.id)] };
    if (JSON.stringify(before) === JSON.stringify(after)) continue;
    step.before.push(before);
    step.after.push(after);
  }
  if (step.after.length) {
    steps = { done: [...steps.done, step].slice(-MOST_STEPS), undone: [] };
    say(step.after);
  }
  then?.();
  announce();
}

export const undo = () => retrace("Undone", steps.done, steps.undone, "before");
export const redo = () => retrace("Redone", steps.undone, steps.done, "after");

/**
 * Takes a step back or again, and shows where it was taken. It only ever restates the reviewer's own words.
 * @param {string} verb
 * @param {Step[]} from
 * @param {Step[]} to
 * @param {"before" | "after"} side
 */
function retrace(verb, from, to, side) {
  const step = from.pop();
  if (!step) return;
  to.push(step);
  // A drawing is a fact. It goes out of sight with its author's verdict, unless someone else has confirmed it.
  say(step[side].filter((word) => word.field !== "drawn"));
  toast(`${verb}: ${step.label}`);
  jump(step.place);
}

/** @param {Word[]} words */
function say(words) {
  const actions = words.map(({ ids, field, value, overrules }) => {
    const latest = Date.parse(log.lastWords({ ids }, field).at(-1)?.time ?? "") || 0;
    const time = new Date(Math.max(Date.now(), latest + 1)).toISOString(); // even if this clock is behind
    return { id: newId(), subject: ids[0], field, value, author: reviewer, time, overrules };
  });
  record(actions);
  keep("sessionStorage", stepsKey(), steps);
}
