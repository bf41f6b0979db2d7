// Locks, OpenMP, thread placement and counters, against what programs measure themselves.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, test } from 'node:test';
import { compile, itac, mpirun, run, startCluster } from '../support/index.js';
import { build, root } from '../support/paths.js';
import { assertClose, sample, told } from '../support/self_timing.js';

const plain = (source, ...flags) => compile(source, { mpi: null, flags: ['-O2', ...flags] });
const findingOf = (summary, kind) => summary.findings.find((finding) => finding.kind === kind);
const firstCore = /Cpus_allowed_list:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status'))[1];
const LOADED = 0.05; // a thread may lose its core between its own clock and ours

function lockAt(summary, kind, line) {
  const found = summary.locks.filter(
    (lock) => lock.kind === kind && lock.locations[0].line === line,
  );
  assert.ok(found.length, `no ${kind} at line ${line}: ${JSON.stringify(summary.locks)}`);
  return found[0];
}

describe('locks', { concurrency: 3 }, () => {
  test('each kind of wait has its time and its line', async () => {
    const { summary, own } = await sample('locks', [await plain('lock_waits.cpp')]);
    const { holder, ...waits } = own;
    assert.equal(Object.keys(waits).length, 7);
    for (const [kind, { seconds, line }] of Object.entries(waits))
      if (seconds > LOADED) assertClose(lockAt(summary, kind, line).seconds, seconds, kind, LOADED);
    assert.equal(lockAt(summary, 'mutex', waits.mutex.line).locations[1].line, holder.line);
    const idle = summary.locks.find((lock) => lock.locations[0].function === 'idle');
    assert.ok(idle.seconds > 0.5 && idle.spin_seconds < 0.05);
    const blamed = summary.findings.flatMap((finding) => finding.locations);
    assert.ok(blamed.length && blamed.every((place) => place.function !== 'idle'));
  });

  test('a wait that never ends outlasts a kill', async () => {
    const argv = [await plain('lock_waits.cpp')];
    const { summary } = await sample('locks', argv, { env: { HANG: '1' }, check: false });
    const stuck = summary.locks.find((lock) => lock.kind === 'mutex');
    assert.deepEqual(
      stuck.locations.map((place) => place.function),
      ['main', 'helper'],
    );
  });

  test("TBB's idle workers wait, and are no finding", async () => {
    const { summary } = await sample('locks', [await plain('idle_tbb.cpp', '-ltbb')]);
    const idle = summary.locks.filter((lock) => lock.kind === 'idle_worker');
    assert.ok(idle.length, JSON.stringify(summary.locks));
    assert.deepEqual(summary.findings, []);
  });

  test('the needless mutex is found, and compare shows its mending', async () => {
    const source = path.join(root, 'examples/needless_mutex.c');
    const slow = await sample('locks', [await plain(source)]);
    const mended = await sample('locks', [await plain(source, '-DMENDED')]);
    assert.equal(mended.stdout, slow.stdout);
    const line = fs.readFileSync(source, 'utf8').split('\n').indexOf('#ifndef MENDED') + 2;
    const { locations } = findingOf(slow.summary, 'lock_contention');
    assert.deepEqual(
      locations.map((place) => place.line),
      [line, line],
    );
    const left = mended.summary.locks.find((lock) => lock.kind === 'mutex')?.seconds ?? 0;
    assert.ok(left < lockAt(slow.summary, 'mutex', line).seconds / 2);
    const { stdout } = await run([itac, 'compare', slow.folder, mended.folder]);
    assert.match(stdout, /^mutex .*needless_mutex/m);
  });
});

