// The browser's storage, which may be full or switched off.

/**
 * @param {"localStorage" | "sessionStorage"} area
 * @param {string} key
 * @returns What was kept, or null.
 */
export function recall(area, key) {
  try {
    return JSON.parse(window[area].getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {"localStorage" | "sessionStorage"} area
 * @param {string} key
 * @param {unknown} value Null forgets the key.
 * @returns Whether it worked.
 */
export function keep(area, key, value) {
  try {
    if (value === null) window[area].removeItem(key);
    else window[area].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/**
 * Lists the keys of the local storage that start in one way.
 * @param {string} prefix
 */
export function keysFrom(prefix) {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  } catch {
    return [];
  }
}
