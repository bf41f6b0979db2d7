// What is drawn over the timeline's rows: names, collectives, messages, the path and the selection.
import { write } from '../canvas.js';
import { clamp } from '../dom.js';
import { colour, inkOn } from '../palette.js';
import { GUTTER } from './axis.js';

/** @import { Message, Picture } from '../types.js' */
/** @import { Pen } from '../canvas.js' */

/**
 * Where things are. `top` takes a row, and `height` is a row's, less the gap below it.
 * @typedef {{axis: import('./axis.js').Axis, pitch: number, height: number, top: (row: number) => number, middle: (row: number) => number}} Layout
 */

/** Beyond this much ink for each pixel of the timeline, lines would hide the calls. */
const MOST_INK = 0.16;

/** @param {Pen} pen @param {Picture} picture @param {Layout} layout */
export function drawLabels(pen, picture, { axis, height, top, middle }) {
  for (const [index, [row, begin, end, name, activity]] of picture.labels.entries()) {
    // Neighbours of one colour would look like one call.
    const before = picture.labels[index - 1];
    if (before?.[0] === row && before[4] === activity && axis.x(begin) - axis.x(before[2]) < 1) {
      pen.fillStyle = `${colour('halo')}80`;
      pen.fillRect(Math.round(axis.x(begin)), top(row), 1, height);
    }
    const left = Math.max(axis.x(begin), GUTTER);
    const room = Math.min(axis.x(end), axis.right) - left - 8;
    const whole = picture.names[name];
    if (height < 12 || room < 20 || (whole === 'Application' && room < 120)) continue;
    const text = pen.measureText(whole).width > room ? whole.replace(/^MPI_/, '') : whole;
    write(pen, text, left + 4, middle(row) + 0.5, { ink: inkOn(activity), room });
  }
}

/** @param {Message} message @param {Layout} layout @returns {[number, number, number, number]} */
function endsOf([sendRow, sent, receiveRow, received], { axis, middle }) {
  return [axis.x(sent), middle(sendRow), axis.x(received), middle(receiveRow)];
}

/** How much of the timeline the messages would cover, where 1 is too much. @param {Picture} picture @param {Layout} layout */
export function messageCrowding({ messages, rows }, layout) {
  if (!messages) return Infinity;
  let ink = 0;
  for (const message of messages) {
    const [x0, y0, x1, y1] = endsOf(message, layout);
    ink += 8 + Math.hypot(Math.min(x1, layout.axis.right) - Math.max(x0, GUTTER), y1 - y0);
  }
  return ink / (layout.axis.plot * layout.pitch * rows.length * MOST_INK);
}

/** @param {Picture} picture @param {Layout} layout */
export function collectiveCrowding({ collectives, rows }, { axis }) {
  if (!collectives) return Infinity;
  const members = collectives.reduce((total, operation) => total + operation.length / 3, 0);
  return (16 * members) / (rows.length * axis.plot);
}

/** @param {Pen} pen @param {number[]} ends @param {number} head its length */
function traceArrow(pen, [x0, y0, x1, y1], head) {
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  const angle = Math.atan2(y1 - y0, x1 - x0);
  for (const side of head ? [-0.4, 0.4] : []) {
    pen.moveTo(x1, y1);
    pen.lineTo(x1 - head * Math.cos(angle + side), y1 - head * Math.sin(angle + side));
  }
}

/** Strokes the pen's path with a halo, so that it stands out on any colour. @param {Pen} pen @param {string} name @param {number} width */
function strokeBoldly(pen, name, width) {
  pen.lineJoin = pen.lineCap = 'round';
  pen.strokeStyle = colour('halo');
  pen.lineWidth = width + 2;
  pen.stroke();
  pen.strokeStyle = colour(name);
  pen.lineWidth = width;
  pen.stroke();
}