describe('OpenMP', { concurrency: 3 }, () => {
  async function withClang() {
    const program = path.join(build, 'test-programs/openmp_regions_clang');
    const source = path.join(root, 'tests/programs/openmp_regions.c');
    fs.mkdirSync(path.dirname(program), { recursive: true });
    await run(['clang', '-g', '-O2', '-fopenmp', source, '-o', program]);
    return [program];
  }
  const commands = {
    libgomp: async () => [await plain('openmp_regions.c', '-fopenmp')],
    "LLVM's runtime": withClang,
    'a libgomp that only a module sees': async () => [
      await plain('load_privately.c', '-ldl'),
      await plain('openmp_regions.c', '-fopenmp', '-shared', '-fPIC'),
      'run_regions',
    ],
  };
  for (const [name, command] of Object.entries(commands)) {
    test(`regions and critical sections with ${name}`, async () => {
      const { summary, own } = await sample('locks', await command());
      const { regions, serial_seconds: serial } = summary.openmp;
      const uneven = regions.find((region) => region.count === 4);
      assert.equal(uneven.location.line, own.region.line);
      assertClose(uneven.threads, 2, 'threads', 0);
      assertClose(uneven.seconds, own.region.seconds, 'region', LOADED);
      assertClose(uneven.imbalance_seconds, own.imbalance.seconds, 'imbalance', 2 * LOADED);
      assert.ok(serial >= 0.19);
      assert.equal(regions.filter((region) => region.imbalance_seconds === null).length, 1);
      assert.ok(findingOf(summary, 'openmp_imbalance'));
      const critical = summary.locks.find((lock) => lock.kind === 'critical');
      assertClose(critical?.seconds ?? 0, own.critical.seconds, 'critical', LOADED);
    });
  }
});

describe('threads and counters', () => {
  test('more threads than cores', async () => {
    const argv = ['taskset', '-c', firstCore, await plain('busy_threads.c'), 4];
    const { summary } = await sample('hotspots', argv);
    assert.match(findingOf(summary, 'oversubscription').advice, /--cpus-per-task=4/);
    const { count, concurrency, cpu_use: use } = summary.threads;
    assert.equal(count, 4);
    assert.ok(concurrency.indexOf(Math.max(...concurrency)) > 1);
    assert.ok(use.indexOf(Math.max(...use)) <= 1);
  });

  const skip = os.availableParallelism() < 2 && 'needs two cores';
  test('ranks that are bound to the same core', { skip }, async () => {
    const bound = ['taskset', '-c', firstCore, await plain('busy_threads.c'), 1];
    const { summary } = await sample('locks', [...mpirun('mpich', 2), ...bound]);
    const { ranks, advice } = findingOf(summary, 'shared_cores');
    assert.deepEqual(ranks, [0, 1]);
    assert.match(advice, /--cpu-bind=cores/);
  });

  test('idle cores; counted events; a missing counter is not measured', async () => {
    const pages = 8000;
    const { summary, report } = await sample('locks', [await plain('busy_threads.c'), 1, pages], {
      options: ['--counters=Page-Faults, no-such-event'],
      env: { SLURM_CPUS_ON_NODE: '8' },
    });
    assert.match(findingOf(summary, 'idle_cores').advice, /--cpus-per-task=1/);
    const total = (name) => summary.counters.find((counter) => counter.name === name).total;
    assertClose(total('Page-Faults'), pages, 'page faults');
    assert.ok(total('memory') >= pages * 4096 * 0.95);
    assert.equal(total('no-such-event'), null);
    assert.match(report, /no-such-event +not measured/);
  });
});

test('under srun, as an ordinary user, dynamic and static programs are sampled', async (context) => {
  const cluster = await startCluster({ nodes: 1 });
  context.after(cluster.stop);
  for (const flags of [[], ['-static']]) {
    const program = await plain('hot_functions.c', ...flags);
    const { summary, stdout } = await cluster.trace(['--itac-trace=hotspots,locks', '-n1', program]);
    const worker = summary.hotspots.find((entry) => entry.function === 'worker');
    assertClose(worker.seconds, told(stdout).worker.seconds, 'worker');
    assert.equal(summary.job.ending, 'completed');
  }
});
