// Load balance: a bar for each row, with the application at the bottom, where differences show.
import { block, labelStride, Surface, write } from '../canvas.js';
import { explainOnHover, fill, make, sum } from '../dom.js';
import { counted, duration, moment, roundStep, rowName, share, unitName } from '../format.js';
import { ACTIVITIES, colour, swatched } from '../palette.js';
import { GUTTER } from '../time/axis.js';

/** @import { Profile } from '../types.js' */

const [TOP, BOTTOM, WIDEST_BAR] = [8, 24, 90];

/** @param {import('../pane.js').Pane} pane @returns {import('./tabs.js').Tab<Profile>} */
export function loadBalance(pane) {
  /** @type {Profile['rows']} */
  let rows = [];
  /** By row and activity, for one unit. @type {number[][]} */
  let times = [];
  /** The most that one of a row's units spent on the lowest activity. @type {number[]} */
  let peaks = [];
  let mean = 0;
  const pitch = () => Math.min(WIDEST_BAR, (surface.width - GUTTER - 12) / rows.length);

  const surface = new Surface('fills', 'Load balance', (pen, _, height) => {
    const most = Math.max(1, ...times.map(sum), ...peaks);
    const floor = height - BOTTOM;
    const scale = (floor - TOP) / most;
    const width = pitch();
    const step = roundStep(Math.max(1, 28 / scale));
    for (let tick = 0; tick <= most * 1.001; tick += step) {
      block(pen, 'line', GUTTER, Math.round(floor - tick * scale), width * rows.length, 1);
      write(pen, moment(tick, step, most), GUTTER - 6, floor - tick * scale, { align: 'right' });
    }
    const gap = width >= 30 ? 8 : width >= 5 ? 1 : 0;
    const stride = labelStride(
      width,
      14 + Math.min(100, Math.max(...rows.map((row) => pen.measureText(row.labels[0]).width))),
    );
    times.forEach((parts, index) => {
      const left = Math.round(GUTTER + index * width);
      const wide = Math.round(GUTTER + (index + 1) * width) - left - gap;
      let below = 0;
      parts.forEach((ns, activity) => {
        const [top, bottom] = [below + ns, below].map((level) => Math.round(floor - level * scale));
        block(pen, activity, left + gap / 2 - (gap % 2) / 2, top, wide, bottom - top);
        below += ns;
      });
      if (peaks[index])
        block(pen, 'arrow', left + gap / 2, floor - peaks[index] * scale - 1.5, wide, 3);
      if (index % stride === 0)
        write(pen, rows[index].labels[0], left + width / 2, floor + 12, {
          align: 'center',
          room: width * stride - 4,
        });
    });
    write(pen, pane.view.by === 'node' ? 'Node' : 'Rank', GUTTER - 24, floor + 14, {
      align: 'right',
      ink: colour('ink'),
    });
    pen.strokeStyle = colour('arrow');
    pen.setLineDash([5, 4]);
    pen.moveTo(GUTTER, floor - mean * scale);
    pen.lineTo(GUTTER + width * rows.length, floor - mean * scale);
    if (mean) pen.stroke();
  });
  /** @param {MouseEvent} event */
  const indexAt = (event) => Math.floor((surface.locate(event).x - GUTTER) / pitch());
  surface.element.onclick = (event) => {
    const row = rows[indexAt(event)];
    if (row) pane.showOnly([row]);
  };
  explainOnHover(surface.element, (event) => {
    const index = indexAt(event);
    if (!rows[index]) return [];
    const { units } = rows[index];
    return [
      rowName(rows[index], pane.view.by) + (units > 1 ? `, mean of ${units}` : ''),
      ...times[index].map(
        (ns, activity) =>
          ns > 0 && swatched(activity, `${ACTIVITIES[activity].name} ${duration(ns)}`),
      ),
      make('i', '', 'Click to show only these'),
    ];
  });

  const caption = make('p', 'caption');
  /** @param {Profile} profile */
  function show(profile) {
    rows = profile.rows;
    times = profile.balance.map((parts, row) => parts.map((ns) => ns / rows[row].units));
    const [lowest] = profile.functions.toSorted((a, b) => a.activity - b.activity);
    mean = lowest && profile.done === 1 ? lowest.ns / profile.units : 0;
    peaks =
      lowest && profile.unitsPerRow > 1 ? profile.peaks.map((most) => most[lowest.activity]) : [];
    const where = unitName(lowest?.mostOn ?? '', pane.view.by);
    fill(
      caption,
      mean > 0 && swatched(lowest.activity),
      mean > 0 &&
        `: mean ${duration(mean)} (dashed), most ${duration(lowest.most)} on ${where}. Balance ${share(mean / lowest.most)}. `,
      profile.unitsPerRow > 1 &&
        `Each bar is the mean of ${counted(profile.unitsPerRow, pane.unit)}; black marks their most.`,
    );
    surface.redraw();
  }
  return { element: make('div', 'column', caption, surface.element), show };
}
