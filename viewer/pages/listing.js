import { make } from './dom.js';
import { count, duration } from './format.js';
import { sortedTable } from './tables/table.js';
import { DEFAULT_VIEW, writeHash } from './view.js';

/** The traces on offer, as links. @param {import('./types.js').Listing} listing */
export function listingPage({ traces, incomplete, given }) {
  /** @param {string} trace */
  const link = (trace) =>
    make('a', { href: writeHash([{ ...DEFAULT_VIEW, trace }], false) }, trace);
  /** @param {number} seconds */
  const date = (seconds) =>
    new Date(seconds * 1000).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
  /** @type {import('./tables/table.js').Column<typeof traces[0]>[]} */
  const columns = [
    {
      title: 'Trace',
      text: (trace) => trace.name,
      cell: (trace) => link(trace.name),
      className: 'wide',
    },
    { title: 'Command', text: (trace) => String(trace.job?.command ?? '') },
    { title: 'Ending', text: (trace) => String(trace.job?.ending ?? '') },
    { title: 'Ranks', value: (trace) => trace.job?.ranks ?? NaN, format: count },
    { title: 'Run time', value: (trace) => (trace.job?.seconds ?? NaN) * 1e9, format: duration },
    { title: 'Written', value: (trace) => trace.modified, format: date },
  ];
  const table = sortedTable({ title: 'Written', falling: true }, traces, columns);
  return make(
    'div',
    'listing',
    make('h1', '', given ? 'Traces' : 'Traces below this folder'),
    incomplete &&
      make('p', 'note', 'The search was cut short. Start in a deeper folder to see more.'),
    table,
  );
}
