// Turns a picture's planes into pixels. A cell too short for one activity shows all of them: stacked
// by their shares where rows are tall, and as a blend of their colours where rows are thin.
import { make } from '../dom.js';
import { APPLICATION, channels, MISSING, STACKING } from '../palette.js';
import { calmed } from './smoothing.js';

/** @import { Picture } from '../types.js' */

const LEVEL_NONE = '#'.charCodeAt(0);
const LEVELS = '['.charCodeAt(0) - LEVEL_NONE;
export const LEAST_STACKED_HEIGHT = 14;

/** @param {Picture} picture @param {number} row @param {number} column @returns {number[]} by activity */
export function sharesAt({ planes, columns }, row, column) {
  if (column < 0 || column >= columns) return [];
  const cell = row * columns + column;
  return planes.map((plane) => (plane ? (plane.charCodeAt(cell) - LEVEL_NONE) / LEVELS : 0));
}

/** @typedef {{activity: number, shares: Float32Array, rgb: number[]}} Layer */

/** Shares are rounded, so those of a full cell may sum to a little less. */
const FULL = 1 - 2.5 / LEVELS;
/** A cell that is half application. */
const PALE = [232, 234, 240];

/**
 * Blue and yellow would mix to the green of I/O, so the way from the application's colour to the
 * others leads through a pale shade.
 * @param {ImageData} image @param {Layer[]} layers
 */
function blend({ data, width, height }, layers) {
  const others = layers.filter(({ activity }) => activity !== APPLICATION);
  const own = layers.find(({ activity }) => activity === APPLICATION)?.shares;
  const application = channels(APPLICATION);
  for (let cell = 0; cell < width * height; cell++) {
    let busy = 0;
    for (let i = 0; i < others.length; i++) busy += others[i].shares[cell];
    const total = busy + (own ? own[cell] : 0);
    const towards = (2 * busy) / total;
    for (let channel = 0; channel < 3; channel++) {
      let mixed = 0;
      for (let i = 0; i < others.length; i++)
        mixed += others[i].shares[cell] * others[i].rgb[channel];
      mixed = busy ? mixed / busy : 0;
      const pale = PALE[channel];
      const end = towards < 1 ? application[channel] : mixed;
      data[4 * cell + channel] = pale + (end - pale) * Math.abs(towards - 1);
    }
    data[4 * cell + 3] = total >= FULL ? 255 : 255 * total;
  }
}

/** @param {ImageData} image @param {Layer[]} layers @param {number} rowHeight */
function stack({ data, width, height }, layers, rowHeight) {
  const pixels = new Uint32Array(data.buffer);
  const inks = new Uint32Array(Uint8Array.from(layers.flatMap(({ rgb }) => [...rgb, 255])).buffer);
  for (let cell = 0; cell < (width * height) / rowHeight; cell++) {
    let total = 0;
    for (let i = 0; i < layers.length; i++) total += layers[i].shares[cell];
    const scale = total >= FULL ? rowHeight / total : rowHeight;
    let at = ((Math.floor(cell / width) + 1) * rowHeight - 1) * width + (cell % width);
    for (let i = 0, level = 0, filled = 0; i < layers.length; i++) {
      level += layers[i].shares[cell] * scale;
      for (; filled < level - 0.5; filled++, at -= width) pixels[at] = inks[i];
    }
  }
}

/** What was not recorded must not pass for a grey or pale activity. @param {ImageData} image @param {Float32Array} missing @param {number} rowHeight */
function hatch({ data, width, height }, missing, rowHeight) {
  for (let y = 0; y < height; y++) {
    const row = Math.floor(y / rowHeight) * width;
    const slant = rowHeight > 1 ? y : 2 * y;
    for (let x = 0; x < width; x++)
      if (missing[row + x] >= FULL && (x + slant) % 8 < 4) data[4 * (y * width + x) + 3] = 70;
  }
}

/** @param {string | null} plane */
export function decodePlane(plane) {
  if (!plane) return null;
  const shares = new Float32Array(plane.length);
  for (let cell = 0; cell < plane.length; cell++)
    shares[cell] = (plane.charCodeAt(cell) - LEVEL_NONE) / LEVELS;
  return shares;
}

/**
 * Each row is equally many pixels of the result.
 * @param {(Float32Array | null)[]} shares by activity, each row by row
 * @param {number} columns @param {number} rows @param {number} rowHeight
 */
export function bitmapOf(shares, columns, rows, rowHeight) {
  const present = STACKING.filter((activity) => shares[activity]);
  const layers = calmed(
    present.flatMap((activity) => shares[activity] ?? []),
    columns,
  ).map((calm, index) => ({
    activity: present[index],
    shares: calm,
    rgb: channels(present[index]),
  }));
  const stacked = rowHeight >= LEAST_STACKED_HEIGHT;
  const pixelsPerRow = stacked ? Math.round(rowHeight * devicePixelRatio) : 1;
  const image = new ImageData(columns, rows * pixelsPerRow);
  if (stacked) stack(image, layers, pixelsPerRow);
  else blend(image, layers);
  const missing = layers.find(({ activity }) => activity === MISSING);
  if (missing) hatch(image, missing.shares, pixelsPerRow);
  const canvas = make('canvas', { width: image.width, height: image.height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}
