// Asks the server. It answers one question at a time, so questions queue here instead, where one
// that nobody waits for any more can be dropped. Hanging up makes the server drop its present one.

const CACHED_ANSWERS = 48;

/** @type {Map<string, unknown>} */
const cache = new Map();
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @param {string} route @param {import('./types.js').Parameters} parameters */
function urlOf(route, parameters) {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(parameters)) {
    for (const value of [given].flat()) {
      if (value || value === 0) query.append(name, value === true ? '1' : String(value));
    }
  }
  return `api/${route}?${query}`;
}

/** @param {string} url @param {string} method @param {AbortSignal} [signal] */
async function send(url, method, signal = undefined) {
  const response = await fetch(url, { method, signal }).catch(() => {
    signal?.throwIfAborted();
    throw new Error('mobj ui does not answer. It may have been stopped, or the tunnel closed.');
  });
  if (response.status === 414 || response.status === 431) {
    throw new Error('The request is too long. Remove some clauses from the filter.');
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/**
 * @param {string} route
 * @param {import('./types.js').Parameters} [parameters] empty ones are left out
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>} shared with other callers, so not to be changed
 */
export async function ask(route, parameters = {}, signal = undefined) {
  const url = urlOf(route, parameters);
  if (!cache.has(url)) {
    const turn = queue.then(async () => {
      signal?.throwIfAborted();
      if (!cache.has(url)) cache.set(url, await send(url, 'GET', signal));
    });
    queue = turn.catch(() => {});
    await turn;
  }
  const answer = cache.get(url);
  cache.delete(url);
  cache.set(url, answer);
  for (const oldest of cache.keys()) if (cache.size > CACHED_ANSWERS) cache.delete(oldest);
  signal?.throwIfAborted();
  return answer;
}

export async function forgetAnswers() {
  await queue;
  cache.clear();
}

/**
 * Changes what the server knows, so earlier answers are forgotten.
 * @param {string} route @param {import('./types.js').Parameters} parameters
 */
export async function tell(route, parameters) {
  await queue;
  const answer = await send(urlOf(route, parameters), 'POST');
  cache.clear();
  return answer;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
