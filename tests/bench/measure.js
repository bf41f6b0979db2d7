// What the benchmarks share: a job on two cores under each tool, and tables with targets.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { mpiCommand } from '../support/compile.js';
import { countCalls } from '../support/events.js';
import { compile, itac, readResults, run, runLocal, scratch } from '../support/index.js';

export const ROUNDS = Number(process.env.ROUNDS ?? 0);

/** The names on the command line, or all of `known`. */
export function chosen(known) {
  const names = process.argv.slice(2);
  for (const name of names)
    assert.ok(known.includes(name), `${name} is none of ${known.join(' ')}`);
  return names.length ? names : known;
}

/** The first two cores that we may use, each by one of its hardware threads. */
function twoCores() {
  const expand = (list) =>
    list.split(',').flatMap((range) => {
      const [first, last = first] = range.split('-').map(Number);
      return Array.from({ length: last - first + 1 }, (_, i) => first + i);
    });
  const status = fs.readFileSync('/proc/self/status', 'utf8');
  const allowed = expand(status.match(/Cpus_allowed_list:\s*(\S+)/)[1]);
  const topology = `/sys/devices/system/cpu/cpu${allowed[0]}/topology/thread_siblings_list`;
  const siblings = expand(fs.readFileSync(topology, 'utf8'));
  return [allowed[0], allowed.find((cpu) => !siblings.includes(cpu)) ?? allowed.at(-1)];
}

export const CORES = twoCores();

/** What goes before the launcher, and before each rank. */
function wrappers(tool, mpi, options) {
  if (tool === 'untraced') return [[], []];
  if (tool === 'eztrace') return [[], ['eztrace', '-t', mpi]];
  return [[itac, 'run', `--mode=${tool}`, ...options, '--'], []];
}

/**
 * Runs two ranks, each pinned to a core, under `tool`: untraced, trace, profile or eztrace. The
 * aggregator has to share those cores. Adds the wall time in `seconds` to the result.
 */
export async function runPair(tool, argv, { mpi = 'openmpi', options = [], cwd, env } = {}) {
  const [outer, inner] = wrappers(tool, mpi, options);
  const [first, second] = CORES.map((core) => ['-np', 1, 'taskset', '-c', core, ...inner, ...argv]);
  const command = [...outer, mpiCommand(mpi, 'mpirun'), ...first, ':', ...second];
  const start = performance.now();
  const result = await runLocal(['taskset', '-c', CORES.join(), ...command], {
    cwd: cwd ?? scratch(),
    env: { OMPI_MCA_mpi_yield_when_idle: '0', OMP_NUM_THREADS: '1', ...env },
    timeout: 600_000,
  });
  result.seconds = (performance.now() - start) / 1000;
  return outer.length ? readResults(result) : result;
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const median = (numbers) => [...numbers].sort((a, b) => a - b)[numbers.length >> 1];

function eztraceFolder(cwd) {
  return path.join(
    cwd,
    fs.readdirSync(cwd).find((name) => name.endsWith('_trace')),
  );
}

/** The bytes of a run's trace. The reports that we leave beside ours are no part of it. */
export function traceBytes({ folder, cwd }) {
  const top = folder ?? eztraceFolder(cwd);
  const names = fs.readdirSync(top, { recursive: true });
  const parts = names.filter((name) => !/^(report|summary|analysis)\./.test(name));
  const files = parts.map((name) => fs.statSync(path.join(top, name))).filter((s) => s.isFile());
  return sum(files.map((file) => file.size));
}

/** The calls that a run's trace holds, by decoding all of it. */
export async function tracedCalls({ folder, cwd }) {
  if (folder) return sum(Object.values(await countCalls(folder)));
  const flags = (await run(['pkg-config', '--cflags', '--libs', 'otf2'])).stdout.match(/\S+/g);
  const counter = await compile('../bench/otf2_count.c', { mpi: null, flags });
  return Number((await run([counter, `${eztraceFolder(cwd)}/eztrace_log.otf2`])).stdout);
}

export function discard({ cwd }) {
  fs.rmSync(cwd, { recursive: true });
}

/** The key=value pairs that mpi_load prints. */
export function loadFigures({ stdout }) {
  return Object.fromEntries([...stdout.matchAll(/(\w+)=([\d.]+)/g)].map(([, k, v]) => [k, +v]));
}

export function compileLoad({ source = 'mpi_load.c', mpi, flags = [] } = {}) {
  return compile(`../bench/${source}`, { mpi, flags: ['-O2', ...flags] });
}

export function printRow(name, ...cells) {
  console.log(String(name).padEnd(16) + cells.map((cell) => String(cell).padStart(10)).join(''));
}

/** Prints a figure beside the most that it may be. */
export function printTarget(what, value, limit, unit = '') {
  const [shown, most] = [value, limit].map((number) => `${+number.toPrecision(3)}${unit}`);
  console.log(`${what}: ${shown}, at most ${most}: ${value <= limit ? 'met' : 'MISSED'}`);
}
