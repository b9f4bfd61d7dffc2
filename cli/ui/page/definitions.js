// The objects that are defined on the page. The server holds them, for all of the browser's tabs.
import { forgetAnswers, tell } from './api.js';
import { toast } from './overlays.js';
import { findObject, loadSummary, summary } from './recording.js';
import { go, refresh, state } from './state.js';

/** @type {BroadcastChannel | undefined} */
let otherTabs;

export function watchDefinitions() {
  otherTabs = new BroadcastChannel(location.pathname);
  otherTabs.addEventListener('message', async () => {
    await forgetAnswers();
    await loadSummary();
    refresh();
  });
}

/** @param {string} route @param {Record<string, string>} parameters @returns {Promise<string | null>} the mistake */
async function change(route, parameters) {
  const { mistake } = await tell(route, parameters);
  if (mistake) return mistake;
  otherTabs?.postMessage('changed');
  await loadSummary();
  return null;
}

/** @param {string} name @param {string} expression @returns {Promise<string | null>} the mistake */
export async function define(name, expression) {
  const mistake = await change('define', { name, expression });
  const objects = state.objects && [...new Set([...state.objects, name])];
  if (!mistake) go({ tab: `object:${name}`, options: {}, objects });
  return mistake;
}

/** @param {string} text @param {string} name */
function mentions(text, name) {
  return text.toLowerCase().split(/\W+/).includes(name.toLowerCase());
}

/** @param {string} name */
export async function undefine(name) {
  const mistake = state.clauses.some(({ text }) => mentions(text, name))
    ? `The filter uses ${name}; remove that clause first.`
    : await change('undefine', { name });
  if (mistake) toast(mistake);
  else if (findObject(name)) refresh();
  else go({ tab: 'overview', objects: state.objects?.filter((other) => other !== name) ?? null });
}

/**
 * The rc line of an object, after those of the user's objects that it needs.
 * @param {string} name @param {string} expression @param {Set<string>} [seen]
 * @returns {string}
 */
export function rcLines(name, expression, seen = new Set()) {
  seen.add(name);
  const needed = summary.objects.flatMap((object) =>
    !object.built_in && !seen.has(object.name) && mentions(expression, object.name)
      ? rcLines(object.name, object.expression, seen)
      : [],
  );
  return [...needed, `mobj_define ${name} ${expression}`].join('\n');
}
