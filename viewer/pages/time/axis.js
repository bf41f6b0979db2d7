// The time axis that the upper charts share, and the gestures that move it.
import { block, Surface, write } from '../canvas.js';
import { clamp, fill, hideTip, make } from '../dom.js';
import { duration, moment, roundStep } from '../format.js';

/** @import { Pane } from '../pane.js' */
/** @import { Pair } from '../types.js' */

/** Room for names to the left of each chart, and a margin to its right. */
export const GUTTER = 88;
const MARGIN = 12;
const CLICK_SLACK = 4;

/** @param {number} width of the whole surface @param {Pair} interval */
export function axisOf(width, [from, to]) {
  const plot = Math.max(1, width - GUTTER - MARGIN);
  return {
    plot,
    right: GUTTER + plot,
    /** @param {number} time */
    x: (time) => GUTTER + ((time - from) * plot) / (to - from),
    /** @param {number} x */
    time: (x) => from + ((x - GUTTER) * (to - from)) / plot,
  };
}
/** @typedef {ReturnType<typeof axisOf>} Axis */

/** Draws within the plot alone. @param {CanvasRenderingContext2D} pen @param {Axis} axis @param {() => void} draw */
export function clipped(pen, axis, draw) {
  pen.save();
  pen.beginPath();
  pen.rect(GUTTER, 0, axis.plot, pen.canvas.height);
  pen.clip();
  draw();
  pen.restore();
}

/** The column of an answer under the pointer. @param {{from: number, to: number}} scan @param {number} columns @param {number} time */
export function columnAt({ from, to }, columns, time) {
  return Math.floor(((time - from) * columns) / (to - from));
}

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{move: (to: Point) => void, end?: (to: Point) => void}} Drag
 * @param {Surface} surface
 * @param {(from: Point, event: PointerEvent) => Drag | undefined} begin
 * @param {(at: Point) => void} [click]
 */
export function onDrag(surface, begin, click) {
  const { element } = surface;
  element.onpointerdown = (down) => {
    if (down.button) return;
    const from = surface.locate(down);
    /** @type {Drag | undefined} */
    let drag;
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (event) => {
      const to = surface.locate(event);
      if (Math.hypot(to.x - from.x, to.y - from.y) > CLICK_SLACK) drag ??= begin(from, down);
      drag?.move(to);
    };
    element.onlostpointercapture = (event) => {
      element.onpointermove = null;
      if (drag) drag.end?.(surface.locate(event));
      else click?.(from);
    };
  };
}

/**
 * A drag that marks a stretch of the surface.
 * @param {Surface} surface @param {'x' | 'y'} along @param {Pair} limits @param {Point} from
 * @param {(low: number, high: number) => string} describe
 * @param {(low: number, high: number) => void} choose
 * @returns {Drag}
 */
export function markStretch(surface, along, limits, from, describe, choose) {
  const band = make('div', `band ${along}`);
  surface.element.append(band);
  /** @param {Point} to */
  const ends = (to) =>
    /** @type {Pair} */ (
      [from[along], to[along]].map((at) => clamp(at, ...limits)).sort((a, b) => a - b)
    );
  return {
    move(to) {
      const [low, high] = ends(to);
      band.style[along === 'x' ? 'left' : 'top'] = `${low}px`;
      band.style[along === 'x' ? 'width' : 'height'] = `${high - low}px`;
      fill(band, make('span', '', describe(low, high)));
    },
    end(to) {
      band.remove();
      const [low, high] = ends(to);
      if (high > low) choose(low, high);
    },
  };
}

/** @param {Pane} pane @param {Surface} surface @param {Point} from @param {Pair} shown */
export function markInterval(pane, surface, from, shown = pane.interval) {
  const { time, right } = axisOf(surface.width, shown);
  return markStretch(
    surface,
    'x',
    [GUTTER, right],
    from,
    (low, high) => duration(time(high) - time(low)),
    (low, high) => pane.zoomTo(time(low), time(high)),
  );
}

/** @param {Pane} pane @param {Surface} surface @param {Point} from @param {PointerEvent} event @returns {Drag} */
export function dragTime(pane, surface, from, event) {
  if (event.shiftKey) return markInterval(pane, surface, from);
  const { interval } = pane;
  const { time } = axisOf(surface.width, interval);
  return {
    move(to) {
      const shift = time(from.x) - time(to.x);
      pane.zoomTo(interval[0] + shift, interval[1] + shift);
    },
  };
}

/** @param {WheelEvent} event @param {number} delta */
const wheelPixels = (event, delta) => clamp(delta * (event.deltaMode ? 33 : 1), -400, 400);

/** @param {Pane} pane @param {Surface} surface @param {(at: Point, factor: number) => void} [onNames] */
export function onWheel(pane, surface, onNames) {
  /** @param {WheelEvent} event */
  const turn = (event) => {
    const at = surface.locate(event);
    if (at.x < GUTTER && !onNames) return;
    event.preventDefault();
    hideTip();
    const { plot } = axisOf(surface.width, pane.interval);
    // A pinch arrives as a wheel with Ctrl, in much smaller steps.
    const pinch = event.ctrlKey && Math.abs(event.deltaY) < 30 ? 4 : 1;
    const factor = 2 ** ((wheelPixels(event, event.deltaY) * pinch) / 200);
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      pane.pan(wheelPixels(event, event.deltaX || event.deltaY) / plot);
    else if (at.x < GUTTER) onNames?.(at, factor);
    else pane.zoom(factor, clamp((at.x - GUTTER) / plot, 0, 1));
  };
  surface.element.addEventListener('wheel', turn, { passive: false });
}

/** @param {Pane} pane @param {Surface} surface */
export function navigable(pane, surface) {
  onWheel(pane, surface);
  onDrag(surface, (from, event) => dragTime(pane, surface, from, event));
}

/** Far into a long run, ticks count from a round time that stands to their left. @param {Pane} pane */
export function ruler(pane) {
  const surface = new Surface('ruler', 'Time axis', (pen, width, height) => {
    const [from, to] = pane.interval;
    const axis = axisOf(width, pane.interval);
    const step = Math.max(1, roundStep(((to - from) * 84) / axis.plot));
    const round = 10 ** Math.ceil(Math.log10(to - from));
    const origin = from > 100 * round ? Math.floor(from / round) * round : 0;
    if (origin) write(pen, moment(origin, round), GUTTER - 6, 10, { align: 'right' });
    block(pen, 'line', GUTTER, height - 1, axis.plot, 1);
    for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) {
      const x = Math.round(axis.x(tick));
      const text = (origin ? '+' : '') + moment(tick - origin, step, to - origin);
      block(pen, 'line', x, 4, 1, height - 4);
      if (x + 4 + pen.measureText(text).width < width) write(pen, text, x + 4, 10);
    }
  });
  onWheel(pane, surface);
  onDrag(surface, (from) => markInterval(pane, surface, from));
  pane.follow(() => surface.redraw());
  return surface.element;
}
