// The keyboard, and the guard that keeps a held or doubled key from deciding what no one has seen.

import { toast } from "desk/dom.js";

/** For how long something must have been shown before a key may decide it. */
const LOOK_MS = 350;
/** Only these go on while they are held, and no faster than this. */
const MAY_REPEAT = ["j", "k", "+", "-"];
const REPEAT_MS = 100;
/** @type {Record<string, string>} */
const ALIASES = { arrowright: "j", arrowleft: "k", "=": "+", " ": "space" };

let shownAt = 0;
let pressedAt = 0;

/** Notes that the next deciding key is about something new. */
export function justShown() {
  shownAt = performance.now();
}

/**
 * Tells whether a key or click may decide what is shown. One that is too quick starts the wait again.
 * @param {Event} event
 */
export function hasHadALook(event) {
  if (event.timeStamp - shownAt >= LOOK_MS) return true;
  shownAt = Math.max(shownAt, event.timeStamp);
  toast("That key came too quickly, so it decided nothing.");
  return false;
}

/**
 * Names a key by its Latin letter. On a layout that has none, it is named as a US keyboard has it.
 * @param {KeyboardEvent} event
 */
function nameOf({ key, code }) {
  const typed = key.toLowerCase();
  if (/^[a-z+-]$/.test(typed)) return typed;
  const position = /^(?:Key|Digit)(.)$/.exec(code);
  return position ? position[1].toLowerCase() : (ALIASES[typed] ?? typed);
}

/**
 * Starts listening.
 * @param {() => Keys} currentKeys
 */
export function listenToKeys(currentKeys) {
  /** @param {KeyboardEvent} event */
  function commandFor(event) {
    const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
    if (isTyping || event.altKey) return undefined;
    const control = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
    const keys = currentKeys();
    const name = control + nameOf(event);
    return Object.hasOwn(keys, name) ? keys[name] : undefined;
  }

  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault(); // or it would click a button again and again
    const command = commandFor(event);
    if (!command) return;
    event.preventDefault();
    const mayRepeat = MAY_REPEAT.includes(nameOf(event)) && event.timeStamp - pressedAt >= REPEAT_MS;
    if (event.repeat && !mayRepeat) return;
    pressedAt = event.timeStamp;
    command(event);
  });
  // Firefox clicks the focused button as the space bar comes up.
  addEventListener("keyup", (event) => commandFor(event) && event.preventDefault());
}
