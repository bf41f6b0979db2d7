// Intel MPI's own options for ITAC, and its benchmarks. Run by `make test-mpis`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compile, mpirun, readResults, runLocal, stage } from '../support/index.js';
import { byFunction, testedMpis } from '../support/mpis.js';

const { mpi } = testedMpis.find(({ name }) => name === 'intel');
const ring = await compile('languages/ring.c', { mpi });

async function launch(...words) {
  const script = `source ${stage}/env/vars.sh; exec "$@"`;
  return readResults(await runLocal(['bash', '-c', script, 'bash', ...mpirun(mpi, 2), ...words]));
}

const recordedSendsAndBarriers = {
  '-trace': [100, 2],
  '-trace-imbalance': [100, 2],
  '-trace -trace-pt2pt': [100, 0],
  '-trace -trace-collectives': [0, 2],
};

for (const [options, expected] of Object.entries(recordedSendsAndBarriers)) {
  test(`mpirun ${options}`, async () => {
    const { summary } = await launch(...options.split(' '), ring);
    const { MPI_Send, MPI_Barrier } = byFunction(summary, 'recorded');
    assert.deepEqual([MPI_Send, MPI_Barrier, summary.messages.count], [...expected, 102]);
  });
}

test('IMB-MPI1 leaves no message unmatched', async () => {
  const { summary } = await launch('-trace', `${mpi}/bin/IMB-MPI1`, '-iter', 20, '-msglog', '0:16');
  assert.ok(summary.messages.count > 5000);
  assert.deepEqual([summary.messages.unmatched, summary.job.ending], [0, 'completed']);
});
