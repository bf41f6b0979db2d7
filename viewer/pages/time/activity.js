// How many threads do what over time: under the timeline, and for the whole run above it.
import { Feed } from '../api.js';
import { block, Surface, write } from '../canvas.js';
import { explainOnHover, sum } from '../dom.js';
import { count, moment, number } from '../format.js';
import { ACTIVITIES, colour, FILTERED, swatched } from '../palette.js';
import { axisOf, clipped, columnAt, GUTTER, markInterval, navigable, onDrag } from './axis.js';
import { bitmapOf } from './bitmap.js';

/** @import { Pane } from '../pane.js' */
/** @import { Picture } from '../types.js' */

/** @param {Picture} picture */
const threadsIn = (picture) => sum(picture.rows.map((row) => row.threads));

/**
 * @param {CanvasRenderingContext2D} pen @param {Picture} picture
 * @param {import('./axis.js').Axis} axis @param {number} top @param {number} height
 */
function drawStack(pen, picture, axis, top, height) {
  const all = 100 * threadsIn(picture);
  const shares = picture.activity.map(
    (counts) => counts && new Float32Array(counts.map((each) => each / all)),
  );
  const left = axis.x(picture.from);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(
    bitmapOf(shares, picture.columns, 1, height),
    left,
    top,
    axis.x(picture.to) - left,
    height,
  );
}

/** @param {Pane} pane */
export function activityChart(pane) {
  const noun = pane.info.threads > pane.info.ranks ? 'threads' : 'ranks';
  const surface = new Surface('activity', `How many ${noun} do what`, (pen, width, height) => {
    const { picture } = pane;
    if (!picture) return;
    const axis = axisOf(width, pane.interval);
    block(pen, 'shade', GUTTER, 6, axis.plot, height - 8);
    clipped(pen, axis, () => drawStack(pen, picture, axis, 6, height - 8));
    write(pen, count(threadsIn(picture)), GUTTER - 6, 11, { align: 'right' });
    write(pen, 'How many', GUTTER - 6, height / 2 + 2, { align: 'right', ink: colour('ink') });
    write(pen, '0', GUTTER - 6, height - 7, { align: 'right' });
  });
  explainOnHover(surface.element, (event) => {
    const { picture } = pane;
    const { x } = surface.locate(event);
    if (!picture || x < GUTTER) return [];
    const time = axisOf(surface.width, pane.interval).time(x);
    const column = columnAt(picture, picture.columns, time);
    const lines = picture.activity.map((values, activity) =>
      values?.[column] && activity !== FILTERED
        ? swatched(
            activity,
            `${ACTIVITIES[activity].name}: ${number(values[column] / 100)} ${noun}`,
          )
        : undefined,
    );
    return [`At ${moment(time, pane.span / 1000)}`, ...lines];
  });
  navigable(pane, surface);
  pane.follow(() => surface.redraw());
  return surface;
}

/** The whole run, with the interval marked in it. @param {Pane} pane */
export function overviewStrip(pane) {
  const { whole } = pane.info;
  /** @type {Feed<Picture>} */
  const feed = new Feed('timeline', () => surface.redraw(), 100);
  const ask = () => {
    const columns = Math.round(axisOf(surface.width, whole).plot / 2);
    const question = { trace: pane.view.trace, from: whole[0], to: whole[1], columns, strip: 1 };
    feed.ask(pane.closed || !surface.width ? undefined : question);
  };
  /** @param {CanvasRenderingContext2D} pen @param {number} width @param {number} height */
  const draw = (pen, width, height) => {
    const axis = axisOf(width, whole);
    write(pen, 'Whole trace', GUTTER - 6, height / 2, { align: 'right' });
    if (feed.answer) drawStack(pen, feed.answer, axis, 2, height - 4);
    const [left, right] = pane.interval.map((time) => Math.min(axis.x(time), axis.right));
    pen.globalAlpha = 0.62;
    block(pen, 'paper', GUTTER, 0, Math.max(0, left - GUTTER), height);
    block(pen, 'paper', right, 0, axis.right - right, height);
    pen.globalAlpha = 1;
    pen.strokeStyle = colour('ink');
    pen.lineWidth = 1.5;
    pen.strokeRect(left, 1, Math.max(right - left, 1), height - 2);
  };
  const surface = new Surface('overview', 'The whole trace', draw, ask);
  surface.element.title = 'Drag the frame to move it, or drag beside it to choose an interval';
  /** @param {number} time */
  const centreOn = (time) => pane.zoomTo(time - pane.span / 2, time + pane.span / 2);
  onDrag(
    surface,
    (from) => {
      const axis = axisOf(surface.width, whole);
      const [left, right] = pane.interval.map(axis.x);
      if (from.x < left - 3 || from.x > right + 3 || right - left > axis.plot / 2)
        return markInterval(pane, surface, from, whole);
      return { move: (to) => centreOn(axis.time((left + right) / 2 + to.x - from.x)) };
    },
    (at) => centreOn(axisOf(surface.width, whole).time(at.x)),
  );
  pane.follow(() => {
    ask();
    surface.redraw();
  });
  return surface.element;
}
