// The event timeline. While a new picture is on its way, the last one is stretched to the view.
import { Feed } from '../api.js';
import { labelStride, Surface, write } from '../canvas.js';
import { clamp, explainOnHover, sum } from '../dom.js';
import { bytes, counted, duration, rowLabel, rowName, share } from '../format.js';
import { ACTIVITIES, colour, swatched } from '../palette.js';
import {
  axisOf,
  clipped,
  columnAt,
  dragTime,
  GUTTER,
  markStretch,
  onDrag,
  onWheel,
} from './axis.js';
import { bitmapOf, decodePlane, LEAST_STACKED_HEIGHT, sharesAt } from './bitmap.js';
import * as overlays from './overlays.js';

/** @import { Message, Picture } from '../types.js' */
/** @import { Point } from './axis.js' */

const LEAST_ROW_PITCH = 2.5;
const MOST_CELLS = 100_000;

export class Timeline {
  /** The messages on the screen. @type {Message[]} */
  #arrows = [];
  /** @type {{picture: Picture, key: string, canvas: HTMLCanvasElement} | undefined} */
  #bitmap;
  #hadPath = false;

  /**
   * @param {import('../pane.js').Pane} pane
   * @param {(note: string) => void} tell what the picture lacks
   */
  constructor(pane, tell) {
    this.pane = pane;
    this.tell = tell;
    /** @type {Feed<Picture>} */
    this.feed = new Feed('timeline', () => {
      pane.picture = this.feed.answer;
      pane.errors.set('timeline', this.feed.error);
      pane.set({});
    });
    this.surface = new Surface(
      'timeline',
      'Event timeline',
      (pen) => this.#draw(pen),
      () => this.#ask(),
    );
    const { element } = this.surface;
    element.tabIndex = 0;
    element.ondblclick = async (event) => {
      const call = await this.#pick(this.surface.locate(event));
      if (call) pane.reveal(call);
    };
    onWheel(pane, this.surface, (at, factor) => pane.zoomRows(factor, this.#rowFraction(at.y)));
    onDrag(
      this.surface,
      (from, event) => this.#drag(from, event),
      (at) => this.#click(at),
    );
    explainOnHover(element, (event) => this.#explain(this.surface.locate(event)));
    pane.follow(() => {
      this.#ask();
      this.surface.redraw();
    });
  }

  #ask() {
    const { pane, surface } = this;
    const { first, count } = pane.view;
    const rows = Math.max(1, Math.floor(surface.height / LEAST_ROW_PITCH));
    const plot = axisOf(surface.width, pane.interval).plot;
    const columns = Math.round(
      Math.min(plot, MOST_CELLS / Math.min(rows, count || pane.info.threads)),
    );
    const question = { ...pane.question, first, count: count || undefined, rows, columns };
    const hasPath = Boolean(pane.view.path && pane.report?.hasPath);
    this.feed.ask(pane.closed || !surface.width ? undefined : question, hasPath && !this.#hadPath);
    this.#hadPath = hasPath;
  }

  /** @returns {overlays.Layout} */
  get #layout() {
    const rows = this.pane.picture?.rows.length ?? 1;
    const pitch = Math.max(1, this.surface.height - 2) / rows;
    const height = pitch - (pitch >= 24 ? 4 : pitch >= 12 ? 2 : pitch >= 8 ? 1 : 0);
    /** @param {number} row */
    const top = (row) => Math.round(2 + row * pitch);
    const axis = axisOf(this.surface.width, this.pane.interval);
    return {
      axis,
      pitch,
      height: Math.round(height) || 1,
      top,
      middle: (row) => top(row) + height / 2,
    };
  }

  /** @param {number} y */
  #rowFraction(y) {
    return clamp((y - 2) / (this.#layout.pitch * (this.pane.picture?.rows.length ?? 1)), 0, 1);
  }

  /** @param {CanvasRenderingContext2D} pen @param {Picture} picture @param {overlays.Layout} layout */
  #drawRows(pen, picture, { axis, pitch, height, top }) {
    const key = `${height} ${colour('paper')}`;
    if (this.#bitmap?.picture !== picture || this.#bitmap.key !== key)
      this.#bitmap = {
        picture,
        key,
        canvas: bitmapOf(
          picture.planes.map(decodePlane),
          picture.columns,
          picture.rows.length,
          height,
        ),
      };
    const { canvas } = this.#bitmap;
    const left = axis.x(picture.from);
    const width = axis.x(picture.to) - left;
    const rows = picture.rows.length;
    const tall = canvas.height / rows;
    pen.imageSmoothingEnabled = false;
    if (pitch < 8) pen.drawImage(canvas, left, top(0), width, top(rows) - top(0));
    else
      for (let row = 0; row < rows; row++)
        pen.drawImage(
          canvas,
          0,
          row * tall,
          canvas.width,
          tall,
          left,
          top(row),
          width,
          top(row + 1) - top(row) - Math.round(pitch - height),
        );
  }

  /** @param {CanvasRenderingContext2D} pen @param {Picture} picture @param {overlays.Layout} layout */
  #drawNames(pen, picture, { pitch, middle }) {
    const stride = labelStride(pitch, pitch < 12 ? 17 : 12);
    const prefix = this.pane.view.by === 'node' ? '' : 'Rank ';
    picture.rows.forEach((row, index) => {
      if (index % stride) return;
      const [, thread] = prefix && stride === 1 ? row.labels[0].split('.') : [];
      const first = thread ? `thread ${thread}` : prefix + row.labels[0];
      const text = stride > 1 || row.units === 1 ? first : rowLabel(row);
      const y = clamp(middle(index), 6, this.surface.height - 6);
      write(pen, text, GUTTER - 6, y, { align: 'right', room: GUTTER - 10 });
    });
  }

  /** @param {CanvasRenderingContext2D} pen */
  #draw(pen) {
    const { pane } = this;
    const { picture, view } = pane;
    if (!picture) return;
    const layout = this.#layout;
    const messages = view.messages ? overlays.messageCrowding(picture, layout) : NaN;
    const collectives = view.collectives ? overlays.collectiveCrowding(picture, layout) : NaN;
    this.#arrows = messages <= 1 ? (picture.messages ?? []) : [];
    clipped(pen, layout.axis, () => {
      this.#drawRows(pen, picture, layout);
      if (collectives <= 1) overlays.drawCollectives(pen, picture.collectives ?? [], layout);
      overlays.drawMessages(pen, this.#arrows, layout, messages);
      overlays.drawLabels(pen, picture, layout);
      if (view.path) overlays.drawPath(pen, picture, layout);
      overlays.drawSelection(pen, pane, layout);
    });
    this.#drawNames(pen, picture, layout);

    const { done } = this.feed;
    const hidden = [messages > 1 && 'messages', collectives > 1 && 'collectives'].filter(Boolean);
    const remedy = sum(picture.rows.map((row) => row.threads)) > 256 ? 'Click a row' : 'Zoom in';
    const pathStep = (view.path && pane.report?.pathStep) || 0;
    const notes = [
      pathStep > pane.span / 200 && `The path may lack visits under ${duration(pathStep)}`,
      picture.unitsPerRow > 1 &&
        `Each row is ${counted(picture.unitsPerRow, pane.unit)}: click one to open it`,
      layout.height < LEAST_STACKED_HEIGHT && 'Pale is a mix',
      done < 1 && picture.done < 1 && `Sharpening: ${Math.floor(100 * done)}%`,
      picture.done === 1 &&
        picture.unitsPerRow === 1 &&
        hidden.length &&
        `${remedy} to see ${hidden.join(' and ')}`,
    ];
    this.tell(notes.filter(Boolean).join(' · '));
    this.surface.element.dataset.shown = `${picture.from} ${picture.to} ${picture.done}`;
  }

  /** @param {Point} from @param {PointerEvent} event @returns {import('./axis.js').Drag} */
  #drag(from, event) {
    const { pane, surface } = this;
    const [first, count] = pane.rows;
    if (from.x < GUTTER) {
      /** @param {number} low @param {number} high @returns {[number, number]} */
      const units = (low, high) => {
        const start = Math.floor(count * this.#rowFraction(low));
        return [first + start, Math.ceil(count * this.#rowFraction(high)) - start];
      };
      return markStretch(
        surface,
        'y',
        [0, surface.height],
        from,
        (low, high) => counted(units(low, high)[1], pane.unit),
        (low, high) => pane.showRows(...units(low, high)),
      );
    }
    const inTime = dragTime(pane, surface, from, event);
    if (event.shiftKey) return inTime;
    const unitPitch = this.#layout.pitch / (pane.picture?.unitsPerRow ?? 1);
    return {
      move(to) {
        inTime.move(to);
        const rise = from.y - to.y;
        pane.showRows(first + (Math.abs(rise) > 12 ? rise / unitPitch : 0), count);
      },
    };
  }

  /** @param {Point} at */
  #rowAt({ y }) {
    const index = Math.floor((y - 2) / this.#layout.pitch);
    return { index, row: this.pane.picture?.rows[index] };
  }

  /** @param {Point} at */
  async #pick(at) {
    const { axis } = this.#layout;
    const { row } = this.#rowAt(at);
    if (row?.threads !== 1 || at.x < GUTTER) return undefined;
    const slack = Math.round((1.5 * this.pane.span) / axis.plot);
    return this.pane.pick({ stream: row.stream, time: Math.round(axis.time(at.x)), slack });
  }

  /** @param {Point} at */
  #click(at) {
    const { pane } = this;
    const { picture } = pane;
    const { index, row } = this.#rowAt(at);
    const message = overlays.messageNear(this.#arrows, this.#layout, at);
    if (message) pane.pick({ id: message[6] });
    else if (!picture || !row) pane.select({});
    else if (row.threads === 1) this.#pick(at);
    else if (row.units === 1) pane.showOnly([row]);
    else {
      // A thin row is hard to hit, so its neighbours come too.
      const around = this.#layout.pitch < 8 ? 1 : 0;
      const { firstUnit, unitsPerRow } = picture;
      pane.showRows(firstUnit + (index - around) * unitsPerRow, (1 + 2 * around) * unitsPerRow);
    }
  }

  /** @param {Point} at */
  #explain(at) {
    const { picture, view } = this.pane;
    const { index, row } = this.#rowAt(at);
    if (!picture || !row) return [];
    const name = rowName(row, view.by);
    if (at.x < GUTTER) return [name, 'Drag or scroll here to zoom to rows'];
    const message = overlays.messageNear(this.#arrows, this.#layout, at);
    if (message) {
      const [sendRow, sent, receiveRow, received, size, tag] = message;
      const [sender, receiver] = [sendRow, receiveRow].map((end) =>
        rowName(picture.rows[end], view.by),
      );
      return [
        `${sender} → ${receiver}`,
        `${bytes(size)}, tag ${tag}`,
        `received after ${duration(received - sent)}`,
      ];
    }
    const time = this.#layout.axis.time(at.x);
    const label = picture.labels.find(
      ([owner, begin, end]) => owner === index && begin <= time && time <= end,
    );
    if (label)
      return [
        name,
        swatched(label[4], `${picture.names[label[3]]}, ${duration(label[2] - label[1])}`),
      ];
    const shares = sharesAt(picture, index, columnAt(picture, picture.columns, time));
    const lines = shares.map(
      (part, activity) =>
        part > 0 &&
        swatched(activity, `${ACTIVITIES[activity].name} ${share(part).replace(/\.\d/, '')}`),
    );
    return [name, ...lines];
  }
}
