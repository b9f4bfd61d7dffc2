// Numbers and keys as people read them.

/** @param {number} value */
export function count(value) {
  return Math.round(value).toLocaleString('en-US');
}

/** @param {number} value @param {string} thing */
export function countOf(value, thing) {
  return `${count(value)} ${thing}${value === 1 ? '' : 's'}`;
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds < 1000) return nanoseconds ? `${Math.round(nanoseconds)} ns` : '0';
  const power = nanoseconds >= 999.5e6 ? 3 : nanoseconds >= 999.5e3 ? 2 : 1;
  const value = nanoseconds / 1000 ** power;
  const digits = value >= 99.95 ? count(value) : value.toPrecision(3);
  return `${digits} ${['', 'µs', 'ms', 's'][power]}`;
}

/** @param {number} size */
export function bytes(size) {
  if (size < 1024) return countOf(size, 'byte');
  const power = Math.floor(Math.log2(size) / 10);
  return `${Number((size / 1024 ** power).toFixed(1))} ${' KMGTPE'[power]}iB`;
}

/** @param {number} share */
export function percent(share) {
  return share > 0 && share < 0.0005 ? '<0.1%' : `${(100 * share).toFixed(1)}%`;
}

/** @param {{unit: string, form?: string}} metric @param {number | null} value */
export function measure(metric, value) {
  if (value === null) return '–';
  if (metric.form === 'ratio') return value >= 100 ? count(value) : value.toPrecision(3);
  return metric.unit === 'ns' ? duration(value) : count(value);
}

/** A metric's name, with its unit where the values do not show it. */
export function metricTitle(/** @type {{name: string, unit: string}} */ metric) {
  const plain = ['', 'ns', metric.name].includes(metric.unit);
  return plain ? metric.name : `${metric.name} (${metric.unit})`;
}

/** @param {bigint} value */
export function hex(value) {
  return `0x${value.toString(16)}`;
}

/**
 * The first address of a row of an object such as VADDR>>6, whose keys are no addresses; else null.
 * @param {import('./types.js').Table} table @param {import('./types.js').Row} row
 */
export function rowAddress(table, row) {
  return rowStretch(table, row)?.first ?? null;
}

/** @param {import('./types.js').Table} table @param {import('./types.js').Row} row */
function rowStretch({ objects: [{ expression }] }, { keys: [key] }) {
  const [, token, shift] = /^\s*([VP]ADDR)\s*>>\s*(\d\d?)\s*$/i.exec(expression) ?? [];
  if (!shift || key === null) return null;
  const [first, next] = [BigInt(key), BigInt(key) + 1n].map((each) => each << BigInt(shift));
  return { token: token.toUpperCase(), first: hex(first), last: hex(next - 1n) };
}

/**
 * The clause for a row, in the numbers by which it is shown.
 * @param {import('./types.js').Table} table @param {import('./types.js').Row} row
 */
export function rowClause(table, row) {
  const stretch = table.objects.length === 1 && rowStretch(table, row);
  return stretch ? `${stretch.token} IN (${stretch.first}..${stretch.last})` : row.clause;
}

/**
 * A row in a few words: its name, or its key and label.
 * @param {import('./types.js').Table} table @param {import('./types.js').Row} row
 */
export function rowName(table, row) {
  const [key, label] = [row.keys[0], row.labels[0]];
  if (key === null) return '<Unknown>';
  const place = rowAddress(table, row) ?? key;
  if (!label) return place;
  return table.objects[0].named ? label : `${place} ${label}`;
}

/** @param {string | null} thread @param {string | null} name */
export function threadName(thread, name) {
  if (name === '(a goroutine)') return `goroutine ${thread}`;
  return `${thread ?? '<Unknown>'} ${name ?? ''}`.trim();
}

/** A name in brackets, such as [stack], is a mapping's and tells no bytes apart. @param {string | null} name */
export function isFieldName(name) {
  return Boolean(name) && !/^\[[^\]]*\]$/.test(String(name));
}

/** The least of 1, 2 or 5 times a power of ten that reaches `least`. @param {number} least */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
