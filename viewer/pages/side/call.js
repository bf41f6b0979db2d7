// The selected call: its arguments, partners and source.
import { button, make } from '../dom.js';
import { bytes, count, counted, duration, moment, threadName } from '../format.js';
import { MISSING, swatched } from '../palette.js';
import { NO_SELECTION } from '../view.js';
import { sourceView } from './source.js';

/** @import { Pane } from '../pane.js' */
/** @import { Call, CallEvent, Partner, Site } from '../types.js' */

/** @param {CallEvent} event */
function sentence({ kind, peer, bytes: size, request }) {
  const amount = size === undefined ? 'a message' : bytes(size);
  const other =
    peer === null
      ? 'MPI_PROC_NULL'
      : peer === 'any'
        ? 'any rank'
        : peer === 'not traced'
          ? 'a rank that was not traced'
          : `rank ${peer}`;
  /** @type {Record<string, string>} */
  const sentences = {
    send: `Sends ${amount} to ${other}`,
    post: `Expects a message from ${other}`,
    receive: `Receives ${amount} from ${other}`,
    probe: `Finds ${amount} from ${other}`,
    collective: `Collective${size === undefined ? '' : ` of ${amount}`}${peer === null ? '' : `, root ${other}`}`,
    done: `Completes request ${request}`,
    cancelled: `Request ${request} was cancelled`,
    put: `Puts ${amount} to ${other}`,
    get: `Gets ${amount} from ${other}`,
    read: `Reads ${amount}`,
    write: `Writes ${amount}`,
  };
  return sentences[kind];
}

/** @param {Pane} pane @param {Call} call @param {Partner} partner */
function follow(pane, call, partner) {
  const [from, to] = pane.interval;
  const selection = { ...NO_SELECTION, call: partner.id };
  const both = {
    stream: partner.stream,
    begin: Math.min(call.begin, partner.begin),
    end: Math.max(call.end, partner.end),
  };
  if (partner.end < from || partner.begin > to) pane.reveal(both, selection);
  else pane.set({ ...pane.rowsAround(partner.stream), ...selection });
}

/** @param {Pane} pane @param {Call} call @param {CallEvent} event */
function eventView(pane, call, event) {
  const { kind, tag, comm, request, partner, peer } = event;
  const isMessage = kind === 'send' || kind === 'receive';
  const facts = [
    (isMessage || kind === 'post' || kind === 'probe') && (tag < 0 ? 'any tag' : `tag ${tag}`),
    comm,
    comm && request && `request ${request}`,
  ];
  const link =
    partner &&
    button(
      `${kind === 'send' ? 'Received by' : 'Sent by'} ${partner.site.name} in ${partner.site.places[0]?.text ?? 'unknown code'}`,
      () => follow(pane, call, partner),
      'Go to the other end',
      'link partner',
    );
  const lost = isMessage && !partner && peer !== null && call.kind === 'call';
  return make(
    'li',
    '',
    make('div', '', sentence(event)),
    make('div', 'note', facts.filter(Boolean).join(' · ')),
    link,
    lost && make('div', 'note', 'Its other end was not found in the trace.'),
  );
}

/** @param {Site} site @param {string} role */
export function siteView({ source, places }, role) {
  if (!source || !places.length) return undefined;
  const frames = places.map(({ text }) => make('div', 'note', text));
  const stack =
    places.length > 1 && make('details', '', make('summary', 'note', 'Call stack'), ...frames);
  return make('div', '', sourceView(source, role), stack);
}

/** @param {Pane} pane @param {Call} call */
export function callView(pane, call) {
  const { kind, site, after, before } = call;
  const length = call.end - call.begin;
  /** @type {[string, string | false][]} */
  const facts = [
    ['Where', threadName(call.thread) + (call.host ? ` on ${call.host}` : '')],
    ['Begins', moment(call.begin, 10)],
    ['Takes', duration(length) + (kind === 'unfinished' ? ', and never returned' : '')],
    [
      'Polls',
      call.share < 1 && `${count(call.calls)}, with ${duration(length * call.share)} inside them`,
    ],
    ['Inside', call.regions.join(' › ')],
  ];
  const events = call.events.map((event) => eventView(pane, call, event));
  return [
    make('h3', '', kind === 'missing' ? swatched(MISSING) : swatched(site.activity, site.name)),
    make(
      'dl',
      '',
      ...facts.flatMap(([name, value]) =>
        value ? [make('dt', '', name), make('dd', '', value)] : [],
      ),
    ),
    kind === 'missing' &&
      make('p', 'note', 'Tracing was paused, or these calls were dropped or lost.'),
    kind === 'code'
      ? after && siteView(after, `After ${after.name} in`)
      : siteView(site, 'Called from'),
    before && siteView(before, `Until ${before.name} in`),
    events.length > 0 && make('ul', 'events', ...events),
    call.unlisted > 0 && make('p', 'note', `and ${counted(call.unlisted, 'more event')}`),
  ];
}
