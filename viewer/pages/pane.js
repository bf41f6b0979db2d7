// One trace under one view: the interval, rows, filter and selection that its charts share.
import { address, awaitReport, get, messageOf } from './api.js';
import { clamp } from './dom.js';
import { NO_SELECTION } from './view.js';

/** @import { Call, Pair, Picture, Report, Site, TraceInfo } from './types.js' */
/** @import { View } from './view.js' */

const SHORTEST_NS = 100;
const ROWS_AROUND_REVEALED = 16;

export class Pane {
  closed = false;
  /** The pane whose time scale follows this one's. @type {Pane | undefined} */
  linked;
  /** What the timeline shows. @type {Picture | undefined} */
  picture;
  /** @type {Report | undefined} */
  report;
  reportError = '';
  /** @type {Call | undefined} */
  call;
  /** @type {Site | undefined} */
  site;
  /** What went wrong last, by who said so. @type {Map<string, string>} */
  errors = new Map();
  /** @type {(() => void)[]} */
  #listeners = [];
  #selectionAsked = '';
  #latestPick = 0;

  /** @param {number} index @param {View} view @param {TraceInfo} info */
  constructor(index, view, info) {
    this.index = index;
    this.view = view;
    this.info = info;
    awaitReport({ trace: view.trace }, () => !this.closed)
      .then(
        (report) => (this.report = report),
        (error) => (this.reportError = messageOf(error)),
      )
      .then(() => this.set({}));
  }

  /** @param {() => void} listener called after any change */
  follow(listener) {
    this.#listeners.push(listener);
  }

