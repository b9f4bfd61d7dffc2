// Where the user is: the tab, its options and the filter. The URL's fragment is the only copy, so
// Back, reloading and bookmarks all work.

/**
 * @typedef {'set' | 'and' | 'or' | 'during'} How the last is a range of time, which ends the list
 * @typedef {{how: How, text: string, label?: string}} Clause `label` says it in names
 * @typedef {{tab: string, options: Record<string, string>, clauses: Clause[],
 *   objects: string[] | null}} State `objects` have tabs; null for the usual ones
 * @typedef {Record<string, string | number | null | undefined>} OptionChanges empty ones go
 */

/** @type {Map<string, Record<string, string>>} what each tab showed last */
const lastOptions = new Map();
/** @type {(() => void)[]} */
const listeners = [];

export let state = parse(location.hash);

/** @param {string} fragment @returns {State} */
function parse(fragment) {
  /** @type {State} */
  const parsed = { tab: 'overview', options: {}, clauses: [], objects: null };
  for (const [name, value] of new URLSearchParams(fragment.slice(1))) {
    const last = parsed.clauses.at(-1);
    if (name === 'tab') parsed.tab = value;
    else if (name === 'objects') parsed.objects = value.split(',').filter(Boolean);
    else if (name === 'as' && last) last.label = value;
    else if (name === 'during') parsed.clauses.push({ how: name, text: value });
    else if (name !== 'set' && name !== 'and' && name !== 'or') parsed.options[name] = value;
    else if (name === 'set' || !last) parsed.clauses = [{ how: 'set', text: value }];
    else parsed.clauses.push({ how: name, text: value });
  }
  return parsed;
}

/** The link to the present state with some changes. @param {Partial<State>} changes */
export function linkTo(changes) {
  const tab = changes.tab ?? state.tab;
  const { clauses, objects } = { ...state, ...changes };
  const options = {
    ...(changes.options ?? (tab === state.tab ? state.options : lastOptions.get(tab))),
  };
  // The selected function follows the user from tab to tab.
  if (!changes.options && state.options.function) options.function = state.options.function;
  if (tab !== state.tab || changes.clauses) delete options.page;
  if (changes.clauses || (tab !== state.tab && !changes.options)) delete options.wider;
  const query = new URLSearchParams({ tab, ...options });
  clauses.forEach((clause, index) => {
    query.append(index || clause.how === 'during' ? clause.how : 'set', clause.text);
    if (clause.label) query.append('as', clause.label);
  });
  if (objects) query.append('objects', objects.join(','));
  return `#${query}`;
}

function readUrl() {
  state = parse(location.hash);
  lastOptions.set(state.tab, state.options);
}

export function refresh() {
  readUrl();
  for (const listener of listeners) listener();
}

/** @param {() => void} listener */
export function onStateChange(listener) {
  listeners.push(listener);
}

/** @param {string} link @param {boolean} [replaces] leaves no step for Back */
export function follow(link, replaces = false) {
  if (replaces || link === location.hash) history.replaceState(history.state, '', link);
  else history.pushState(null, '', link);
  refresh();
}

/** @param {Partial<State>} changes */
export function go(changes) {
  follow(linkTo(changes));
}

/** @param {OptionChanges} changes */
export function linkWithOptions(changes) {
  const entries = Object.entries({ ...state.options, ...changes })
    .filter(([, value]) => value || value === 0)
    .map(([name, value]) => [name, String(value)]);
  return linkTo({ options: Object.fromEntries(entries) });
}

/** @param {OptionChanges} changes */
export function setOptions(changes) {
  follow(linkWithOptions(changes));
}

/** Notes options that the view has already drawn for itself. @param {OptionChanges} changes */
export function noteOptions(changes) {
  history.replaceState(history.state, '', linkWithOptions(changes));
  readUrl();
}

window.addEventListener('popstate', refresh);
