// The profiles below the timeline. Only the one in sight is asked for.
import { Feed } from '../api.js';
import { button, fill, make } from '../dom.js';
import { colour } from '../palette.js';
import { loadBalance } from './balance.js';
import { callers, callTree, flatProfile } from './functions.js';
import { reportTab } from './report.js';
import { collectiveProfile, messageMatrix } from './traffic.js';

/**
 * @template Answer
 * @typedef {{element: HTMLElement, show: (answer: Answer) => void, control?: (answer: Answer) => import('../dom.js').Child}} Tab
 */

const SETTLED_MS = 120;

/** @param {import('../pane.js').Pane} pane */
export function tabs(pane) {
  /** @param {string} name @returns {Feed<any>} */
  const feedOf = (name) => new Feed(name, update, SETTLED_MS);
  const traffic = feedOf('traffic');
  const profile = feedOf('profile');
  /** @type {{key: string, title: string, feed?: Feed<any>, tab: Tab<any>, asks?: () => object}[]} */
  const all = [
    {
      key: 'functions',
      title: 'Functions',
      feed: profile,
      tab: flatProfile(pane),
      asks: () => ({ names: pane.view.names }),
    },
    {
      key: 'balance',
      title: 'Load balance',
      feed: feedOf('profile'),
      tab: loadBalance(pane),
      asks: () => ({ names: 'group', rows: 256 }),
    },
    {
      key: 'tree',
      title: 'Call tree',
      feed: profile,
      tab: callTree(pane),
      asks: () => ({ names: pane.view.names }),
    },
    {
      key: 'callers',
      title: 'Callers',
      feed: profile,
      tab: callers(pane),
      asks: () => ({ names: pane.view.names }),
    },
    {
      key: 'messages',
      title: 'Messages',
      feed: traffic,
      tab: messageMatrix(pane),
      asks: () => ({ rows: 64 }),
    },
    {
      key: 'collectives',
      title: 'Collectives',
      feed: traffic,
      tab: collectiveProfile(pane),
      asks: () => ({ rows: 64 }),
    },
    {
      key: 'report',
      title: 'Report',
      tab: { element: reportTab(pane, () => current().key === 'report'), show() {} },
    },
  ].filter(({ feed }) => !feed || pane.info.events);
  const current = () => all.find(({ key }) => key === pane.view.tab) ?? all[0];

  const buttons = all.map(({ key, title }) => {
    const choose = () => {
      // The report needs the room.
      const tall = key === 'report' ? 1 : current().key === 'report' ? 0 : pane.view.tall;
      for (const each of [pane, pane.linked]) each?.set({ tab: key, tall });
    };
    return Object.assign(button(title, choose), { role: 'tab' });
  });
  const status = make('span', { className: 'note', role: 'status' });
  const control = make('span', 'control');
  const narrow = button(
    '',
    () => pane.showOnly(pane.picture?.rows ?? []),
    'This counts ranks that the timeline is not showing',
    'link narrow',
  );
  const enlarge = button('', () => pane.set({ tall: +!pane.view.tall }), '', 'plain enlarge');
  enlarge.hidden = !pane.info.events;
  const panel = make('div', { className: 'panel', role: 'tabpanel' });
  if (!pane.info.events)
    status.append('This trace has totals but no events, so there is no timeline.');

  /** @type {unknown[]} */
  let shown = [];
  function update() {
    const chosen = current();
    const { feed, tab, asks } = chosen;
    for (const other of all) if (other.feed !== feed || pane.closed) other.feed?.ask(undefined);
    if (!pane.closed) feed?.ask({ ...pane.question, ...asks?.() });
    buttons.forEach((each, index) => (each.ariaSelected = String(all[index] === chosen)));
    if (panel.firstChild !== tab.element) fill(panel, tab.element);
    const done = feed?.done ?? 1;
    panel.classList.toggle('stale', Boolean(feed && (!feed.answers || feed.error)));
    panel.style.setProperty('--done', String(done));
    if (pane.info.events)
      fill(status, done > 0 && done < 1 && `Partial: ${Math.floor(100 * done)}% read`);
    fill(narrow, pane.view.count > 0 && 'Count only the rows above');
    fill(enlarge, pane.view.tall ? '▾' : '▴');
    enlarge.title = enlarge.ariaLabel = pane.view.tall ? 'Show the timeline' : 'Enlarge';

    const { callee, matrix, operations } = pane.view;
    const state = [chosen, feed?.answer, callee, matrix, operations, colour('paper')];
    if (state.every((value, index) => value === shown[index])) return;
    // Replacing a list while the user has it open would close it.
    if (chosen !== shown[0] || !control.contains(document.activeElement))
      fill(control, feed?.answer && tab.control?.(feed.answer));
    shown = state;
    if (feed?.answer) tab.show(feed.answer);
  }
  pane.follow(update);
  const bar = make(
    'div',
    'tab-bar',
    make('span', { role: 'tablist' }, ...buttons),
    status,
    narrow,
    control,
    enlarge,
  );
  return make('div', 'tabs', bar, panel);
}
