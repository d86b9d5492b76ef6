// Making and finding elements. Names from files, lists and reviewers reach the page only as text nodes.

const TOAST_MS = 3500;
let toastTimer = 0;

/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * Finds an element that the page is known to have.
 * @template {Element} [Found=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} root
 */
export function find(selector, root = document) {
  return /** @type {Found} */ (root.querySelector(selector));
}

/**
 * @template {Element} Target
 * @param {Target} node
 * @param {Attributes} attributes
 */
export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Node | string)} children
 */
export function html(tag, attributes = {}, ...children) {
  const node = setAttributes(document.createElement(tag), attributes);
  node.append(...children);
  return node;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes = {}, ...children) {
  const node = setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  node.append(...children);
  return node;
}

/**
 * @param {Node | string} content
 * @param {(event: Event) => void} onClick
 * @param {Attributes} attributes
 */
export function button(content, onClick, attributes = {}) {
  const node = html("button", { type: "button", ...attributes }, content);
  node.onclick = onClick;
  return node;
}

/**
 * Replaces an element's children with any number of others.
 * @param {Element} parent
 * @param {Iterable<Node>} children
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

/**
 * Shows a message for a moment.
 * @param {string} text
 */
export function toast(text) {
  const node = find("#toast");
  node.textContent = text;
  node.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.toggleAttribute("hidden", true), TOAST_MS);
}
