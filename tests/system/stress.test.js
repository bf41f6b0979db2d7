// Timers, and very many calls, threads, communicators or requests.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { compile, functionOf, itac, libVT, mpirun, readResults, run, runLocal, trace } from '../support/index.js';

const stress = await compile('stress.c');

function assertAllRecorded(summary, name, calls) {
  const entry = functionOf(summary, name);
  assert.deepEqual([entry.calls, entry.recorded], [calls, calls]);
}

function assertAllMatched({ messages }, count) {
  assert.deepEqual([messages.count, messages.unmatched, messages.reversed], [count, 0, 0]);
}

for (const mode of ['trace', 'hotspots'])
  test(`in ${mode} mode, a program that does not retry on EINTR is never interrupted`, async () => {
    const { summary } = await trace(stress, { args: ['sleeps', 100], options: [`--mode=${mode}`] });
    assertAllRecorded(summary, 'MPI_Send', 200_000);
  });

test("a program's own fast timer, its handler and errno are left alone", async () => {
  assertAllRecorded((await trace(stress, { args: ['timer', 1e6] })).summary, 'MPI_Send', 2e6);
});

test('ten million calls a rank are all in the trace', async () => {
  assertAllRecorded((await trace(stress, { args: ['calls', 1e7] })).summary, 'MPI_Send', 2e7);
});

test('no traced rank waits for one that does not load the tracer', async () => {
  const [traced, untraced] = [['env', `LD_PRELOAD=${libVT}`], ['env', '-u', 'LD_PRELOAD']];
  const program = [stress, 'calls', 1000];
  const argv = [...mpirun('openmpi', 2), ...traced, ...program, ':', '-np', 1, ...untraced, ...program];
  const { summary } = readResults(await runLocal([itac, 'run', '--', ...argv]));
  assertAllRecorded(summary, 'MPI_Send', 2000);
  assert.deepEqual(summary.completeness.missing_ranks, [2]);
});

test('files follow nodes, not ranks or threads, and few are open at once', async () => {
  const ranks = Number(process.env.STRESS_RANKS ?? 8);
  const { summary, folder } = await trace(stress, { ranks, args: ['threads', 1000], timeout: 400_000 });
  assertAllMatched(summary, ranks * 1000);
  assert.equal(fs.readdirSync(folder).filter((name) => /\.(trace|totals)$/.test(name)).length, 2);
  const script = 'ulimit -n 64 && exec "$0" report "$1" --recompute --format json';
  assertAllMatched(JSON.parse((await run(['sh', '-c', script, itac, folder])).stdout), ranks * 1000);
});

for (const [kind, count] of [['comms', 20_000], ['requests', 100_000], ['wildcards', 100_000]])
  test(`${count} ${kind} are all matched`, async () => {
    assertAllMatched((await trace(stress, { args: [kind, count] })).summary, 2 * count);
  });
