// Turns a picture's planes into pixels. A cell too short for one activity shows all of them: stacked
// by their shares where rows are tall, and as a blend of their colours where rows are thin.
import { make } from '../dom.js';
import { channels, STACKING } from '../palette.js';

/** @import { Picture } from '../types.js' */

const LEVEL_NONE = '#'.charCodeAt(0);
const LEVELS = '['.charCodeAt(0) - LEVEL_NONE;
const LEAST_STACKED_HEIGHT = 14;

/** @param {Picture} picture @param {number} row @param {number} column @returns {number[]} by activity */
export function sharesAt({ planes, columns }, row, column) {
  if (column < 0 || column >= columns) return [];
  const cell = row * columns + column;
  return planes.map((plane) => (plane ? (plane.charCodeAt(cell) - LEVEL_NONE) / LEVELS : 0));
}

/** @typedef {{plane: string, rgb: number[]}} Layer */

/** @param {ImageData} image @param {Layer[]} layers */
function blend({ data, width, height }, layers) {
  for (let cell = 0; cell < width * height; cell++) {
    let [red, green, blue, total] = [0, 0, 0, 0];
    for (let i = 0; i < layers.length; i++) {
      const { plane, rgb } = layers[i];
      const level = plane.charCodeAt(cell) - LEVEL_NONE;
      red += level * rgb[0];
      green += level * rgb[1];
      blue += level * rgb[2];
      total += level;
    }
    data[4 * cell] = red / total;
    data[4 * cell + 1] = green / total;
    data[4 * cell + 2] = blue / total;
    data[4 * cell + 3] = total >= LEVELS - 2 ? 255 : (255 * total) / LEVELS;
  }
}

/** @param {ImageData} image @param {Layer[]} layers @param {number} rowHeight */
function stack({ data, width, height }, layers, rowHeight) {
  const pixels = new Uint32Array(data.buffer);
  const inks = new Uint32Array(Uint8Array.from(layers.flatMap(({ rgb }) => [...rgb, 255])).buffer);
  for (let row = 0; row < height / rowHeight; row++) {
    for (let column = 0; column < width; column++) {
      let at = ((row + 1) * rowHeight - 1) * width + column;
      for (let i = 0, level = 0, filled = 0; i < layers.length; i++) {
        level += layers[i].plane.charCodeAt(row * width + column) - LEVEL_NONE;
        // Levels are rounded, so those of a full cell may sum to a little less.
        const full = i === layers.length - 1 && level >= LEVELS - 2;
        const wanted = full ? rowHeight : Math.min(rowHeight, Math.round((level * rowHeight) / LEVELS));
        const ink = full && filled && !(layers[i].plane.charCodeAt(row * width + column) - LEVEL_NONE) ? pixels[at + width] : inks[i];
        for (; filled < wanted; filled++, at -= width) pixels[at] = ink;
      }
    }
  }
}

/** Each row is equally many pixels of the result. @param {Picture} picture @param {number} rowHeight */
export function bitmapOf(picture, rowHeight) {
  const layers = STACKING.flatMap((activity) => {
    const plane = picture.planes[activity];
    return plane ? [{ plane, rgb: channels(activity) }] : [];
  });
  const pixelsPerRow = rowHeight >= LEAST_STACKED_HEIGHT ? Math.round(rowHeight) : 1;
  const image = new ImageData(picture.columns, picture.rows.length * pixelsPerRow);
  if (pixelsPerRow > 1) stack(image, layers, pixelsPerRow);
  else blend(image, layers);
  const canvas = make('canvas', { width: image.width, height: image.height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}
