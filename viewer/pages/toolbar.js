// The controls above a pane's charts.
import { button, chooser, fill, make } from './dom.js';
import { duration, moment, parseTime } from './format.js';
import { NO_FILTER } from './view.js';

/** @import { Pane } from './pane.js' */

/** @param {string} label @param {HTMLElement} control */
const labelled = (label, control) => make('label', '', make('span', '', label), control);

/** @param {Pane} pane @param {keyof NO_FILTER} key @param {string} label @param {string} placeholder @param {string} title */
function filterField(pane, key, label, placeholder, title) {
  const input = make('input', { className: key, placeholder, title, spellcheck: false });
  input.onchange = () =>
    pane.set({ [key]: input.value.trim(), ...(key === 'ranks' && { first: 0, count: 0 }) });
  let shown = '';
  pane.follow(() => {
    if (shown !== pane.view[key]) input.value = shown = pane.view[key];
    input.classList.toggle('set', shown !== '');
  });
  return labelled(label, input);
}

/** @param {Pane} pane */
export function filterBar(pane) {
  const { info } = pane;
  const threaded = info.threads > info.ranks;
  const groupings = [
    ['thread', threaded ? 'Threads' : 'Ranks'],
    ...(threaded ? [['rank', 'Ranks']] : []),
    ['node', 'Nodes'],
  ];
  const by = chooser(groupings, '', (value) => pane.set({ by: value, first: 0, count: 0 }), 'Rows');
  const comms = [['', 'all'], ...info.comms.map(([id, name]) => [String(id), name])];
  const comm = chooser(comms, '', (value) => pane.set({ comm: value }), 'Communicator');
  const clear = button(
    'Clear',
    () => pane.set({ ...NO_FILTER, first: 0, count: 0 }),
    'Clear the filter',
  );
  const problem = make('div', { className: 'problem', role: 'alert' });
  pane.follow(() => {
    const { view } = pane;
    by.value = groupings.some(([key]) => key === view.by) ? view.by : 'thread';
    comm.value = view.comm;
    comm.classList.toggle('set', view.comm !== '');
    clear.hidden = !(view.ranks || view.functions || view.comm || view.tag || view.size);
    fill(problem, [...pane.errors.values()].find(Boolean));
  });
  return make(
    'div',
    'filters',
    labelled('Rows', by),
    filterField(pane, 'ranks', 'Ranks', 'all', 'Such as 0-3,8, or 0-:16 for every sixteenth'),
    filterField(
      pane,
      'functions',
      'Functions',
      'all',
      'Such as MPI_*send*,Allreduce; collective; or -MPI_Test',
    ),
    labelled('Communicator', comm),
    filterField(pane, 'tag', 'Tag', 'any', 'Such as 7 or 100-199'),
    filterField(pane, 'size', 'Size', 'any', 'Such as 8, 1k-64k or 1M-'),
    clear,
    problem,
  );
}

/** @param {Pane} pane @param {0 | 1} end */
function timeField(pane, end) {
  const input = make('input', { className: 'time', ariaLabel: end ? 'To' : 'From' });
  const show = () => {
    input.value = moment(pane.interval[end], pane.span / 1000, Math.abs(pane.interval[1]));
    input.style.width = `${Math.max(9, input.value.length + 2)}ch`;
  };
  input.onchange = () => {
    const time = parseTime(input.value);
    const [from, to] = pane.interval;
    if (Number.isNaN(time)) show();
    else if (end) pane.zoomTo(time > from ? from : time - pane.span, time);
    else pane.zoomTo(time, time < to ? to : time + pane.span);
  };
  let shown = '';
  pane.follow(() => {
    if (shown !== pane.interval.join()) show();
    shown = pane.interval.join();
  });
  return input;
}

/** @param {Pane} pane @param {'messages' | 'collectives' | 'path' | 'counters'} key @param {string} label */
function layerToggle(pane, key, label) {
  const box = make('input', {
    type: 'checkbox',
    onchange: () => pane.set({ [key]: +box.checked }),
  });
  const toggle = make('label', 'toggle', box, label);
  pane.follow(() => {
    box.checked = key === 'counters' ? pane.showsCounters : pane.view[key] > 0;
    box.disabled = key === 'path' && !pane.report?.hasPath;
    toggle.title = !box.disabled
      ? ''
      : pane.report
        ? 'This trace has none'
        : 'Still being worked out';
  });
  return toggle;
}

/** @param {Pane} pane */
export function intervalBar(pane) {
  const length = make('span', 'length');
  pane.follow(() => fill(length, duration(pane.span)));
  return make(
    'div',
    'interval',
    make(
      'span',
      'buttons',
      button('−', () => pane.zoom(2), 'Zoom out (−)'),
      button('+', () => pane.zoom(0.5), 'Zoom in (+)'),
      button('Whole run', () => pane.showAll(), 'The whole run and all rows (0)'),
    ),
    make('span', 'range', timeField(pane, 0), 'to', timeField(pane, 1), length),
    make(
      'span',
      'layers',
      layerToggle(pane, 'messages', 'Messages'),
      layerToggle(pane, 'collectives', 'Collectives'),
      layerToggle(pane, 'path', 'Critical path'),
      layerToggle(pane, 'counters', 'Counters'),
    ),
  );
}
