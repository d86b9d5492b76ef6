// Getting actions into the folder: through the server if there is one, or else through a file.
// Until they are there, the browser keeps each step under a key of its own, so that two tabs cannot undo each other.

import { html, toast } from "desk/dom.js";
import { addActions, announce, data, isServed, log } from "desk/inspection.js";
import { keep, keysFrom, recall } from "desk/memory.js";

export const HOW_TO_APPLY = "To get its decisions into the folder, run: insulator-yolo review DIR decisions.json";

const FORMAT = 2;
const POLL_MS = 2000;
const PATIENCE_MS = 8000;
const BAD_REQUEST = [400, 413];
const OLD_KEY = `insulator-yolo ${data.store}`;
const PREFIX = `${OLD_KEY} step `;

/** @type {Map<string, Action[]>} The steps that are not in the folder yet, by key, earliest first. */
const waiting = new Map();
/** @type {Map<string, string>} Why the server refused some of them. They are not sent again until a reload. */
const refused = new Map();
const inFolder = new Set(data.actions.map((action) => action.id));
let cursor = data.actions.length;
let isSending = false;

export const saving = {
  /** Why the last step could not be stored. */
  sendFailure: "",
  /** Why the server could not be asked for news. */
  pollFailure: "",
  /** Why the server could not write the other outputs. */
  outputProblem: "",
  /** Whether `inspect` has run again since this page was written. */
  isOutdated: false,
  /** Whether the browser has kept every waiting step. */
  isKept: true,
  get waitingCount() {
    return waiting.size;
  },
  get refusal() {
    return refused.values().next().value ?? "";
  },
};

/**
 * Takes one step of the reviewer's.
 * @param {Action[]} actions They are stored all or none.
 */
export function record(actions) {
  const key = PREFIX + actions[0].id;
  waiting.set(key, actions);
  if (!keep("localStorage", key, actions)) saving.isKept = false;
  addActions(actions);
  if (isServed) send();
}

/**
 * Tells whether anything that was said of a subject is not in the folder yet.
 * @param {Subject} subject
 */
export function isUnsaved(subject) {
  return log.about(subject).some((action) => !inFolder.has(action.id));
}

/** Downloads the whole log, for `insulator-yolo review`. */
export function saveFile() {
  const lines = [...log.actions.values()].map((action) => JSON.stringify(action));
  const text = `{"format": ${FORMAT}, "actions": [\n${lines.join(",\n")}\n]}\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  html("a", { href, download: "decisions.json" }).click();
  toast(HOW_TO_APPLY);
}

/** Takes up what the browser has kept, and starts talking to any server. */
export function startSaving() {
  adoptUnsigned();
  takeUpKept();
  addEventListener("storage", () => takeUpKept() && announce());
  addEventListener("beforeunload", (event) => {
    if (waiting.size && (isServed || !saving.isKept)) event.preventDefault();
  });
  if (isServed) poll();
}

/** Turns what a page without authors left in this browser into a step. The ids are those of `Action.unsigned`. */
function adoptUnsigned() {
  const actions = [];
  for (const [subject, { verdict, time }] of Object.entries(recall("localStorage", OLD_KEY) ?? {})) {
    const id = `${subject}-${time}-${verdict}`;
    actions.push({ id, subject, field: "verdict", value: verdict || null, author: "", time, overrules: [] });
  }
  if (actions.length && keep("localStorage", PREFIX + actions[0].id, actions)) keep("localStorage", OLD_KEY, null);
}

/** @returns Whether any kept step was new to this page. */
function takeUpKept() {
  /** @type {[string, Action[]][]} */
  const steps = [];
  for (const key of keysFrom(PREFIX)) {
    /** @type {Action[]} */
    const actions = waiting.has(key) ? [] : (recall("localStorage", key) ?? []);
    if (actions.some((action) => !inFolder.has(action.id))) steps.push([key, actions]);
    else if (actions.length) keep("localStorage", key, null);
  }
  steps.sort(([, a], [, b]) => a[0].time.localeCompare(b[0].time));
  for (const [key, actions] of steps) {
    waiting.set(key, actions);
    addActions(actions);
  }
  return steps.length > 0;
}

/**
 * Asks the server.
 * @param {string} address
 * @param {RequestInit} options
 * @returns Its answer, with the reason if it is a failure.
 */
export async function ask(address, options = {}) {
  try {
    const response = await fetch(address, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    const text = await response.text();
    return { status: response.status, text, failure: response.ok ? "" : text || response.statusText };
  } catch {
    return { status: 0, text: "", failure: "The server does not answer. Run `insulator-yolo review` again" };
  }
}

/** Sends the waiting steps in order, as far as the server takes them. */
async function send() {
  if (isSending || waiting.size === refused.size) return;
  isSending = true;
  for (const [key, actions] of waiting) {
    if (refused.has(key)) continue;
    const body = JSON.stringify({ format: FORMAT, actions });
    const { status, failure } = await ask("actions", { method: "POST", body });
    if (BAD_REQUEST.includes(status)) {
      refused.set(key, failure);
      continue;
    }
    saving.sendFailure = failure;
    if (failure) break;
    for (const action of actions) inFolder.add(action.id);
    waiting.delete(key);
    keep("localStorage", key, null);
  }
  isSending = false;
  announce();
}

/** Fetches other people's actions, tries the waiting steps again, and goes on doing so. */
async function poll() {
  const before = JSON.stringify([saving, cursor]);
  const { text, failure } = await ask(`actions?after=${cursor}`);
  saving.pollFailure = failure;
  if (!failure) {
    /** @type {{actions: Action[], run: string, problem: string}} */
    const news = JSON.parse(text);
    cursor += news.actions.length;
    for (const action of news.actions) inFolder.add(action.id);
    addActions(news.actions);
    saving.outputProblem = news.problem;
    saving.isOutdated = news.run !== data.run;
    await send();
  }
  if (JSON.stringify([saving, cursor]) !== before) announce();
  setTimeout(poll, POLL_MS);
}
