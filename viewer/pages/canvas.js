import { make } from './dom.js';
import { colour } from './palette.js';

/** @typedef {CanvasRenderingContext2D} Pen */

/** A canvas that fills its box and is drawn in CSS pixels, at most once a frame. */
export class Surface {
  width = 0;
  height = 0;
  #waiting = false;

  /**
   * @param {string} className
   * @param {string} description for screen readers
   * @param {(pen: Pen, width: number, height: number) => void} draw
   * @param {() => void} [resized]
   */
  constructor(className, description, draw, resized) {
    this.canvas = make('canvas', { role: 'img', ariaLabel: description });
    this.element = make('div', `surface ${className}`, this.canvas);
    this.draw = draw;
    new ResizeObserver(() => {
      this.width = this.element.clientWidth;
      this.height = this.element.clientHeight;
      resized?.();
      this.#paint();
    }).observe(this.element);
  }

  redraw() {
    if (this.#waiting) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      this.#paint();
    });
  }

  #paint() {
    const { canvas, width, height } = this;
    const pen = canvas.getContext('2d');
    if (!pen || !width || !height) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    pen.scale(canvas.width / width, canvas.height / height);
    pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = 'middle';
    this.draw(pen, width, height);
  }

  /** @param {MouseEvent} event */
  locate(event) {
    const box = this.element.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }
}

/**
 * Writes text, shortened to fit `room`.
 * @param {Pen} pen @param {string} text @param {number} x @param {number} y
 * @param {{align?: CanvasTextAlign, ink?: string, room?: number}} style
 */
export function write(pen, text, x, y, { align = 'left', ink = colour('muted'), room = 0 } = {}) {
  const width = room && pen.measureText(text).width;
  if (width > room) {
    const kept = Math.floor((text.length * room) / width) - 2;
    if (kept < 3) return;
    text = `${text.slice(0, kept)}…`;
  }
  pen.textAlign = align;
  pen.fillStyle = ink;
  pen.fillText(text, x, y);
}

/** @param {Pen} pen @param {string | number} name @param {[number, number, number, number]} box */
export function block(pen, name, ...box) {
  pen.fillStyle = colour(name);
  pen.fillRect(...box);
}

/** Every how manieth of a series of labels there is room for. @param {number} pitch @param {number} needed */
export function labelStride(pitch, needed) {
  return 2 ** Math.max(0, Math.ceil(Math.log2(needed / pitch)));
}
