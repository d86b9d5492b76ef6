// Starts the page, and shows whichever view the place names. A new view is a <section>, a module and a line in TABS.

import { find } from "desk/dom.js";
import { events } from "desk/inspection.js";
import { listenToKeys } from "desk/keys.js";
import { showHeader } from "desk/parts/header.js";
import { place } from "desk/place.js";
import { redo, undo } from "desk/reviewer.js";
import { saveFile, startSaving } from "desk/saving.js";
import { regroup } from "desk/towers.js";
import { crew } from "desk/views/crew.js";
import { defects } from "desk/views/defects.js";
import { findings, showAllCards } from "desk/views/findings.js";
import { gallery } from "desk/views/gallery.js";
import { overview } from "desk/views/overview.js";
import { openView, viewer } from "desk/views/viewer.js";

/** @type {Record<string, Tab>} */
const TABS = { overview, findings, gallery, defects, crew, viewer };
/** @type {Keys} */
const EVERYWHERE = { u: undo, "ctrl+z": undo, y: redo, "ctrl+y": redo, "ctrl+shift+z": redo, s: saveFile };

let shown = "";

function show() {
  regroup();
  const tab = place.tab && place.tab !== "viewer" && Object.hasOwn(TABS, place.tab) ? place.tab : "overview";
  const name = openView() ? "viewer" : tab;
  const isEntered = name !== shown;
  shown = name;
  for (const other of Object.keys(TABS)) find(`#${other}`).hidden = other !== name;
  showHeader(tab === "crew" ? "defects" : tab);
  TABS[name].show(isEntered);
}

/** From the defects, a printout is the crew sheet. Otherwise it has the overview and the findings that pass the filters. */
function showForPrint() {
  if (shown === "crew") return;
  if (shown === "defects") {
    find("#crew").hidden = false;
    crew.show(true);
    return;
  }
  find("#overview").hidden = false;
  find("#findings").hidden = false;
  overview.show(true);
  showAllCards();
  for (const list of document.querySelectorAll("details")) list.open = true;
  shown = "";
}

startSaving();
events.addEventListener("change", show);
addEventListener("beforeprint", showForPrint);
addEventListener("afterprint", show);
listenToKeys(() => ({ ...EVERYWHERE, ...TABS[shown]?.keys }));
show();
