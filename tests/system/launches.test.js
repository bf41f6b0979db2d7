// Every way in which Slurm starts a program.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, describe, test } from 'node:test';
import {
  compile,
  mpiCommand,
  readResults,
  readSummary,
  startCluster,
  traceFolders,
  waitFor,
  writeFile,
} from '../support/index.js';
import { assertRing } from '../support/site.js';

const ring = await compile('site_ring.c');
const mpichRing = await compile('site_ring.c', { mpi: 'mpich' });
const cluster = await startCluster({ env: { CPUS: 16 } });
const srun = 'srun --mpi=pmix';
const mpirun = mpiCommand('openmpi', 'mpirun');
after(cluster.stop);

const summariesIn = (cwd) => traceFolders(cwd).map(readSummary);

/** mpirun does not wait for the report. */
async function finishedRun(result) {
  const done = () =>
    traceFolders(result.cwd).some((folder) => fs.existsSync(`${folder}/report.html`));
  await waitFor(done, `a report\n${result.stderr}`, 30_000);
  return readResults(result);
}

// Most of a batch job's time is spent waiting for the scheduler.
describe('launches', { concurrency: 4 }, () => {
  test('each step of a script has its own folder, and one can opt out (report 30)', async () => {
    const { cwd, job, output } = await cluster.sbatch(`#SBATCH -N2 --itac-trace
      ${srun} ${ring}
      ${srun} --itac-trace=off sh -c 'echo "preload: [$LD_PRELOAD]"; exec ${ring}'
      ${srun} --export=NONE --itac-trace=profile ${ring}
      VT_LOGFILE_PREFIX=$PWD/elsewhere ${srun} ${ring}`);
    assert.deepEqual(traceFolders(cwd), [0, 2].map((step) => `${cwd}/site_ring.${job}.${step}.itac`));
    assertRing(summariesIn(cwd)[0], 2);
    assertRing(summariesIn(cwd)[1], 2, { traced: false });
    assertRing(summariesIn(`${cwd}/elsewhere`)[0], 2);
    assert.match(output, /preload: \[\]/);
    assert.doesNotMatch(output, /no rank was traced/i);
  });

  test('salloc hands its options down, and a relative file holds after cd', async () => {
    const cwd = cluster.folder();
    writeFile(cwd, 'light.yaml', 'mode: profile\n');
    const script = `mkdir deeper && cd deeper && ${srun} ${ring}`;
    const options = ['-n2', '--itac-trace', '--itac-config=light.yaml'];
    await cluster.run(['salloc', ...options, 'sh', '-c', script], { cwd });
    assertRing(summariesIn(`${cwd}/deeper`)[0], 2, { traced: false });
  });

  test('a file that goes missing after submission does not fail the steps', async () => {
    const cwd = cluster.folder();
    writeFile(cwd, 'gone.yaml', 'mode: profile\n');
    const args = ['--itac-trace', '--itac-config=gone.yaml'];
    const result = await cluster.sbatch(`rm gone.yaml; ${srun} ${ring}`, { cwd, args });
    assertRing(readResults(result).summary, 1);
    assert.match(result.output, /gone.yaml: No such file/);
  });

  for (const exported of ['ALL', 'NONE'])
    test(`Open MPI's mpirun in a script, with --export=${exported}`, async () => {
      const result = await cluster.sbatch(`#SBATCH -N2 --ntasks-per-node=2 --itac-trace
#SBATCH --export=${exported}
        export PATH=/usr/bin:/bin SLURM_CONF=${cluster.dir}/slurm.conf SLURM_EXPORT_ENV=ALL
        export OMPI_MCA_orte_tmpdir_base=/dev/shm/$SLURM_JOB_ID OMPI_MCA_mpi_yield_when_idle=1
        ${mpirun} --bind-to none --mca pml ob1 --mca btl self,vader,tcp ${ring}`);
      assert.match(result.output, /4 ranks, sum 6/);
      assertRing(readResults(result).summary, 4);
    });

  test("MPICH's mpirun in a script, twice", async () => {
    const launch = `${mpiCommand('mpich', 'mpirun')} ${mpichRing}`;
    const { cwd, output } = await cluster.sbatch(`#SBATCH -N1 -n2 --itac-trace\n${launch}\n${launch}`);
    assert.equal(traceFolders(cwd).length, 2, output);
    for (const summary of summariesIn(cwd)) assertRing(summary, 2);
  });

  test('a wrapper script, even one that closes descriptors', async () => {
    const closeAll = 'for fd in /proc/$$/fd/*; do ((${fd##*/} < 3)) || eval "exec ${fd##*/}>&-"; done';
    const script = `hostname >/dev/null; ${closeAll}; ${ring} | tee log`;
    const result = await cluster.trace(['-N2', 'bash', '-c', script]);
    assertRing(result.summary, 2);
    assert.match(result.folder, /site_ring\.\d+\.0\.itac$/);
  });

  test('--multi-prog', async () => {
    const other = await compile('site_ring.c', { name: 'other' });
    const programs = writeFile(cluster.folder(), 'programs', `0 ${ring}\n1-2 ${other}\n`);
    assertRing((await cluster.trace(['-N2', '-n3', '--multi-prog', programs])).summary, 3);
  });

  test('a heterogeneous job is one run', async () => {
    const result = await cluster.trace(['-n2', '-wn1', ring, ':', '-n1', '-wn2', ring]);
    assert.equal(result.stdout, '3 ranks, sum 3\n');
    assertRing(result.summary, 3);
    assert.equal(result.stderr.trim().split('\n').filter((line) => /\.itac/.test(line)).length, 1);
  });

  test('each task of an array has its own folder', async () => {
    const { cwd } = await cluster.sbatch(`#SBATCH --array=1-2 --itac-trace\n${srun} ${ring}`);
    assert.equal(new Set(summariesIn(cwd).map((summary) => summary.job.id)).size, 2);
  });

  test('a requeued job keeps its first trace', async () => {
    const cwd = cluster.folder();
    const script = `#SBATCH --requeue --itac-trace\n${srun} ${ring}
      [ -n "$SLURM_RESTART_COUNT" ] || { echo $SLURM_JOB_ID >id; mv id first; sleep 60; }`;
    const job = cluster.sbatch(script, { cwd });
    await waitFor(() => fs.existsSync(`${cwd}/first`));
    const id = fs.readFileSync(`${cwd}/first`, 'utf8').trim();
    await cluster.run(['scontrol', 'requeue', id]);
    // Slurm would hold it back for two minutes, and refuses a start in the same second.
    const release = ['scontrol', 'update', `job=${id}`, 'StartTime=now+2'];
    await waitFor(async () => (await cluster.runAsRoot('login', release, { check: false })).status === 0);
    const { output } = await job;
    assert.equal(traceFolders(cwd).length, 2, output);
    for (const summary of summariesIn(cwd)) assertRing(summary, 1);
  });

  test('itac run inside srun, over two nodes', async () => {
    const result = await cluster.srun(['-N2', 'itac', 'run', '--mode=profile', '--', ring]);
    assertRing((await finishedRun(result)).summary, 2, { traced: false });
  });

  test('itac run outside srun, over two nodes', async () => {
    const result = await cluster.run(['itac', 'run', '--', 'srun', '--mpi=pmix', '-N2', ring]);
    assertRing(readResults(result).summary, 2);
    assert.doesNotMatch(result.stderr, /no rank was traced/i);
  });
});
