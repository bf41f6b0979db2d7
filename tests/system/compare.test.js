import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { itac, run, scratch, writeFile } from '../support/index.js';
import { assertNear, reportText, syntheticJob } from '../support/synthetic.js';

const compare = (...args) => run([itac, 'compare', ...args], { check: false });
const compareJson = async (...args) => JSON.parse((await compare('--format=json', ...args)).stdout);
const uneven = await syntheticJob({ first_slow: 2, extra_us: 5000 });
const even = await syntheticJob({ shift: 3 });

test('says what changed, also where an edit moved the lines', async () => {
  const result = await compareJson(uneven, even);
  assert.match(result.verdict, /^B takes 33.3% less time than A: 1.00 s against 1.50 s/);
  assertNear(result.metrics.elapsed.change, -1 / 3);
  assert.equal(result.functions[0].name, 'MPI_Allreduce');
  assertNear(result.functions[0].change_seconds_per_rank, -0.25, 0.001);
  assert.deepEqual([result.sites[0].line, result.sites[0].state], [53, 'kept']);
  assert.deepEqual([...new Set(result.findings.map(({ state }) => state))], ['gone']);
  assert.equal(result.scaling, null);
});

test('compares two intervals of one run', async () => {
  const result = await compareJson(`${even}@..1.2005`, `${even}@1.2005..1.6005s`);
  const sends = result.functions.find(({ name }) => name === 'MPI_Send');
  assert.deepEqual([sends.a.calls, sends.b.calls], [80, 160]);
});

test('a threshold sets the exit status', async () => {
  assert.equal((await compare(even, uneven)).status, 0);
  assert.equal((await compare(even, uneven, '--threshold=49%')).status, 3);
  assert.equal((await compare(even, uneven, '--threshold=51')).status, 0);
  assert.equal((await compare(even, uneven, '--threshold=0', '--metric=bytes')).status, 0);
  assert.equal((await compare(even, uneven, '--threshold=5,5')).status, 2);
  assert.equal((await compare(even, '/nonexistent', '--threshold=5')).status, 1);
});

test('a run that crashed early does not pass', async () => {
  const crashed = await syntheticJob({ ending: 'segv', steps: 1 });
  const { status, stdout } = await compare(even, crashed, '--threshold=1000');
  assert.equal(status, 3);
  assert.match(stdout, /B did not complete: Rank 2 died/);
});

test('a kept summary is a baseline, however an editor saved it', async () => {
  const saved = `\ufeff${(await reportText(even, '--format=json')).replaceAll('\n', '\r\n')}`;
  const baseline = writeFile(scratch(), 'baseline.JSON', saved);
  assertNear((await compareJson(baseline, uneven)).metrics.elapsed.change, 0.5);
  fs.writeFileSync(baseline, '[]');
  assert.match((await compare(baseline, uneven)).stderr, /not a summary/);
});

test('compares hotspots, OpenMP regions and counters', async () => {
  const summary = JSON.parse(await reportText(even, '--format=json'));
  const files = [4, 12].map((seconds) => {
    const location = { function: 'f', file: 'f.c', line: seconds };
    const sampled = {
      hotspots: [{ function: 'f', seconds }],
      openmp: { regions: [{ location, count: 1, seconds }] },
      counters: [{ name: 'page faults', total: seconds }],
    };
    return writeFile(scratch(), 'run.json', JSON.stringify({ ...summary, ...sampled }));
  });
  const { hotspots, openmp, counters } = await compareJson(...files);
  assert.equal(hotspots[0].change_seconds_per_rank, 2);
  assert.deepEqual([openmp[0].change_seconds_per_rank, openmp[0].state], [2, 'kept']);
  assert.deepEqual(counters, [{ name: 'page faults', a: 4, b: 12, change: 2 }]);
});

test('shows strong and weak scaling', async () => {
  const runs = await Promise.all(
    [4, 1, 2].map((nodes) => syntheticJob({ nodes, work_us: 3600 / nodes })),
  );
  const { scaling } = await compareJson(...runs);
  assert.deepEqual(scaling.map(({ ranks }) => ranks), [4, 8, 16]);
  assertNear(scaling[2].speedup, 3.7);
  assertNear(scaling[2].scaling, 3.7 / 4);
  assertNear(scaling[2].computation, 1);
  assertNear(scaling[2].global, 0.9);
  const weak = await compareJson('--weak', even, await syntheticJob({ nodes: 4 }));
  assertNear(weak.scaling[1].scaling, 1);
  assertNear(weak.scaling[1].computation, 1);
});
