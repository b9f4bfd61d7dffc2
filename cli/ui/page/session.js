// What outlasts a reload, but belongs in no link: it lasts as long as the browser's tab.

/** @param {string} name */
const keyOf = (name) => `${location.pathname} ${name}`;

/** @param {string} name @param {unknown} value */
export function remember(name, value) {
  sessionStorage.setItem(keyOf(name), JSON.stringify(value));
}

/** @param {string} name @returns {any} null if there is none */
export function recall(name) {
  return JSON.parse(sessionStorage.getItem(keyOf(name)) ?? 'null');
}
