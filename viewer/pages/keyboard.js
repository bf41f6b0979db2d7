import { button, make } from './dom.js';

/** @import { Pane } from './pane.js' */

/** @param {Pane} pane @param {number} step */
async function stepCall(pane, step) {
  const stream = pane.picture?.rows[0].stream ?? 0;
  const { span } = pane;
  const [from, to] = pane.interval;
  const middle = { stream, time: Math.round(from + span / 2), slack: span };
  const call = await pane.pick(pane.call ? { id: pane.call.id, step } : middle);
  if (call && (call.end < from || call.begin > to))
    pane.zoomTo(call.begin - span / 2, call.begin + span / 2);
}

/** @param {Pane} pane @param {number} direction */
function scrollRows(pane, direction) {
  const [first, count] = pane.rows;
  pane.showRows(first + direction * Math.ceil(count / 4), count);
}

/** @type {[string[], string, (pane: Pane) => void][]} */
const KEYS = [
  [['+', 'w', '='], 'Zoom in', (pane) => pane.zoom(1 / 1.5)],
  [['-', 's'], 'Zoom out', (pane) => pane.zoom(1.5)],
  [['ArrowLeft', 'a'], 'Earlier', (pane) => pane.pan(-0.2)],
  [['ArrowRight', 'd'], 'Later', (pane) => pane.pan(0.2)],
  [[']'], 'Fewer, taller rows', (pane) => pane.zoomRows(0.5)],
  [['['], 'More rows', (pane) => pane.zoomRows(2)],
  [['ArrowUp'], 'Rows above', (pane) => scrollRows(pane, -1)],
  [['ArrowDown'], 'Rows below', (pane) => scrollRows(pane, 1)],
  [['0', 'Home'], 'The whole run and all rows', (pane) => pane.showAll()],
  [['n'], 'Select the next call', (pane) => stepCall(pane, 1)],
  [['p'], 'Select the call before', (pane) => stepCall(pane, -1)],
  [['f'], 'Zoom to the selected call', (pane) => pane.call && pane.reveal(pane.call)],
  [['Escape'], 'Select nothing', (pane) => pane.select({})],
  [['?'], 'This help', showHelp],
];

const GESTURES = [
  ['Wheel', 'Zoom in time, around the pointer'],
  ['Drag, or Shift + wheel', 'Move'],
  ['Shift + drag, or drag on the ruler', 'Zoom to an interval'],
  ['Wheel or drag on the row names', 'Zoom to rows'],
  ['Click', 'Select a call or message, or open a row of many ranks'],
  ['Double click', 'Zoom to a call'],
  ["The browser's Back", 'The view before'],
];

/** @type {Record<string, string>} */
const KEY_NAMES = { ArrowLeft: '←', ArrowRight: '→', ArrowUp: '↑', ArrowDown: '↓', Escape: 'Esc' };

export function showHelp() {
  const keys = KEYS.flatMap(([names, meaning]) => [
    make('dt', '', ...names.slice(0, 2).map((name) => make('kbd', '', KEY_NAMES[name] ?? name))),
    make('dd', '', meaning),
  ]);
  const gestures = GESTURES.flatMap(([name, meaning]) => [
    make('dt', '', name),
    make('dd', '', meaning),
  ]);
  const dialog = make(
    'dialog',
    { onclose: () => dialog.remove() },
    make('section', '', make('h2', '', 'Mouse'), make('dl', '', ...gestures)),
    make('section', '', make('h2', '', 'Keyboard'), make('dl', '', ...keys)),
    button('Close', () => dialog.close()),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {() => Pane | undefined} activePane */
export function listenToKeys(activePane) {
  document.addEventListener('keydown', (event) => {
    const pane = activePane();
    const typing = 'input:not([type=checkbox]), select, dialog, pre';
    const altGraph = event.getModifierState('AltGraph'); // some keyboards need it for [ and ]
    if (!pane || event.metaKey || ((event.ctrlKey || event.altKey) && !altGraph)) return;
    if (event.target instanceof Element && event.target.closest(typing)) return;
    const action = KEYS.find(([names]) => names.includes(event.key))?.[2];
    if (!action) return;
    event.preventDefault();
    action(pane);
  });
}
