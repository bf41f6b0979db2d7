import { make } from './dom.js';

/** In the order of enum activity. Each has a colour of that key in style.css. */
export const ACTIVITIES = [
  { key: 'application', name: 'Application' },
  { key: 'point-to-point', name: 'Point-to-point' },
  { key: 'collective', name: 'Collective' },
  { key: 'one-sided', name: 'One-sided' },
  { key: 'io', name: 'MPI I/O' },
  { key: 'other-mpi', name: 'Other MPI' },
  { key: 'missing', name: 'Not recorded' },
  { key: 'filtered', name: 'Filtered out' },
];
export const APPLICATION = 0;
export const MISSING = 6;
export const FILTERED = 7;

/** From the bottom up. MPI lies on the baseline, where small amounts are easiest to compare. */
export const STACKING = [1, 2, 3, 4, 5, APPLICATION, MISSING, FILTERED];

/** @type {Map<string, string>} */
const known = new Map();
export const darkScheme = matchMedia('(prefers-color-scheme: dark)');
darkScheme.addEventListener('change', () => known.clear());

/** "#rrggbb". @param {string | number} name a variable of style.css, or an activity */
export function colour(name) {
  const key = typeof name === 'number' ? ACTIVITIES[name].key : name;
  const value =
    known.get(key) ??
    getComputedStyle(document.documentElement).getPropertyValue(`--${key}`).trim();
  known.set(key, value);
  return value;
}

/** @param {string | number} name */
export function channels(name) {
  return [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));
}

/** Text that can be read on that colour. @param {string | number} name */
export function inkOn(name) {
  const [red, green, blue] = channels(name);
  return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? '#14181d' : '#ffffff';
}

/** @param {number} fraction from 0 to 1 */
export function heat(fraction) {
  const upper = fraction > 0.5;
  const from = channels(upper ? 'heat-middle' : 'heat-least');
  const to = channels(upper ? 'heat-most' : 'heat-middle');
  const along = 2 * fraction - Number(upper);
  return `rgb(${from.map((value, i) => Math.round(value + (to[i] - value) * along)).join()})`;
}

/** A name after its activity's colour. @param {number} activity */
export function swatched(activity, text = ACTIVITIES[activity].name) {
  return make('span', 'swatched', make('i', `swatch ${ACTIVITIES[activity].key}`), text);
}
