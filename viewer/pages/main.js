// Keeps the page and its URL in step: a list of traces, or one or two panes and a sidebar.
import { address, get, messageOf } from './api.js';
import { button, chooser, fill, hideTip, make } from './dom.js';
import { counted, duration } from './format.js';
import { listenToKeys, showHelp } from './keyboard.js';
import { listingPage } from './listing.js';
import { darkScheme } from './palette.js';
import { Pane } from './pane.js';
import { sidebar } from './side/sidebar.js';
import { tabs } from './tables/tabs.js';
import { timeCharts } from './time/charts.js';
import { filterBar, intervalBar } from './toolbar.js';
import { DEFAULT_VIEW, NO_SELECTION, readHash, writeHash } from './view.js';

/** @import { View } from './view.js' */

const GESTURE_END_MS = 250;

/** @type {Pane[]} */
let panes = [];
/** @type {Pane | undefined} */
let active;
let linked = false;
let saving = 0;
let latestLoad = 0;
/** @type {Promise<import('./types.js').Listing>} */
let listing = get(address('traces'));

const actions = make('nav');
const main = make('main');
const home = make(
  'a',
  { href: '#all', title: 'All traces' },
  make('img', { src: 'icon.svg', alt: '' }),
  'traceanalyzer',
);
document.body.append(make('header', '', home, actions), main);

const currentHash = () =>
  writeHash(
    panes.map((pane) => pane.view),
    linked,
  );

/** One entry in the history for each gesture. */
function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(() => {
    const known = readHash(location.hash);
    if (panes.length && currentHash() !== writeHash(known.views, known.linked))
      history.pushState(null, '', currentHash());
  }, GESTURE_END_MS);
}

/** @param {View[]} views */
function go(views) {
  location.hash = writeHash(views, linked);
}

/** @param {Pane} pane @param {string[]} names of all traces */
function paneTitle(pane, names) {
  const { info, view } = pane;
  const facts = [
    info.job && `job ${info.job}`,
    `${counted(info.ranks, 'rank')} on ${counted(info.nodes, 'node')}`,
    duration(info.run[1] - info.run[0]),
    counted(info.events, 'event'),
    info.command,
  ]
    .filter(Boolean)
    .join(' · ');
  /** @param {string} trace */
  const replace = (trace) =>
    go(
      panes.map((other) =>
        other === pane ? { ...DEFAULT_VIEW, trace, tab: view.tab } : other.view,
      ),
    );
  const others = () => panes.filter((other) => other !== pane).map((other) => other.view);
  return make(
    'div',
    'title',
    panes.length > 1 && make('b', 'letter', 'AB'[pane.index]),
    names.length > 1
      ? chooser(
          names.map((name) => [name, name]),
          view.trace,
          replace,
          'Trace',
        )
      : make(
          'h1',
          { title: view.trace },
          view.trace
            .split('/')
            .slice(view.trace.endsWith('.otf2') ? -2 : -1)
            .join('/'),
        ),
    make('span', { className: 'facts', title: facts }, facts),
    panes.length > 1 && button('×', () => go(others()), 'Close this side', 'plain'),
  );
}

function linkPanes() {
  panes.forEach((pane, index) => (pane.linked = linked ? panes[1 - index] : undefined));
}

function showActions() {
  const link = make('input', { type: 'checkbox', checked: linked });
  link.onchange = () => {
    linked = link.checked;
    linkPanes();
    panes[0].matchScale();
    saveSoon();
  };
  const compare = () => go([panes[0].view, { ...panes[0].view, ...NO_SELECTION }]);
  fill(
    actions,
    panes.length === 1 &&
      button('Compare', compare, 'Put another interval or trace beside this one'),
    panes.length === 2 && make('label', 'toggle', link, 'Same time scale, move together'),
    panes.length > 0 && button('Help', showHelp, 'Mouse and keyboard (?)'),
  );
}

/** @param {string[]} names */
function showPanes(names) {
  const sides = panes.map(sidebar);
  const sections = panes.map((pane) => {
    const title = paneTitle(pane, names);
    if (panes.length === 1) home.after(title);
    const section = make('section', 'pane', panes.length > 1 && title);
    if (pane.info.events)
      section.append(
        filterBar(pane),
        intervalBar(pane),
        ...timeCharts(pane, Math.max(...panes.map(({ info }) => info.threads))),
      );
    section.append(tabs(pane));
    for (const type of ['pointerdown', 'wheel', 'focusin'])
      section.addEventListener(type, () => activate(pane), { capture: true, passive: true });
    pane.follow(saveSoon);
    pane.follow(() => section.classList.toggle('tall', pane.view.tall > 0));
    return section;
  });
  /** @param {Pane} chosen */
  function activate(chosen) {
    active = chosen;
    panes.forEach((pane, index) => {
      sides[index].hidden = pane !== chosen;
      sections[index].classList.toggle('active', pane === chosen);
    });
  }
  main.className = panes.length > 1 ? 'two' : '';
  fill(main, ...sections, ...sides);
  activate(panes[0]);
  document.title = `${panes.map((pane) => pane.view.trace).join(' and ')} – traceanalyzer`;
}

function closePanes() {
  for (const pane of panes) pane.close();
  panes = [];
  active = undefined;
  document.querySelector('header .title')?.remove();
  document.title = 'traceanalyzer';
  hideTip();
}

async function load() {
  const turn = ++latestLoad;
  clearTimeout(saving);
  const wanted = readHash(location.hash);
  const { given, traces } = await listing;
  if (!location.hash && given && traces.length <= 2) {
    wanted.views = traces.map(({ name }) => ({ ...DEFAULT_VIEW, trace: name }));
    history.replaceState(null, '', writeHash(wanted.views, false));
  }
  const { views } = wanted;
  linked = wanted.linked;
  if (!views.length) {
    closePanes();
    listing = get(address('traces', { search: 1 }));
    const page = listingPage(await listing);
    if (turn === latestLoad) fill(main, page);
  } else if (
    views.length !== panes.length ||
    panes.some((pane, i) => pane.view.trace !== views[i].trace)
  ) {
    closePanes();
    fill(main, make('p', 'empty', 'Opening…'));
    const infos = await Promise.all(views.map(({ trace }) => get(address('trace', { trace }))));
    if (turn !== latestLoad) return;
    panes = views.map((view, index) => new Pane(index, view, infos[index]));
    showPanes(traces.map(({ name }) => name));
  }
  linkPanes();
  panes.forEach((pane, index) => pane.set(views[index]));
  showActions();
}

function loadOrExplain() {
  load().catch((error) => {
    closePanes();
    showActions();
    const back = make('a', { href: '#all' }, 'Show all traces');
    fill(
      main,
      make('p', { className: 'empty', role: 'alert' }, messageOf(error), make('br'), back),
    );
  });
}

addEventListener('hashchange', loadOrExplain);
darkScheme.addEventListener('change', () => panes.forEach((pane) => pane.set({})));
listenToKeys(() => active);
loadOrExplain();