  /** @param {Partial<View>} changes */
  set(changes) {
    Object.assign(this.view, changes);
    this.#loadSelection();
    for (const listener of this.#listeners) listener();
  }

  close() {
    this.closed = true;
    this.set({});
    this.#listeners = [];
  }

  /** @param {string} source @param {string} message "" once all is well */
  complain(source, message) {
    if ((this.errors.get(source) ?? '') === message) return;
    this.errors.set(source, message);
    this.set({});
  }

  /** @returns {Pair} */
  get interval() {
    const { from, to } = this.view;
    return from < to ? [from, to] : this.info.run;
  }

  get span() {
    return this.interval[1] - this.interval[0];
  }

  /** What every chart is asked. */
  get question() {
    const { trace, by, ranks, functions, comm, tag, size } = this.view;
    const [from, to] = this.interval;
    return { trace, from, to, by, ranks, functions, comm, tag, size };
  }

  /** Until the user decides, only if the program recorded some of its own. */
  get showsCounters() {
    return this.view.counters < 0 ? this.info.counters : this.view.counters > 0;
  }

  /** What a row is made of, in the singular. */
  get unit() {
    const { by } = this.view;
    if (by === 'node' || by === 'rank') return by;
    return this.info.threads > this.info.ranks ? 'thread' : 'rank';
  }

  /** @param {number} from @param {number} to @param {Partial<View>} changes */
  zoomTo(from, to, changes = {}) {
    const [begin, end] = this.info.whole;
    const other = this.linked;
    const longest = Math.max(end - begin, other ? other.info.whole[1] - other.info.whole[0] : 0);
    const span = Math.round(clamp(to - from, SHORTEST_NS, longest));
    from = Math.round(clamp((from + to - span) / 2, begin, begin + longest - span));
    if (other) {
      const otherFrom = other.interval[0] + from - this.interval[0];
      other.set({ from: otherFrom, to: otherFrom + span });
    }
    this.set({ from, to: from + span, ...changes });
  }

  /** @param {number} factor below 1 zooms in @param {number} anchor the part of the width that stays */
  zoom(factor, anchor = 0.5) {
    const span = Math.max(this.span * factor, SHORTEST_NS);
    const from = this.interval[0] + (this.span - span) * anchor;
    this.zoomTo(from, from + span);
  }

  /** @param {number} widths */
  pan(widths) {
    const shift = this.span * widths;
    this.zoomTo(this.interval[0] + shift, this.interval[1] + shift);
  }

  showAll() {
    this.set({ from: 0, to: 0, first: 0, count: 0 });
    this.linked?.set({ from: 0, to: 0, first: 0, count: 0 });
    this.matchScale();
  }

  /** Gives both of two linked panes the longer of their spans. */
  matchScale() {
    if (!this.linked) return;
    const span = Math.max(this.span, this.linked.span);
    for (const pane of [this, this.linked])
      pane.set({ from: pane.interval[0], to: pane.interval[0] + span });
  }

  /** The units in the timeline, as [first, count]. @returns {Pair} */
  get rows() {
    const all = this.picture?.units ?? this.info.threads;
    const count = clamp(this.view.count || all, 1, all);
    return [clamp(this.view.first, 0, all - count), count];
  }

  /** @param {number} first @param {number} count */
  showRows(first, count) {
    const all = this.picture?.units ?? this.info.threads;
    count = Math.round(clamp(count, 1, all));
    this.set({ first: Math.round(clamp(first, 0, all - count)), count: count < all ? count : 0 });
  }

  /** @param {number} factor @param {number} anchor */
  zoomRows(factor, anchor = 0.5) {
    const [first, count] = this.rows;
    const wanted = Math.max(1, (factor < 1 ? Math.floor : Math.ceil)(count * factor));
    this.showRows(first + (count - wanted) * anchor, wanted);
  }

  /** Filters by rank, and ends any grouping. @param {import('./types.js').Row[]} rows */
  showOnly(rows) {
    const ranges = rows
      .flatMap((row) => row.ranks.split(','))
      .map((range) => range.split('-').map(Number));
    /** @type {Pair[]} */
    const merged = [];
    for (const [first, last = first] of ranges.sort((a, b) => a[0] - b[0])) {
      const before = merged.at(-1);
      if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
      else merged.push([first, last]);
    }
    const ranks = merged.map((range) => [...new Set(range)].join('-')).join();
    this.set({ ranks, by: 'thread', first: 0, count: 0 });
  }

  /** The timeline's row that holds this thread alone, or -1. @param {number} stream */
  rowOf(stream) {
    return this.picture?.rows.findIndex((row) => row.threads === 1 && row.stream === stream) ?? -1;
  }

  /** The changes that give a thread a row of its own. @param {number} stream @returns {Partial<View>} */
  rowsAround(stream) {
    if (this.rowOf(stream) >= 0) return {};
    const { threads } = this.info;
    const count = threads > 2 * ROWS_AROUND_REVEALED ? ROWS_AROUND_REVEALED : 0;
    const first = count && clamp(stream - count / 2, 0, threads - count);
    return { by: 'thread', ranks: '', first, count };
  }

  /**
   * Zooms to something that happened, with room around it.
   * @param {{stream: number, begin: number, end: number}} what @param {Partial<View>} changes
   */
  reveal({ stream, begin, end }, changes = {}) {
    const margin = Math.max(end - begin, 1000) * 0.6;
    this.zoomTo(begin - margin, end + margin, { ...this.rowsAround(stream), tall: 0, ...changes });
  }

  /** @param {Partial<View>} selection */
  select(selection) {
    this.#latestPick++;
    this.set({ ...NO_SELECTION, ...selection });
  }

  /** Selects the call that the server finds, if any. @param {import('./api.js').Parameters} where */
  async pick(where) {
    const turn = ++this.#latestPick;
    /** @type {Call | undefined} */
    const call = await get(address('call', { trace: this.view.trace, ...where })).catch(() => {});
    if (!call || turn !== this.#latestPick) return undefined;
    this.call = call;
    this.select({ call: call.id });
    return call;
  }

  async #loadSelection() {
    const { trace, call, site } = this.view;
    const key = `${call} ${site}`;
    if (key === this.#selectionAsked) return;
    this.#selectionAsked = key;
    this.site = undefined;
    if (this.call?.id === call) return;
    this.call = undefined;
    if (!call && site < 0) return;
    const url = call ? address('call', { trace, id: call }) : address('source', { trace, site });
    const answer = await get(url).catch(() => {});
    if (key !== this.#selectionAsked) return;
    this[call ? 'call' : 'site'] = answer;
    this.set({});
  }
}
