// A filter chooses what the trace holds. The totals still cover every call.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tally } from '../support/events.js';
import { compile, itac, runLocal, scratch, writeFile } from '../support/index.js';
import { byFunction, traceEvents, traceScenario } from '../support/mpis.js';

const ring = await compile('languages/ring.c');
const traceRing = (options, rest) => traceEvents(ring, { options, ...rest });

/** The calls in the trace's blocks, between MPI_Init and MPI_Finalize. */
function held({ events }) {
  const calls = events.filter(({ calls, name }) => calls && !/Init|Finalize/.test(name));
  return tally(calls.map(({ name }) => name));
}

function assertWholeTotals({ summary }) {
  const { MPI_Send, MPI_Recv, MPI_Barrier } = byFunction(summary);
  assert.deepEqual([MPI_Send, MPI_Recv, MPI_Barrier], [100, 100, 2]);
  assert.equal(summary.messages.count, 102);
  assert.equal(summary.completeness.lost_events, 0);
}

test('patterns', async () => {
  const result = await traceRing(['--filter=-MPI_*,MPI_*send*']);
  assert.deepEqual(held(result), { MPI_Send: 100, MPI_Isend: 2 });
  assertWholeTotals(result);
  const { MPI_Send, MPI_Recv } = byFunction(result.summary, 'recorded');
  assert.deepEqual([MPI_Send, MPI_Recv], [100, 0]);
});

test('a group, and a slip that is named once with the nearest name', async () => {
  const result = await traceRing(['--filter=collective,-MPI_Barier']);
  assert.deepEqual(held(result), { MPI_Allreduce: 2, MPI_Barrier: 2 });
  assert.equal(result.stderr.match(/MPI_Barier .*nearest is MPI_Barrier/g).length, 1);
});

test("a file in ITAC's syntax", async () => {
  const cwd = scratch();
  writeFile(cwd, 'rules', 'STATE MPI:* OFF\r\nSTATE MPI:*recv* ON\r\n');
  const result = await traceRing(['--filter=@rules'], { cwd });
  assert.deepEqual(held(result), { MPI_Recv: 100, MPI_Irecv: 2 });
});

test('a file that is wrong is refused before the program starts', async () => {
  const cwd = scratch();
  writeFile(cwd, 'rules', '\nSYMBOL MPI_Send OF\n');
  const argv = [itac, 'run', '--filter=@rules', '--', 'echo', 'started'];
  const { status, stdout, stderr } = await runLocal(argv, { cwd, check: false });
  assert.ok(status !== 0 && stdout === '');
  assert.match(stderr, /rules:2: expected ON, OFF/);
});

test('ranks', async () => {
  const result = await traceRing(['--ranks=1']);
  assert.deepEqual([held(result).MPI_Send, held(result).MPI_Recv], [undefined, 100]);
  assertWholeTotals(result);
});

test('a least duration keeps exactly the calls that last so long', async () => {
  const result = await traceScenario('late_sender', { options: ['--filter=min=20ms'] });
  const calls = result.events.filter(({ calls, name }) => calls && !/Init|Finalize/.test(name));
  assert.ok(calls.every(({ begin, end }) => end - begin > 19e6));
  assert.ok(calls.some(({ name, tag }) => name === 'MPI_Recv' && tag === 1));
  assert.ok(calls.length < 1000);
  assert.equal(byFunction(result.summary).MPI_Barrier, 1000);
});

test('time windows keep the calls that the program says lie in them', async () => {
  const result = await traceScenario('phases', { ranks: 1, options: ['--time-windows=0.2s-0.6s'] });
  const times = result.stdout.match(/[\d.]+/g).map(Number);
  const within = (margin) => times.filter((s) => s > 0.2 + margin && s < 0.6 - margin).length;
  const kept = held(result).MPI_Barrier ?? 0;
  assert.ok(within(0.1) <= kept && kept <= within(-0.1), `${kept} of ${times}`);
  assert.equal(byFunction(result.summary).MPI_Barrier, 30);
});

test('stack depth, for all calls and for one', async () => {
  const env = { VT_SYMBOL: 'MPI_Comm_rank 1' };
  const { events } = await traceScenario('children', { options: ['--stack-depth=3'], env });
  const depth = (call) => events.find(({ name }) => name === call).depth;
  assert.deepEqual([depth('MPI_Sendrecv_replace'), depth('MPI_Comm_rank')], [3, 1]);
});

test('MPI_Pcontrol leaves a stretch out, and later messages still pair up', async () => {
  const { events, summary } = await traceScenario('paused');
  const numbered = (kind) => events.filter((e) => e.kind === kind).map((e) => [e.number, e.bytes]);
  const messages = (...sizes) => sizes.map((size) => [size, size]);
  assert.deepEqual(numbered('send'), messages(1, 4, 5, 6));
  assert.deepEqual(numbered('recv'), messages(1, 2, 3, 4, 5, 6));
  assert.equal(byFunction(summary).MPI_Send, 4);
});
