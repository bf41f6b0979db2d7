// Memory, and the time added to a short job. Parts: rank, aggregator, short.
import fs from 'node:fs';
import { itac, mpirun, runLocal, scratch, stage, startCluster } from '../support/index.js';
import {
  ROUNDS,
  chosen,
  compileLoad,
  discard,
  loadFigures,
  median,
  printTarget,
  runPair,
} from './measure.js';

const load = await compileLoad();

async function rank() {
  for (const steps of [500_000, 5_000_000]) {
    const peak = {};
    for (const tool of ['untraced', 'trace']) {
      const result = await runPair(tool, [load, 'self', steps]);
      peak[tool] = loadFigures(result).peak_kib / 1024;
      discard(result);
    }
    const what = `Memory added to a rank at ${(3 * steps) / 1e6} million calls`;
    printTarget(what, peak.trace - peak.untraced, 4, ' MiB');
  }
}

/** The peak so far, rings included, of the aggregator that works in `cwd`; 0 if there is none. */
function aggregatorPeakMiB(cwd) {
  for (const pid of fs.readdirSync('/proc').filter(Number)) {
    try {
      const exe = fs.readlinkSync(`/proc/${pid}/exe`);
      if (exe.startsWith(`${stage}/libexec`) && fs.readlinkSync(`/proc/${pid}/cwd`) === cwd)
        return fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1] / 1024;
    } catch {
      // It has just ended, or is another user's.
    }
  }
  return 0;
}

async function aggregator() {
  for (const steps of [25_000, 250_000]) {
    const cwd = scratch();
    let peak = 0;
    const watch = setInterval(() => (peak = Math.max(peak, aggregatorPeakMiB(cwd))), 20);
    await runLocal([itac, 'run', '--', ...mpirun('openmpi', 16), load, 'self', steps], { cwd });
    clearInterval(watch);
    if (!peak) throw new Error('the aggregator was never seen');
    const what = `Aggregator's memory with 16 ranks at ${(48 * steps) / 1e6} million calls`;
    printTarget(what, peak, 64, ' MiB');
    discard({ cwd });
  }
}

/** The median difference between the two jobs' times, run in turn. */
async function addedSeconds(untraced, traced) {
  const time = async (job) => {
    const start = performance.now();
    await job();
    return (performance.now() - start) / 1000;
  };
  const differences = [];
  for (let round = 0; round < (ROUNDS || 7); round++)
    differences.push((await time(traced)) - (await time(untraced)));
  return median(differences);
}

async function short() {
  const job = [load, 'halo', 100];
  const local = await addedSeconds(
    () => runPair('untraced', job),
    () => runPair('trace', job),
  );
  printTarget('Added to a short job by itac run, report included', local, 0.2, ' s');
  const cluster = await startCluster();
  const slurm = await addedSeconds(
    () => cluster.srun(['-N2', ...job]),
    () => cluster.trace(['-N2', ...job]),
  );
  cluster.stop();
  printTarget('Added to a short job on two nodes by --itac-trace', slurm, 0.2, ' s');
}

const parts = { rank, aggregator, short };
for (const name of chosen(Object.keys(parts))) await parts[name]();
