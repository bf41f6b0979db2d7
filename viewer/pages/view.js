// All that the user chose about one pane. It lives in the URL, so a link brings it back.

/** An interval of 0 to 0 is the run, and a count of 0 all rows. For `counters`, see Pane. */
export const DEFAULT_VIEW = Object.freeze({
  trace: '',
  from: 0,
  to: 0,
  by: 'thread',
  first: 0,
  count: 0,
  ranks: '',
  functions: '',
  comm: '',
  tag: '',
  size: '',
  messages: 1,
  collectives: 1,
  path: 0,
  counters: -1,
  tab: 'functions',
  tall: 0,
  names: 'function',
  callee: '',
  matrix: 'bytes',
  operations: 'time',
  call: '',
  site: -1,
  finding: -1,
});

/** @typedef {{-readonly [Key in keyof typeof DEFAULT_VIEW]: typeof DEFAULT_VIEW[Key] extends number ? number : string}} View */

export const NO_FILTER = Object.freeze({ ranks: '', functions: '', comm: '', tag: '', size: '' });
export const NO_SELECTION = Object.freeze({ call: '', site: -1, finding: -1 });

const PREFIXES = ['', 'b.'];

/** @param {string} hash @returns {{views: View[], linked: boolean}} */
export function readHash(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const views = PREFIXES.map((prefix) => {
    const entries = Object.entries(DEFAULT_VIEW).map(([key, fallback]) => {
      const text = given.get(prefix + key);
      if (typeof fallback !== 'number') return [key, text ?? fallback];
      return [key, text && Number.isSafeInteger(Number(text)) ? Number(text) : fallback];
    });
    return /** @type {View} */ (Object.fromEntries(entries));
  });
  return { views: views.filter((view) => view.trace), linked: given.has('linked') };
}

/** @param {View[]} views @param {boolean} linked */
export function writeHash(views, linked) {
  const hash = new URLSearchParams();
  views.forEach((view, pane) => {
    for (const [key, value] of Object.entries(view))
      if (value !== DEFAULT_VIEW[/** @type {keyof View} */ (key)])
        hash.set(PREFIXES[pane] + key, String(value));
  });
  if (linked && views.length > 1) hash.set('linked', '1');
  return `#${hash}`;
}
