// Where the reviewer is: the view, its filters and its position. It is kept in the address, so a reload returns to it.

import { announce } from "desk/inspection.js";

/** @type {Record<string, string | undefined>} */
export let place = fromAddress();

function fromAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * Changes parts of the place without drawing anything.
 * @param {Record<string, string | undefined>} changes An empty value removes a part.
 * @param {"replaceState" | "pushState"} how `pushState` makes a step for the browser's Back button.
 */
export function note(changes, how = "replaceState") {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ ...place, ...changes })) if (value) query.set(name, value);
  place = Object.fromEntries(query);
  if (location.hash.slice(1) !== String(query)) history[how](null, "", `#${query}`);
}

/**
 * Changes parts of the place, and shows it.
 * @type {typeof note}
 */
export function go(changes, how) {
  note(changes, how);
  announce();
}

/**
 * Shows a place, and keeps nothing of the present one.
 * @type {typeof note}
 */
export function jump(whole, how) {
  place = {};
  go(whole, how);
}

/**
 * Opens a whole photo.
 * @param {View} view
 * @param {Item} [item] What to select and zoom to.
 */
export function openPhoto(view, item) {
  go({ photo: view.ids[0], box: item?.ids[0] }, "pushState");
}

addEventListener("popstate", () => {
  place = fromAddress();
  announce();
});
