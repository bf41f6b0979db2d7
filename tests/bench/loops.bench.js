// The time that each tool adds to a call. `node loops.bench.js halo poll` runs just those loops.
import assert from 'node:assert/strict';
import { stage } from '../support/index.js';
import {
  ROUNDS,
  chosen,
  compileLoad,
  discard,
  loadFigures,
  printRow,
  runPair,
  traceBytes,
  tracedCalls,
} from './measure.js';

const CALLS = 1_000_000; // on each rank
const CALLS_PER_STEP = { self: 3, poll: 2, pingpong: 2, halo: 5.1, unique: 3, 'threads-self': 3 };
const fortran = { source: 'mpi_load.F90' };
const withoutVT = ['-DWITH_VT', `-I${stage}/include`, `-L${stage}/slib`, '-lVTnull'];
const oneFunction = ['-finstrument-functions', '-finstrument-functions-exclude-function-list=loop'];

/** `peer` names the C loop that EZTrace runs, where it cannot run the loop itself. */
const loops = {
  null: {},
  self: {},
  poll: {},
  pingpong: {},
  halo: {},
  allreduce: {},
  unique: {},
  'fortran-null': { ...fortran, mode: 'null', peer: 'null' },
  'fortran-self': { ...fortran, mode: 'self', peer: 'self' },
  'f08-self': { ...fortran, flags: ['-DF08'], mode: 'self', peer: 'self' },
  'mpich-null': { mpi: 'mpich', mode: 'null' },
  'mpich-self': { mpi: 'mpich', mode: 'self' },
  'mpich-pingpong': { mpi: 'mpich', mode: 'pingpong' },
  'threads-null': { peer: 'null' },
  'threads-self': { peer: 'self' },
  region: { flags: [...withoutVT, `-Wl,-rpath,${stage}/slib`], peer: 'null' },
  function: { flags: oneFunction, peer: 'null' },
  filtered: { mode: 'null', options: ['--filter=-MPI_Send'] },
};

async function checkTrace(tool, result, loop) {
  const { calls } = loadFigures(result);
  if (result.summary) {
    const counted = result.summary.functions.reduce((total, entry) => total + entry.calls, 0);
    assert.ok(counted >= calls && counted < calls + 50, `totals of ${counted} for ${calls} calls`);
  }
  if (tool === 'untraced' || tool === 'profile') return;
  // A few calls lie outside the loop. EZTrace leaves out failed polls or not, by the function.
  const held = await tracedCalls(result);
  const wanted = loop.options && tool === 'trace' ? 0 : calls;
  if (held < wanted || held >= wanted + 50) {
    console.log(`${tool}: the trace holds ${held} calls of ${wanted}`);
    if (tool === 'trace') process.exitCode = 1;
  }
}

/** Each tool's best time for one call, and the size of its trace. */
async function measure(name, tools) {
  const loop = loops[name] ?? {};
  const mode = loop.mode ?? name;
  const argv = [await compileLoad(loop), mode, Math.round(CALLS / (CALLS_PER_STEP[mode] ?? 1))];
  const best = {};
  for (let round = 0; round < (ROUNDS || 3); round++) {
    for (const tool of tools) {
      const result = await runPair(tool, argv, loop);
      const { ns_per_call: ns, calls } = loadFigures(result);
      best[tool] = Math.min(best[tool] ?? Infinity, ns);
      if (round === 0 || tool === 'trace') await checkTrace(tool, result, loop);
      if (tool === 'trace') best.bytes = traceBytes(result) / calls;
      discard(result);
    }
  }
  return best;
}

const names = chosen(Object.keys(loops));
const floor = (await measure('floor', ['untraced'])).untraced;
console.log(`Nanoseconds a call. The floor, two counter reads and a store, is ${floor}.`);
printRow('', '', 'added by', 'added by', 'added by', 'trace /', 'profile /', 'bytes');
printRow('loop', 'untraced', 'trace', 'profile', 'EZTrace', 'EZTrace', 'floor', 'a call');

const peerAdds = {};
const missed = [];
for (const name of names) {
  const { peer = name } = loops[name];
  const best = await measure(name, [
    'untraced',
    'trace',
    'profile',
    ...(peer === name ? ['eztrace'] : []),
  ]);
  if (!(peer in peerAdds)) {
    const { eztrace, untraced } =
      peer === name ? best : await measure(peer, ['untraced', 'eztrace']);
    peerAdds[peer] = eztrace - untraced;
  }
  const [trace, profile] = [best.trace - best.untraced, best.profile - best.untraced];
  const times = [best.untraced, trace, profile, peerAdds[peer]].map((ns) => ns.toFixed(1));
  const ratios = [trace / peerAdds[peer], profile / floor, best.bytes].map((x) => x.toFixed(2));
  printRow(name, ...times, ...ratios);
  if (trace > peerAdds[peer] / 3) missed.push(name);
}
console.log(
  `At most a third of EZTrace: ${missed.length ? `MISSED on ${missed.join(', ')}` : 'met'}`,
);
