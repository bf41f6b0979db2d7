// Deadlocks are found across nodes and told once; long waits are not deadlocks.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { markedLine } from '../support/faults.js';
import { compile, itac, readResults, run, startCluster, waitFor } from '../support/index.js';

const hang = await compile('hang.c');
const cluster = await startCluster({ env: { CPUS: 8 } });
after(cluster.stop);
const fourRanks = ['-N2', '--ntasks-per-node=2', hang];
const at = (mark) => `\\w+ \\(hang\\.c:${markedLine('hang.c', mark)}\\)`;

describe('hangs', { concurrency: 3 }, () => {
  for (const [kind, ranks, ...sentences] of [
    ['sends', [0, 2], `Rank 0 waits in MPI_Send at ${at('sends')} for rank 2`, 'Rank 2 waits in MPI_Send .* for rank 0'],
    ['collective', [0, 1, 2, 3], `Rank 0 waits in MPI_Barrier at ${at('barrier')} for rank 3`, `Rank 3 waits in MPI_Recv at ${at('stray')} for rank 0`],
    ['wildcard', [1], `Rank 1 waits in MPI_Recv at ${at('wildcard')} for any rank`, `has gone on to MPI_Finalize at ${at('finalize')}`],
    ['waitall', [0, 2], `Rank 0 waits in MPI_Waitall at ${at('waitall')} for rank 2\\.`, 'Rank 2 waits in MPI_Waitall .* for rank 0\\.'],
  ])
    test(`through ${kind}, ended by VT_DEADLOCK_TIMEOUT`, async () => {
      const env = { VT_DEADLOCK_TIMEOUT: '1s' };
      const result = await cluster.trace([...fourRanks, kind], { env, check: false });
      assert.notEqual(result.status, 0);
      assert.equal(result.stderr.match(/The job is deadlocked/g).length, 1);
      assert.equal(result.summary.job.ending, 'deadlock');
      const [finding] = result.summary.findings;
      assert.equal(finding.kind, 'deadlock', result.report);
      assert.deepEqual(finding.ranks, ranks);
      for (const sentence of sentences) {
        assert.match(result.stderr, new RegExp(sentence));
        assert.match(finding.text, new RegExp(sentence));
      }
    });

  test('by default the job is told, shown by itac status, and left to the user', async () => {
    const cwd = cluster.folder();
    const job = cluster.start(['srun', '--mpi=pmix', '--itac-trace=profile', '-Jstuck', ...fourRanks, 'cycle'], { cwd });
    await waitFor(() => job.stderr.includes('Rank 3 waits'), 'the deadlock to be told');
    const id = (await cluster.run(['squeue', '-h', '-nstuck', '-tR', '-o%i'])).stdout.trim();
    const status = (await cluster.run(['itac', 'status', id])).stdout.replace(/\s+/g, ' ');
    assert.match(status, /4 ranks on 2 nodes, running for/);
    assert.match(status, new RegExp(`ranks 0-3 in MPI_Recv ${at('cycle')} [\\d.]+ s ranks 0-3`));
    assert.match(status, /This is a deadlock/);
    const [folder] = (await run([itac, 'status'], { cwd })).stdout.match(/\S+\.itac/);
    const report = await run([itac, 'report', folder, '--format', 'json'], { cwd });
    assert.equal(JSON.parse(report.stdout).job.ending, 'running');

    await cluster.run(['scancel', id]);
    const result = readResults(await job.done);
    assert.equal(result.stderr.match(/The job is deadlocked/g).length, 1);
    assert.equal(result.summary.job.ending, 'deadlock');
    assert.match(result.summary.findings[0].text, /Rank 1 waits in MPI_Recv .* for rank 2 \(tag 4\)/);
  });

  for (const kind of ['slow', 'slow-threads'])
    test(`${kind} is no deadlock`, async () => {
      const result = await cluster.trace([...fourRanks, kind], { env: { VT_DEADLOCK_TIMEOUT: '1s' } });
      assert.doesNotMatch(result.stderr, /deadlock/i);
      assert.equal(result.summary.job.ending, 'completed');
    });
});
