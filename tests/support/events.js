// The events in a trace's blocks, through tests/dump/trace_dump.c.
import assert from 'node:assert/strict';
import path from 'node:path';
import { build } from './paths.js';
import { run } from './process.js';

const dump = path.join(build, 'tests/dump/trace_dump');
const columns =
  'process thread name kind calls comm commName peer tag bytes number depth begin end'.split(' ');
const textColumns = new Set(['name', 'kind', 'commName']);

async function rows(...args) {
  const { stdout } = await run([dump, ...args]);
  return stdout.match(/.+/g)?.map((line) => line.split('\t')) ?? [];
}

/** Stream by stream. With one world, all of it traced, `process` and `peer` are its ranks. */
export async function readEvents(folder) {
  const value = (column, text) => (textColumns.has(column) ? text : Number(text));
  return (await rows(folder)).map((row) =>
    Object.fromEntries(columns.map((column, i) => [column, value(column, row[i])])),
  );
}

/** {MPI_Send: 100, '(region)': 3}: the calls that the blocks hold. */
export async function countCalls(folder) {
  return Object.fromEntries((await rows(folder, '--count')).map(([name, n]) => [name, Number(n)]));
}

/** How often each of `items` occurs. */
export function tally(items) {
  const counts = {};
  for (const item of items) counts[item] = (counts[item] ?? 0) + 1;
  return counts;
}

/**
 * {'0>1 tag 5: 32': 100} for 100 messages of 32 bytes. Fails unless each send has one receive of
 * the same communicator, peers, tag, place in the order and size.
 */
export function messagesIn(events) {
  const describe = (from, to, event) => `${from}>${to} tag ${event.tag}: ${event.bytes}`;
  const identify = (from, to, event) =>
    `${describe(from, to, event)} ${event.comm}#${event.number}`;
  const real = events.filter((event) => event.peer >= 0);
  const sends = real.filter((event) => event.kind === 'send');
  const receives = real.filter((event) => event.kind === 'recv' || event.kind === 'number');
  assert.deepEqual(
    tally(receives.map((event) => identify(event.peer, event.process, event))),
    tally(sends.map((event) => identify(event.process, event.peer, event))),
  );
  return tally(sends.map((event) => describe(event.process, event.peer, event)));
}
