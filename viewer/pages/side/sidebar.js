// Findings, whatever part of the report made them, and above them what is selected.
import { button, fill, make } from '../dom.js';
import { duration } from '../format.js';
import { swatched } from '../palette.js';
import { NO_FILTER, NO_SELECTION } from '../view.js';
import { callView, siteView } from './call.js';
import { sourceView } from './source.js';

/** @import { Pane } from '../pane.js' */

/** A line with several roles is shown once. @param {import('../types.js').Place[]} places */
function placeViews(places) {
  return [...new Set(places.map(({ text }) => text))].map((text) => {
    const alike = places.filter((place) => place.text === text);
    const roles = [...new Set(alike.flatMap(({ role }) => role ?? []))].join(', ');
    return sourceView(alike[0], roles && `${roles}:`);
  });
}

/** @param {Pane} pane @param {import('../types.js').Finding} finding @param {number} index */
function findingView(pane, finding, index) {
  const {
    title,
    text,
    advice,
    seconds,
    gain_seconds: gain,
    ranks,
    locations,
    worst,
    fatal,
  } = finding;
  const open = pane.view.finding === index;
  const choose = () => {
    const selection = { ...NO_SELECTION, finding: index };
    const { ranks: kept } = pane.view;
    if (worst && pane.info.events)
      pane.reveal(worst, {
        ...NO_FILTER,
        ranks: pane.rowOf(worst.stream) < 0 ? '' : kept,
        ...selection,
      });
    else pane.select(open ? {} : selection);
  };
  const facts = [
    seconds && `costs ${duration(seconds * 1e9)}`,
    gain && `gain up to ${duration(gain * 1e9)}`,
    ranks,
  ];
  const heading = make(
    'span',
    '',
    make('b', '', title ?? text ?? finding.kind),
    make('span', 'note', facts.filter(Boolean).join(' · ')),
  );
  const opener = button(heading, choose, worst ? 'Zoom to its worst case' : '', 'plain');
  opener.ariaExpanded = String(open);
  const details = [
    title && make('p', '', text),
    advice && make('p', '', make('b', '', 'Next step: '), advice),
    ...placeViews(locations),
  ];
  return make(
    'li',
    `finding${fatal ? ' fatal' : ''}${open ? ' open' : ''}`,
    opener,
    ...(open ? details : []),
  );
}

/** @param {Pane} pane */
function findingsView(pane) {
  const { report } = pane;
  const heading = make('h2', '', 'Findings', make('span', 'note', ' for the whole run'));
  if (!report)
    return [
      heading,
      make('p', 'note', pane.reportError || 'Analysing… The charts work meanwhile.'),
    ];
  return [
    heading,
    make('p', 'verdict', report.verdict),
    ...report.caveats.map((caveat) => make('p', 'caveat', caveat)),
    make('ol', '', ...report.findings.map((finding, index) => findingView(pane, finding, index))),
  ];
}

/** @param {Pane} pane */
function selectionView(pane) {
  const { call, site } = pane;
  if (!call && !site) return [];
  const tools = make(
    'span',
    'tools',
    call && button('Zoom', () => pane.reveal(call), 'Zoom to it (f)'),
    button('×', () => pane.select({}), 'Select nothing (Esc)', 'plain'),
  );
  if (call) return [tools, ...callView(pane, call)];
  return site
    ? [tools, make('h3', '', swatched(site.activity, site.name)), siteView(site, 'Called from')]
    : [];
}

/** @param {Pane} pane @param {number} index @param {Pane[]} panes */
export function sidebar(pane, index, panes) {
  const selection = make('section', 'selection');
  const findings = make('section', 'findings');
  const side = make(
    'aside',
    '',
    panes.length > 1 &&
      make(
        'div',
        'title',
        make('b', 'letter', 'AB'[index]),
        make('span', 'facts', pane.view.trace),
      ),
    selection,
    findings,
  );
  /** @type {unknown} */
  let selected;
  let listed = '';
  pane.follow(() => {
    if (selected !== (pane.call ?? pane.site)) {
      selected = pane.call ?? pane.site;
      fill(selection, ...selectionView(pane));
      if (selected) side.scrollTop = 0;
    }
    const state = `${Boolean(pane.report)} ${pane.reportError} ${pane.view.finding}`;
    if (listed === state) return;
    const focused = findings.contains(document.activeElement);
    fill(findings, ...findingsView(pane));
    if (focused) findings.querySelector('.open')?.querySelector('button')?.focus();
    listed = state;
  });
  return side;
}
