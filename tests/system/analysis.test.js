import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, test } from 'node:test';
import {
  MPIS,
  compile,
  itac,
  mpirun,
  run,
  runLocal,
  scratch,
  startCluster,
  trace,
} from '../support/index.js';
import { build } from '../support/paths.js';

const makeHaloTrace = `${build}/tests/analysis/make_halo_trace`;
const ownTimings = (stdout) => stdout.match(/^\{.*/gm).map((line) => JSON.parse(line));
const sum = (list) => list.reduce((total, { seconds }) => total + seconds, 0);

// Lazy binding would come between the program's reading of the clock and ours.
const compileWaits = (mpi) => compile('waits.c', { mpi, flags: ['-Wl,-z,now'] });

function assertNear(actual, expected, share, what) {
  assert.ok(Math.abs(actual - expected) <= share * expected, `${what}: ${actual} for ${expected}`);
}

function assertWaitsAsTimed({ stdout, summary }) {
  const timings = ownTimings(stdout);
  assert.equal(timings.length, 13);
  for (const { name, kind, seconds, line, lateLine } of timings) {
    const sites = summary.wait_sites.filter((site) => site.waits.line === line);
    assert.ok(seconds > 0.1 && sites.length, `${name}: ${seconds} s, ${sites.length} sites`);
    assert.deepEqual([sites[0].kind, sites[0].late.line], [kind, lateLine], name);
    assertNear(sum(sites), seconds, 0.03, name);
    assert.ok(summary.waits[kind] >= sites[0].seconds, name);
  }
  assert.deepEqual([summary.messages.unmatched, summary.messages.reversed], [0, 0]);
}

function assertChainStartsAtRankZero({ stdout, summary }) {
  const timings = ownTimings(stdout);
  const [finding] = summary.findings;
  assert.deepEqual([finding.kind, finding.ranks], ['late_sender', [0]]);
  const [waits, late] = finding.locations;
  assert.deepEqual([waits.function, waits.line], ['pass_on', timings[0].line]);
  assert.deepEqual([late.function, late.line], ['produce', timings[0].lateLine]);
  assert.ok(finding.seconds > 0.9 * sum(timings), `${finding.seconds} of ${sum(timings)}`);
  const { communication, serialisation, transfer } = summary.efficiency;
  assertNear(serialisation * transfer, communication, 1e-9, 'the product');
}

async function traceChain(...options) {
  return trace(await compileWaits(), { ranks: 3, args: ['chain'], options });
}

describe('waits', { concurrency: 2 }, () => {
  for (const mpi of MPIS) {
    test(`are as the program timed them, with ${mpi}`, async () => {
      assertWaitsAsTimed(await trace(await compileWaits(mpi), { mpi, ranks: 3 }));
    });
  }

  test('in a chain are charged to its start', async () => {
    assertChainStartsAtRankZero(await traceChain());
  });

  test('that a filter hides are not measured, and nothing is mispaired', async () => {
    const { summary } = await traceChain('--filter=-MPI_Recv');
    assert.equal(summary.waits.late_sender, null);
    assert.equal(summary.efficiency.transfer, null);
    const { matched, unmatched, reversed } = summary.messages;
    assert.deepEqual([matched, unmatched, reversed], [0, 6, 0]);
  });
});

async function haloTrace(parent) {
  const folder = `${parent}/halo.itac`;
  const truth = JSON.parse((await run([makeHaloTrace, folder, 6, 3, 3000])).stdout);
  const report = [itac, 'report', folder, '--format=json', '--recompute'];
  const serial = JSON.parse((await run(report)).stdout);
  assertNear(serial.waits.late_sender, truth.late_sender, 0.03, 'late sender');
  assert.equal(serial.messages.matched, truth.messages);
  return { report: [...report, '--parallel'], serial };
}

test('--parallel gives the serial result under mpirun', async () => {
  const { report, serial } = await haloTrace(scratch());
  for (const [mpi, tasks] of [['openmpi', 2], ['openmpi', 7], ['mpich', 3]]) {
    const { stdout, stderr } = await runLocal([...mpirun(mpi, tasks), ...report]);
    assert.doesNotMatch(stderr, /one task does/);
    assert.deepEqual(JSON.parse(stdout), serial, `${mpi} on ${tasks}`);
  }
});

describe('on nodes whose clocks are seconds apart', () => {
  let cluster;
  before(async () => {
    cluster = await startCluster({ nodes: 2, env: { SKEW: 5 } });
  });
  after(() => cluster.stop());

  test('waits are as the program timed them', async () => {
    const result = await cluster.trace(['-N2', '-n3', await compileWaits()]);
    assertWaitsAsTimed(result);
    assert.ok(result.summary.clocks.error_seconds > 0);
    assert.match(result.report, /clocks agree to within/);
  });

  test('--parallel gives the serial result under srun', async () => {
    const cwd = cluster.folder();
    const { report, serial } = await haloTrace(cwd);
    for (const tasks of [1, 2, 3]) {
      const { stdout, stderr } = await cluster.srun([`-n${tasks}`, ...report], { cwd });
      assert.doesNotMatch(stderr, /one task does/);
      assert.deepEqual(JSON.parse(stdout), serial, `on ${tasks}`);
    }
    const withoutPmi = ['srun', '--mpi=none', '-n2', ...report, '-o', 'alone.json'];
    const { stderr } = await cluster.run(withoutPmi, { cwd });
    assert.match(stderr, /one task does the whole analysis, because .*--mpi=pmix/);
    assert.deepEqual(JSON.parse(fs.readFileSync(`${cwd}/alone.json`, 'utf8')), serial);
  });
});