/** @param {Pen} pen @param {Message[]} messages @param {Layout} layout @param {number} crowding */
export function drawMessages(pen, messages, layout, crowding) {
  pen.strokeStyle = colour('arrow');
  pen.lineWidth = 1;
  pen.globalAlpha = clamp(1 - 0.7 * crowding, 0.3, 0.9);
  // One long path of crossing lines takes far longer to stroke than each by itself.
  for (const message of messages) {
    pen.beginPath();
    traceArrow(pen, endsOf(message, layout), layout.pitch >= 8 ? Math.min(7, layout.pitch / 2) : 0);
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

/** @param {Message[]} messages @param {Layout} layout @param {{x: number, y: number}} point */
export function messageNear(messages, layout, { x, y }) {
  let nearest;
  let least = Math.min(4, layout.pitch / 3);
  for (const message of messages) {
    const [x0, y0, x1, y1] = endsOf(message, layout);
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 0, 1);
    const distance = Math.hypot(x - x0 - along * dx, y - y0 - along * dy);
    if (distance < least) [nearest, least] = [message, distance];
  }
  return nearest;
}

/** Joins the members of each operation where they entered it. @param {Pen} pen @param {number[][]} operations @param {Layout} layout */
export function drawCollectives(pen, operations, { axis, middle, pitch }) {
  pen.strokeStyle = pen.fillStyle = colour('arrow');
  pen.lineWidth = 1;
  pen.globalAlpha = 0.65;
  pen.setLineDash([2, 2]);
  for (const members of operations.filter((operation) => operation.length > 3)) {
    pen.beginPath();
    for (let i = 0; i < members.length; i += 3) {
      const x = clamp(axis.x(members[i + 1]), -axis.plot, 2 * axis.right);
      pen.lineTo(x, middle(members[i]));
      if (pitch >= 10) pen.fillRect(x - 1.5, middle(members[i]) - 1.5, 3, 3);
    }
    pen.stroke();
  }
  pen.setLineDash([]);
  pen.globalAlpha = 1;
}

/** @param {Pen} pen @param {Picture} picture @param {Layout} layout */
export function drawPath(pen, { path }, { axis, top, height }) {
  const steps = new Path2D();
  pen.beginPath();
  path.forEach(([row, begin, end], index) => {
    if (row < 0) return;
    const y = top(row) + (height >= 28 ? height - 5 : height >= 12 ? height - 1 : height / 2);
    const [left, right] = [begin, end].map((time) => clamp(axis.x(time), 0, axis.right + 9));
    steps[index && path[index - 1][0] >= 0 ? 'lineTo' : 'moveTo'](left, y);
    steps.lineTo(right, y);
    pen.moveTo(left, y);
    pen.lineTo(right, y);
  });
  pen.strokeStyle = colour('arrow');
  pen.lineWidth = 1;
  pen.globalAlpha = path.length > axis.plot / 8 ? 0.15 : 0.8;
  pen.stroke(steps);
  pen.globalAlpha = 1;
  strokeBoldly(pen, 'arrow', 2.5);
}

/** @param {Pen} pen @param {import('../pane.js').Pane} pane @param {Layout} layout */
export function drawSelection(pen, pane, layout) {
  const { axis, top, height } = layout;
  const { call } = pane;
  const marked = call ?? pane.report?.findings[pane.view.finding]?.worst;
  const row = marked ? pane.rowOf(marked.stream) : -1;
  if (!marked || row < 0) return;
  const [left, right] = [marked.begin, marked.end].map((time) =>
    clamp(axis.x(time), 0, axis.right + 9),
  );
  pen.beginPath();
  pen.rect(left, top(row) + 1, Math.max(right - left, 1), Math.max(height - 2, 1));
  for (const { kind, partner, tag } of call?.events ?? []) {
    const other = partner ? pane.rowOf(partner.stream) : -1;
    if (!partner || other < 0) continue;
    const [send, receive] = kind === 'send' ? [marked, partner] : [partner, marked];
    const rows = kind === 'send' ? [row, other] : [other, row];
    traceArrow(pen, endsOf([rows[0], send.begin, rows[1], receive.end, 0, tag, ''], layout), 9);
  }
  strokeBoldly(pen, 'arrow', 2);
}
