// What sampling and lock timing cost. `node sampling.bench.js locks` runs just that part.
// Everything shares one core, so that the aggregator's work shows in the program's time.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { compile, itac, readResults, runLocal, scratch, writeFile } from '../support/index.js';
import { meltInput } from '../support/lammps.js';
import {
  CORES,
  ROUNDS,
  chosen,
  discard,
  median,
  printRow,
  printTarget,
  sum,
  traceBytes,
} from './measure.js';

const RATE = 397;
const STEPS = 4000;
const LAMMPS = ['lmp', '-in', 'in.melt', '-log', 'none'];
const traced = (mode, argv) => [itac, 'run', `--mode=${mode}`, '--', ...argv];

async function onOneCore(argv, cwd = scratch()) {
  const env = { OMP_NUM_THREADS: '1', OMPI_MCA_ess_singleton_isolated: '1', DEBUGINFOD_URLS: '' };
  const start = performance.now();
  const result = await runLocal(['taskset', '-c', CORES[1], ...argv], { cwd, env });
  return { ...result, seconds: (performance.now() - start) / 1000 };
}

async function withPerf(cwd) {
  const record = ['perf', 'record', '-N', '-e', 'task-clock:u', '-F', RATE, '--call-graph', 'dwarf'];
  const result = await onOneCore([...record, '--', ...LAMMPS], cwd);
  const report = await onOneCore(['perf', 'report', '--stdio', '--no-children'], cwd);
  const top = [...report.stdout.matchAll(/^ +([\d.]+)% .* \[\.\] (.+)$/gm)];
  return {
    ...result,
    seconds: result.seconds + report.seconds,
    bytes: fs.statSync(`${cwd}/perf.data`).size,
    top: top.map(([, share, name]) => [name.trim(), +share]),
  };
}

async function withItac(mode, cwd) {
  const result = readResults(await onOneCore(traced(mode, LAMMPS), cwd));
  const { hotspots, threads } = result.summary;
  const top = hotspots.map((entry) => [entry.function, (100 * entry.seconds) / threads.cpu_seconds]);
  return { ...result, bytes: traceBytes(result), top };
}

function withInput() {
  const cwd = scratch();
  writeFile(cwd, 'in.melt', meltInput(STEPS));
  return cwd;
}

/** The CPU seconds of LAMMPS, and of the aggregator until LAMMPS ends. */
async function cpuSeconds(mode) {
  const script = `TIMEFORMAT='%3U %3S'; { time "$@" >/dev/null; } 2>&1
    for own in $(grep -lszx -- "$PWD" /proc/[0-9]*/cmdline); do
      cat "\${own%cmdline}"task/*/schedstat | awk '{ print $1 / 1e9 }'
    done`;
  const argv = ['bash', '-c', script, 'bash', ...LAMMPS];
  const result = await onOneCore(mode ? traced(mode, argv) : argv, withInput());
  const [user, system, ...aggregator] = result.stdout.match(/\S+/g).map(Number);
  assert.equal(aggregator.length > 0, Boolean(mode), 'the aggregator was not found');
  discard(result);
  return user + system + sum(aggregator);
}

/** A core's speed drifts by more than sampling costs. Runs that take turns on it drift alike. */
async function addedShare(mode) {
  const shares = [];
  for (let round = 0; round < (ROUNDS || 3); round++) {
    const [untraced, sampled] = await Promise.all([null, mode].map(cpuSeconds));
    printRow(`CPU, ${mode}`, untraced.toFixed(3), sampled.toFixed(3));
    shares.push(sampled / untraced - 1);
  }
  return median(shares);
}

async function lammps() {
  console.log(`LAMMPS, melt, ${STEPS} steps, one rank. Stacks at ${RATE} samples a second.`);
  const [light, full] = [await addedShare('trace'), await addedShare('hotspots')];
  printTarget('CPU time added by default', 100 * light, 1, '%');
  printTarget('CPU time added by hotspots', 100 * full, 3, '%');

  const untraced = await onOneCore(LAMMPS, withInput());
  const ours = await withItac('hotspots', withInput());
  const perf = await withPerf(withInput());
  const loop = ({ stdout }) => Number(stdout.match(/Loop time of (\S+)/)[1]);
  const around = (tool) => tool.seconds - loop(tool) - (untraced.seconds - loop(untraced));
  // What perf adds within the loop is left out, in its favour.
  const cost = around(ours) + Math.max(full, 0) * loop(ours);
  printRow('Up to a report', 'seconds', 'KB');
  printRow('hotspots', cost.toFixed(3), Math.round(ours.bytes / 1e3));
  printRow('perf', around(perf).toFixed(3), Math.round(perf.bytes / 1e3));
  printTarget("Time added, as a share of perf's", cost / around(perf), 0.5);
  printTarget("Data, as a share of perf's", ours.bytes / perf.bytes, 0.1);
  const show = ([name, share]) => `${share.toFixed(1).padStart(5)}% ${name}`.padEnd(58);
  console.log("The top five: ours, and perf's");
  for (let i = 0; i < 5; i++) console.log(show(ours.top[i]), show(perf.top[i]).trimEnd());
  [untraced, ours, perf].forEach(discard);
}

async function locks() {
  const program = await compile('../bench/lock_loop.c', { mpi: null, flags: ['-O2'] });
  const plain = Number((await onOneCore([program])).stdout);
  const timed = Number((await onOneCore(traced('locks', [program]))).stdout);
  console.log(`An uncontended lock and unlock: ${plain} ns, and ${timed} ns in the mode locks.`);
  printTarget('Added', timed - plain, 10, ' ns');
}

const parts = { lammps, locks };
for (const name of chosen(Object.keys(parts))) await parts[name]();
