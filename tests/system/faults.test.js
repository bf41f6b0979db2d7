// Whatever fails in our code or around it, the job keeps its results and its exit code.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, describe, test } from 'node:test';
import * as faults from '../support/faults.js';
import {
  compile,
  functionOf,
  itac,
  libVT,
  readResults,
  run,
  runLocal,
  scratch,
  stage,
  startCluster,
  traceFolders,
  waitFor,
} from '../support/index.js';

const subject = await compile('fault_subject.c');
const cluster = await startCluster({ env: { CPUS: 8 } });
after(cluster.stop);
const twoNodes = ['-N2', '-n2', subject];
const oneNode = ['-wn1', '-n2', subject];

/** Our lines on stderr, other than the verdict. */
const warnings = ({ stderr }) => (stderr.match(/itac: .*/g) ?? []).filter((line) => !/Report: /.test(line));

function assertUnharmed(result, steps) {
  assert.equal(result.status, 0, result.stderr);
  assert.equal(result.stdout, `value ${2 * steps}\n`);
}

function assertOneWarning(result, ...patterns) {
  assert.equal(warnings(result).length, 1, result.stderr);
  for (const pattern of patterns) assert.match(warnings(result)[0], pattern);
}

/** A new folder that is a file system of its own on n1. */
async function mountOnNode(options) {
  const folder = cluster.folder();
  await cluster.runAsRoot('n1', ['mount', '-t', 'tmpfs', '-o', options, 'small', folder]);
  return folder;
}

describe('the aggregator', { concurrency: 2 }, () => {
  for (const [name, words] of [
    ['KILL', /ended early/],
    ['STOP', /held up/],
  ])
    test(`gets SIG${name}`, async () => {
      const job = await faults.startSubject(cluster, [...twoNodes, 'until-told', 50_000]);
      const aggregators = (await faults.processesIn(cluster, job.cwd)).filter(faults.isAggregator);
      assert.equal(aggregators.length, 2);
      await faults.signal(cluster, name, aggregators);
      const result = readResults(await job.stop());
      assertUnharmed(result, 50_000);
      assertOneWarning(result, words);
      assert.equal(result.summary.job.ending, 'completed');
      assert.ok(result.summary.completeness.lost_events > 0);
      faults.assertAccounted(result, { exact: true });
      await faults.assertTidy(cluster, result);
    });

  test('is killed with no plugin, and the last rank starts another', async () => {
    const cwd = cluster.folder();
    const job = cluster.start(['srun', '--mpi=pmix', ...oneNode, 'idle'], { cwd, env: { LD_PRELOAD: libVT } });
    await waitFor(() => fs.existsSync(`${cwd}/running`));
    await faults.signal(cluster, 'KILL', (await faults.processesIn(cluster, cwd)).filter(faults.isAggregator));
    fs.writeFileSync(`${cwd}/stop`, '');
    const result = readResults(await job.done);
    assertUnharmed(result, 1000);
    assert.equal(result.summary.completeness.lost_events, 0);
    faults.assertAccounted(result, { exact: true });
  });

  test('is not installed', async () => {
    const prefix = scratch();
    for (const part of ['slib', 'lib']) fs.cpSync(`${stage}/${part}`, `${prefix}/${part}`, { recursive: true });
    const broken = await startCluster({ prefix, nodes: 1 });
    const result = await broken.srun(['--itac-trace', '-n2', subject, 'finish']);
    assertUnharmed(result, 1000);
    assertOneWarning(result, /itac-aggregator: No such file/);
    await faults.assertTidy(broken, result);
    broken.stop();
  });
});

describe('the output directory', { concurrency: 2 }, () => {
  test('fills up, and the report still fits', async () => {
    const small = await mountOnNode('size=1m');
    const run_ = await cluster.srun(['--itac-trace', `--itac-output=${small}/out`, ...oneNode, 'finish', 500_000]);
    assertUnharmed(run_, 500_000);
    assertOneWarning(run_, new RegExp(`${small}/out/n1.trace: No space left`));
    await cluster.runAsRoot('n1', ['cp', '-r', `${small}/out`, run_.cwd]);
    const result = readResults(run_);
    assert.equal(result.summary.completeness.trace_truncated, true);
    faults.assertAccounted(result, { exact: true });
    await faults.assertTidy(cluster, result);
  });

  test('is read-only', async () => {
    const closed = await mountOnNode('ro');
    const result = await cluster.srun(['--itac-trace', `--itac-output=${closed}/out`, ...oneNode, 'finish', 50_000]);
    assertUnharmed(result, 50_000);
    assert.match(warnings(result)[0], new RegExp(`${closed}/out: Read-only file system`));
    await faults.assertTidy(cluster, result);
  });

  test('is not ours to write in, which one node of two says', async () => {
    const result = await cluster.srun(['--itac-trace', '--itac-output=/usr/out', ...twoNodes, 'finish']);
    assertUnharmed(result, 1000);
    assertOneWarning(result, /\/usr\/out: Permission denied/);
  });

  test('never answers', async () => {
    const stalled = cluster.folder();
    await faults.stall(cluster, 'n1', stalled);
    const args = ['--itac-trace', `--itac-output=${stalled}/out`, ...oneNode, 'finish', 100_000];
    const result = await cluster.srun(args, { env: { ITAC_FINISH_TIMEOUT: '2s' } });
    assertUnharmed(result, 100_000);
    assert.match(warnings(result)[0], new RegExp(`${stalled}/out did not answer in time`));
    await faults.assertTidy(cluster, result);
  });

  test('takes over from a full flush prefix', async () => {
    const small = await mountOnNode('size=4k');
    const result = await cluster.trace([`--itac-flush-prefix=${small}`, ...oneNode, 'finish', 200_000]);
    assertUnharmed(result, 200_000);
    assert.equal(result.summary.completeness.lost_events, 0);
    faults.assertAccounted(result, { exact: true });
    assert.equal((await cluster.runAsRoot('n1', ['ls', '-A', small])).stdout, '');
  });

  test('is given no more than max-size, with the start and the end', async () => {
    const result = await cluster.trace(['--itac-max-size=1M', ...twoNodes, 'finish', 1_500_000]);
    const files = fs.readdirSync(result.folder).filter((name) => /\.(trace|tail\d)$/.test(name));
    const bytes = files.reduce((sum, name) => sum + fs.statSync(`${result.folder}/${name}`).size, 0);
    assert.ok(bytes > 2 ** 19 && bytes <= 2 ** 20, `${bytes} bytes`);
    assert.equal(result.summary.completeness.trace_truncated, true);
    faults.assertAccounted(result, { exact: true });
    assert.equal(functionOf(result.summary, 'MPI_Comm_rank').recorded, 2);
    const { stdout } = await run([`${stage}/../tests/dump/trace_dump`, result.folder]);
    assert.equal(stdout.match(/MPI_Finalize/g).length, 2);
  });
});

