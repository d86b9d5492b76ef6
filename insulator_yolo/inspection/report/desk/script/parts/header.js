// The strip above every view: the tabs, the tools, and whether the decisions are safe.

import { find } from "desk/dom.js";
import { isServed } from "desk/inspection.js";
import { keep, recall } from "desk/memory.js";
import { go } from "desk/place.js";
import { askName, redo, reviewer, steps, undo } from "desk/reviewer.js";
import { HOW_TO_APPLY, saveFile, saving } from "desk/saving.js";

const THEME_KEY = "insulator-yolo theme";
const tabs = [...find("nav").querySelectorAll("button")];
const rootStyle = document.documentElement.style;

for (const tab of tabs) tab.onclick = () => go({ tab: tab.dataset.tab, photo: "", box: "" }, "pushState");
find("#undo").onclick = undo;
find("#redo").onclick = redo;
find("#save").onclick = saveFile;
find("#reviewer").onclick = () => askName();
find("#theme").onclick = () => {
  const isDark = rootStyle.colorScheme
    ? rootStyle.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  rootStyle.colorScheme = isDark ? "light" : "dark";
  keep("localStorage", THEME_KEY, rootStyle.colorScheme);
};
rootStyle.colorScheme = recall("localStorage", THEME_KEY) ?? "";

/** @param {string} current The tab's name. */
export function showHeader(current) {
  for (const tab of tabs) tab.ariaCurrent = String(tab.dataset.tab === current);
  find("#undo").toggleAttribute("disabled", !steps.done.length);
  find("#redo").toggleAttribute("disabled", !steps.undone.length);
  find("#reviewer").textContent = reviewer || "Your name";
  find("#save").classList.toggle("main", !isServed && saving.waitingCount > 0);

  const alarm = alarmText();
  const [colour, words] = savingState(Boolean(alarm));
  find("#saving").className = colour;
  showText("#saving", words);
  showText("#alarm", alarm);
  showText("#advice", adviceText(current));
}

/**
 * @param {string} selector
 * @param {string} text An empty one hides the element.
 */
function showText(selector, text) {
  const node = find(selector);
  node.hidden = !text;
  if (node.textContent !== text) node.textContent = text; // or a screen reader would say it again
}

/** @param {boolean} hasFailed */
function savingState(hasFailed) {
  const count = saving.waitingCount;
  if (!count) return isServed ? ["no-finding", "All saved"] : ["", ""];
  if (hasFailed) return ["confirmed", `${count} not saved`];
  return isServed ? ["", "Saving…"] : ["unreviewed", `${count} to apply`];
}

function alarmText() {
  const failure = saving.pollFailure || saving.sendFailure || saving.refusal;
  const keeping = saving.isKept
    ? "This browser keeps them for the next try."
    : "This browser cannot keep them, so use Save file before you leave.";
  if (saving.waitingCount && failure) return `Your last decisions were not saved. ${failure}. ${keeping}`;
  if (saving.waitingCount && !isServed && !saving.isKept) return `Your decisions are not saved. ${keeping}`;
  return saving.pollFailure;
}

/** @param {string} tab */
function adviceText(tab) {
  if (!isServed)
    return tab === "overview" ? `This page keeps decisions in the browser. Use Save file. ${HOW_TO_APPLY}` : "";
  if (saving.outputProblem) return `Decisions are saved, but the other outputs are behind. ${saving.outputProblem}`;
  return saving.isOutdated ? "The flight was inspected again. Reload the page once that has finished." : "";
}
