// Each counter's mean over the timeline's threads, in a band from the least to the greatest value.
import { Feed } from '../api.js';
import { block, Surface, write } from '../canvas.js';
import { clamp, explainOnHover, make } from '../dom.js';
import { moment, number } from '../format.js';
import { colour } from '../palette.js';
import { axisOf, clipped, columnAt, GUTTER, navigable } from './axis.js';

/** @import { Counters } from '../types.js' */

const LANE = 56;
const PREFIXES = ['', ' k', ' M', ' G', ' T', ' P'];

/** @param {Counters['counters'][0]} counter */
const isZero = ({ values }) => !values.some((value) => value?.some(Boolean));

/** With enough digits to tell the ends of the range apart. @param {number} value @param {number} range */
function tickLabel(value, range) {
  const size = Math.abs(value);
  const digits = clamp(Math.ceil(Math.log10(size / (range || size) || 1)) + 1, 3, 7);
  const power = clamp(Math.floor(Math.log10(size) / 3), 0, PREFIXES.length - 1);
  const scaled = Number((value / 1000 ** power).toPrecision(digits));
  return (size && size < 1e-3 ? scaled.toExponential() : scaled) + PREFIXES[power];
}

/**
 * @param {CanvasRenderingContext2D} pen @param {import('./axis.js').Axis} axis
 * @param {Counters} answer @param {number} index
 */
function drawCounter(pen, axis, answer, index) {
  const { name, values } = answer.counters[index];
  const known = values.filter((value) => value !== null);
  const least = Math.min(...known.map((value) => value[0]));
  const most = Math.max(...known.map((value) => value[2]));
  const top = index * LANE + 18;
  const height = LANE - 24;
  /** @param {number} value */
  const y = (value) => top + height * (most > least ? (most - value) / (most - least) : 0.5);
  const left = axis.x(answer.from);
  const pitch = (axis.x(answer.to) - left) / values.length;
  block(pen, 'line', GUTTER, top + height + 4, axis.plot, 1);
  clipped(pen, axis, () => {
    const band = new Path2D();
    pen.beginPath();
    values.forEach((value, column) => {
      if (!value) return;
      const x = left + column * pitch;
      band.rect(x, y(value[2]), pitch, y(value[0]) - y(value[2]));
      pen[values[column - 1] ? 'lineTo' : 'moveTo'](x, y(value[1]));
      pen.lineTo(x + pitch, y(value[1]));
    });
    pen.fillStyle = pen.strokeStyle = colour('accent');
    pen.lineWidth = 1.5;
    pen.stroke();
    pen.globalAlpha = 0.2;
    pen.fill(band);
  });
  write(pen, name, GUTTER, top - 9, { room: axis.plot, ink: colour('ink') });
  for (const value of known.length ? new Set([least, most]) : [])
    write(pen, tickLabel(value, most - least), GUTTER - 6, y(value), { align: 'right' });
}

/** @param {import('../pane.js').Pane} pane */
export function counterCharts(pane) {
  /** @type {Feed<Counters>} */
  const feed = new Feed(
    'counters',
    () => {
      feed.answer?.counters.sort((a, b) => +isZero(a) - +isZero(b) || a.name.localeCompare(b.name));
      surface.element.style.height = `${Math.max(1, feed.answer?.counters.length ?? 0) * LANE}px`;
      surface.redraw();
    },
    60,
  );
  const ask = () => {
    const { trace, from, to, by, ranks } = pane.question;
    const { first, count } = pane.view;
    const columns = Math.round(axisOf(surface.width, pane.interval).plot / 2);
    const question = { trace, from, to, by, ranks, first, count: count || undefined, columns };
    feed.ask(pane.closed || !surface.width ? undefined : question);
  };
  /** @param {CanvasRenderingContext2D} pen @param {number} width */
  const draw = (pen, width) => {
    const { answer } = feed;
    const axis = axisOf(width, pane.interval);
    answer?.counters.forEach((_, index) => drawCounter(pen, axis, answer, index));
    const note =
      feed.done < 1 && feed.answers
        ? `Reading counters: ${Math.floor(100 * feed.done)}%`
        : answer?.more
          ? `Only the first ${answer.counters.length} counters are shown`
          : answer?.counters.length === 0
            ? 'There are no counters for these rows and times'
            : '';
    write(pen, note, axis.right, 12, { align: 'right' });
  };
  const surface = new Surface('counter-lanes', 'Counters', draw, ask);
  explainOnHover(surface.element, (event) => {
    const { x, y } = surface.locate(event);
    const counter = feed.answer?.counters[Math.floor(y / LANE)];
    if (!feed.answer || !counter) return [];
    const time = axisOf(surface.width, pane.interval).time(x);
    const value = x >= GUTTER && counter.values[columnAt(feed.answer, counter.values.length, time)];
    if (!value) return [counter.name];
    const [least, mean, most] = value.map(number);
    return [
      counter.name,
      least === most ? mean : `mean ${mean}, from ${least} to ${most}`,
      `at ${moment(time, pane.span / 1000)}`,
    ];
  });
  navigable(pane, surface);
  const element = make('div', 'counters', surface.element);
  pane.follow(() => {
    element.hidden = !pane.showsCounters;
    ask();
    surface.redraw();
  });
  return element;
}
