// What an output directory that never answers costs a job, while it runs and at its end.
import { stall } from '../support/faults.js';
import { startCluster } from '../support/index.js';
import { ROUNDS, compileLoad, loadFigures, median, printTarget } from './measure.js';

const BOUND_SECONDS = 2;
const load = await compileLoad();
const cluster = await startCluster({ nodes: 1 });
const stalled = cluster.folder();
await stall(cluster, 'n1', stalled);

async function runInto(folder) {
  const args = ['--itac-trace', `--itac-output=${folder}/out`, '-n2', load, 'halo', 1_500_000];
  const env = { ITAC_FINISH_TIMEOUT: BOUND_SECONDS, OMPI_MCA_mpi_yield_when_idle: 0 };
  const began = performance.now();
  const figures = loadFigures(await cluster.srun(args, { env }));
  const loop = (figures.ns_per_call * figures.calls) / 2 / 1e9;
  return { loop, rest: (performance.now() - began) / 1000 - loop };
}

const [healthy, stuck] = [[], []];
for (let round = 0; round < (ROUNDS || 5); round++) {
  healthy.push(await runInto(cluster.folder()));
  stuck.push(await runInto(stalled));
}
cluster.stop();
const typical = (runs, key) => median(runs.map((run) => run[key]));
const slowdown = 100 * (typical(stuck, 'loop') / typical(healthy, 'loop') - 1);
printTarget('A stalled output directory adds to the running job', slowdown, 5, '%');
printTarget('and to its end', typical(stuck, 'rest') - typical(healthy, 'rest'), BOUND_SECONDS, ' s');
