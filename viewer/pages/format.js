// Numbers as people read them, in the units of the report.

/** @type {[string, number][]} */
const TIME_UNITS = [
  ['s', 1e9],
  ['ms', 1e6],
  ['µs', 1e3],
  ['ns', 1],
];
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value */
export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size && size < 1e-3)) return value.toExponential(2);
  return size >= 99.95 || Number.isInteger(value) ? count(value) : value.toPrecision(3);
}

/** @param {number} ns */
const timeUnit = (ns) => TIME_UNITS.find(([, size]) => ns >= size * 0.9995) ?? TIME_UNITS[3];

/** @param {number} ns */
export function duration(ns) {
  if (!ns) return '0';
  const [unit, size] = timeUnit(Math.abs(ns));
  const value = ns / size;
  return `${size === 1 || Math.abs(value) >= 99.95 ? count(value) : value.toPrecision(3)} ${unit}`;
}

/**
 * A time with enough digits to tell it from one `step` away.
 * @param {number} ns @param {number} step @param {number} scale chooses the unit
 */
export function moment(ns, step = 1, scale = Math.abs(ns)) {
  const [unit, size] = timeUnit(Math.max(scale, step));
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

/** A bare number is seconds. NaN if it is no time. @param {string} text */
export function parseTime(text) {
  const [, digits, unit] = /^\s*(-?[\d.]+(?:e-?\d+)?)\s*([a-zµμ]*)\s*$/i.exec(text) ?? [];
  const name = (unit || 's').toLowerCase().replace(/^[uμ]/, 'µ');
  return Number(digits) * (TIME_UNITS.find(([known]) => known === name)?.[1] ?? NaN);
}

/** @param {number} value */
export function bytes(value) {
  let unit = 0;
  for (; value >= 1024 && unit < BYTE_UNITS.length - 1; unit++) value /= 1024;
  return `${number(value)} ${BYTE_UNITS[unit]}`;
}

/** @param {number} fraction */
export function share(fraction) {
  return Number.isFinite(fraction) ? `${(100 * fraction).toFixed(1)}%` : 'n/a';
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/** The least of 1, 2 or 5 times a power of ten that is no less. @param {number} least */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** "3", "0–15" or "n01–n04". @param {import('./types.js').Row} row */
export function rowLabel({ labels: [first, last] }) {
  return first === last ? first : `${first}–${last}`;
}

/** "Rank 3, thread 1", from "3.1". @param {string} label */
export function threadName(label) {
  return `Rank ${label.replace('.', ', thread ')}`;
}

/** For the middle of a sentence. @param {string} label @param {string} by */
export function unitName(label, by) {
  return by === 'node' ? label : threadName(label).toLowerCase();
}

/** @param {import('./types.js').Row} row @param {string} by */
export function rowName(row, by) {
  const one = row.labels[0] === row.labels[1];
  if (by === 'node') return `${one ? 'Node' : 'Nodes'} ${rowLabel(row)}`;
  return one ? threadName(row.labels[0]) : `Ranks ${rowLabel(row)}`;
}
