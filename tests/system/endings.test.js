// However a job ends, it leaves a report that says how.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { after, describe, test } from 'node:test';
import * as faults from '../support/faults.js';
import {
  compile,
  functionOf,
  readResults,
  startCluster,
  traceFolders,
  waitFor,
} from '../support/index.js';

const subject = await compile('fault_subject.c');
const cluster = await startCluster({ env: { CPUS: 8 } });
after(cluster.stop);
const twoNodes = ['-N2', '-n2', subject];

async function assertWhole(result, ending) {
  assert.equal(result.summary.job.ending, ending, result.report);
  assert.equal(result.summary.completeness.lost_events, 0);
  faults.assertAccounted(result);
  for (const { last_call: last } of result.summary.ranks) {
    assert.match(last.file, /fault_subject\.c$/);
    assert.ok(last.line > 0);
  }
  await faults.assertTidy(cluster, result);
}

async function awaitResults(job) {
  const result = await job.done;
  const hasReport = (folder) => fs.existsSync(`${folder}/summary.json`);
  await waitFor(() => traceFolders(job.cwd).some(hasReport), `a report after: ${result.stderr}`);
  await waitFor(async () => !(await faults.processesIn(cluster, job.cwd)).length);
  return readResults(result);
}

async function jobId(job) {
  const { stdout } = await cluster.run(['squeue', '-h', '-o', '%i %Z']);
  return stdout
    .split('\n')
    .find((line) => line.endsWith(` ${job.cwd}`))
    .split(' ')[0];
}

describe('endings', { concurrency: 2 }, () => {
  // Slurm looks at time limits twice a minute, so this one runs beside the others.
  test('the time limit', async () => {
    const job = await faults.startSubject(cluster, ['--time=5', ...twoNodes, 'idle']);
    const id = await jobId(job);
    await cluster.runAsRoot('login', ['scontrol', 'update', `JobId=${id}`, 'EndTime=now+1']);
    const result = await awaitResults(job);
    assert.match(result.stderr, /DUE TO TIME LIMIT/);
    await assertWhole(result, 'killed');
  });

  for (const [how, ending, words] of [
    ['segfault', 'failed', /died of SIGSEGV/],
    ['abort', 'failed', /MPI_Abort with code 7/],
    ['exit', 'failed', /exited with status 5 without MPI_Finalize/],
    ['kill', 'killed', /killed by SIGKILL/],
  ])
    test(`a rank's ${how}`, async () => {
      const result = await cluster.trace(['-K', ...twoNodes, how], { check: false });
      assert.notEqual(result.status, 0);
      assert.equal(result.summary.job.first_to_end.rank, 1, result.report);
      assert.match(result.summary.job.first_to_end.how, words);
      // Once -K ends the step, srun may stop passing on the nodes' lines.
      assert.ok((result.stderr.match(/Report: /g) ?? []).length <= 1);
      const line = faults.markedLine('fault_subject.c', 'exchange');
      assert.match(result.report, new RegExp(`^1 .* MPI_Sendrecv to rank 1 .*subject.c:${line}\\)`, 'm'));
      await assertWhole(result, ending);
    });

  test('a lack of memory', async () => {
    const job = await faults.startSubject(cluster, ['-K', ...twoNodes, 'hog']);
    const ranks = (await faults.processesIn(cluster, job.cwd)).filter(faults.isRank);
    // A control group of our own, of either version, in a mount that only n2 has.
    const group = `/sys/fs/cgroup/itac-test-${randomUUID()}`;
    const confine = `{ mount -t cgroup -o memory none /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup; } &&
      mkdir ${group} && cd ${group} && for limit in memory.limit_in_bytes memory.memsw.limit_in_bytes \\
      memory.max memory.swap.max; do [ ! -e $limit ] || echo 32M >$limit; done &&
      for pid; do [ ! /proc/$pid/ns/uts -ef /proc/$$/ns/uts ] || echo $pid >cgroup.procs; done`;
    await cluster.runAsRoot('n2', ['sh', '-c', confine, 'sh', ...ranks.map(({ pid }) => pid)]);
    await job.stop();
    const result = await awaitResults(job);
    await cluster.runAsRoot('n2', ['sh', '-c', `rmdir ${group} && umount /sys/fs/cgroup`]);
    assert.equal(result.summary.job.first_to_end.rank, 1);
    assert.match(result.report.replace(/\s+/g, ' '), /killed by SIGKILL.*a lack of memory/);
    await assertWhole(result, 'killed');
  });

  for (const [name, end] of [
    ['scancel of the job', async (job) => cluster.run(['scancel', await jobId(job)])],
    ['scancel of the step', async (job) => cluster.run(['scancel', `${await jobId(job)}.0`])],
    ['Ctrl-C', (job) => cluster.run(['sh', '-c', `kill -INT ${job.srunPid}; sleep 0.2; kill -INT ${job.srunPid}`])],
    ['srun killed', (job) => cluster.run(['sh', '-c', `kill -KILL ${job.srunPid}`])],
  ])
    test(name, async () => {
      const job = await faults.startSubject(cluster, [...twoNodes, 'until-told']);
      await end(job);
      await assertWhole(await awaitResults(job), 'killed');
    });
});

test('a lost node is named, and the rest is reported', async () => {
  const own = await startCluster();
  const job = await faults.startSubject(own, [...twoNodes, 'idle']);
  await waitFor(() => traceFolders(job.cwd).some((folder) => fs.existsSync(`${folder}/n2.totals`)));
  const everythingOnNode = `for p in /proc/[0-9]*; do [ "$p" != /proc/$$ ] &&
    [ "$p/ns/uts" -ef /proc/$$/ns/uts ] && pids="$pids \${p#/proc/}"; done; kill -KILL $pids`;
  await own.runAsRoot('n2', ['sh', '-c', everythingOnNode], { check: false });
  await own.runAsRoot('login', ['scontrol', 'update', 'NodeName=n2', 'State=DOWN', 'Reason=lost']);
  const result = readResults(await job.done);
  own.stop();
  assert.match(result.summary.job.ending, /killed|failed/);
  assert.match(result.summary.completeness.caveats.join(' '), /n2/);
  assert.ok(functionOf(result.summary, 'MPI_Sendrecv').calls >= 1000);
});
