// The charts along the time axis, their legend, and the bar that resizes them.
import { clamp, fill, make } from '../dom.js';
import { swatched } from '../palette.js';
import { activityChart, overviewStrip } from './activity.js';
import { ruler } from './axis.js';
import { counterCharts } from './counters.js';
import { Timeline } from './timeline.js';

const ROOM_FOR_A_ROW = 56;

/** @param {HTMLElement} resized */
function splitter(resized) {
  const bar = make('div', { className: 'splitter', role: 'separator', title: 'Drag to resize' });
  bar.onpointerdown = (down) => {
    const height = resized.clientHeight;
    bar.setPointerCapture(down.pointerId);
    bar.onpointermove = ({ clientY }) =>
      (resized.style.flexBasis = `${clamp(height + clientY - down.clientY, 40, innerHeight)}px`);
    bar.onlostpointercapture = () => (bar.onpointermove = null);
  };
  return bar;
}

/** @param {import('../pane.js').Pane} pane @param {number} rows to make room for */
export function timeCharts(pane, rows) {
  const keys = make('span', 'keys');
  const note = make('span', 'note');
  const unrecorded = pane.info.filtered
    ? 'Calls that the job filtered out look like application time'
    : '';
  const timeline = new Timeline(pane, (text) => {
    note.textContent = note.title = [text, unrecorded].filter(Boolean).join(' · ');
  }).surface.element;
  timeline.style.flexBasis = `min(${rows * ROOM_FOR_A_ROW + 2}px, ${pane.info.counters ? 32 : 38}vh)`;
  pane.follow(() => {
    const present = pane.picture?.activity ?? [];
    fill(keys, ...present.map((values, activity) => values?.some(Boolean) && swatched(activity)));
  });
  return [
    overviewStrip(pane),
    ruler(pane),
    timeline,
    activityChart(pane).element,
    counterCharts(pane),
    make('div', 'legend', keys, note),
    splitter(timeline),
  ];
}