describe('the program', { concurrency: 2 }, () => {
  for (const what of ['scribble', 'wipe'])
    test(`does a ${what} over its rings`, async () => {
      const result = await cluster.trace([...twoNodes, what, 50_000]);
      assertUnharmed(result, 50_000);
      assertOneWarning(result, /wrote over the tracer's memory on n2/);
      assert.equal(result.summary.job.ending, 'completed');
      faults.assertAccounted(result, { exact: true });
      await faults.assertTidy(cluster, result);
    });

  test('takes our descriptor for its own', async () => {
    const result = await cluster.trace([...twoNodes, 'close-files', 50_000]);
    assertUnharmed(result, 50_000);
    assert.equal(result.summary.completeness.lost_events, 0);
  });

  test('has closed the pipe that is its stderr', async () => {
    const script = 'exec 2> >(true); sleep 0.2; LD_PRELOAD=$1 exec "$2" finish';
    const result = await runLocal(['bash', '-c', script, 'bash', libVT, subject]);
    assertUnharmed(readResults(result), 1000);
  });

  for (const limit of ['-f 64', '-n 48', '-v 600000'])
    test(`runs under ulimit ${limit}`, async () => {
      const argv = ['srun', '--mpi=pmix', '--itac-trace', ...twoNodes, 'finish', 200_000];
      const script = `ulimit ${limit} && exec "$@"`;
      const result = readResults(await cluster.run(['bash', '-c', script, 'bash', ...argv]));
      assertUnharmed(result, 200_000);
      faults.assertAccounted(result, { exact: true });
    });

  test('runs untraced without the plugin, if ulimit -f leaves no room for shared memory', async () => {
    const argv = ['srun', '--mpi=pmix', ...twoNodes, 'finish'];
    const script = `ulimit -f 64 && LD_PRELOAD=${libVT} exec "$@"`;
    const result = await cluster.run(['bash', '-c', script, 'bash', ...argv]);
    assertUnharmed(result, 1000);
    assertOneWarning(result, /ulimit -f.*running untraced/);
  });
});

describe('a shared machine', () => {
  test('traces follow the umask, and hold no secret of the environment', async () => {
    const argv = ['srun', '--mpi=pmix', '--itac-trace', ...twoNodes, 'finish'];
    const env = { API_TOKEN: 'swordfish' };
    const { folder } = readResults(await cluster.run(['sh', '-c', 'umask 027 && exec "$@"', 'sh', ...argv], { env }));
    assert.equal(fs.statSync(folder).mode & 0o777, 0o750);
    for (const name of fs.readdirSync(folder)) {
      assert.equal(fs.statSync(`${folder}/${name}`).mode & 0o777, 0o640, name);
      assert.ok(!fs.readFileSync(`${folder}/${name}`).includes('swordfish'), name);
    }
  });

  test("another user's rank is not let into a run", async () => {
    const job = await faults.startSubject(cluster, [...oneNode, 'idle'], { env: { API_TOKEN: 'swordfish' } });
    const [aggregator] = (await faults.processesIn(cluster, job.cwd)).filter(faults.isAggregator);
    const { stdout: variables } = await cluster.runAsRoot('n1', ['cat', `/proc/${aggregator.pid}/environ`]);
    assert.doesNotMatch(variables, /swordfish/);
    const { stdout: sockets } = await cluster.runAsRoot('n1', ['cat', '/proc/net/unix']);
    const knock = await compile('fault_knock.c', { mpi: null });
    const knockAs = async (uid) =>
      (await cluster.runAsRoot('n1', ['setpriv', `--reuid=${uid}`, knock, sockets.match(/@(itac\.\S+)/)[1]])).stdout;
    assert.equal(await knockAs(4242), 'given a descriptor\n');
    assert.equal(await knockAs(4343), 'turned away\n');
    assertUnharmed(await job.stop(), 1000);
  });

  test('a program killed under itac run ends as it would have, with a report', async () => {
    const result = await runLocal([itac, 'run', '--', subject, 'segfault'], { check: false });
    assert.equal(result.signal, 'SIGSEGV');
    assert.equal(traceFolders(result.cwd).length, 1);
    assert.match(readResults(result).summary.job.first_to_end.how, /SIGSEGV/);
  });
});
