// Real programs under each tool. `node applications.bench.js lammps` runs just that one.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { scratch, writeFile } from '../support/index.js';
import { meltInput } from '../support/lammps.js';
import {
  ROUNDS,
  chosen,
  discard,
  printRow,
  printTarget,
  runPair,
  sum,
  traceBytes,
  tracedCalls,
} from './measure.js';

const TOOLS = process.env.TOOLS?.split(',') ?? ['untraced', 'trace', 'profile', 'eztrace'];

/** Debian's example, at N=2000 on a grid of 1 by 2. */
function hpccInput() {
  return fs
    .readFileSync('/usr/share/doc/hpcc/examples/_hpccinf.txt', 'utf8')
    .replace(/^\d+(\s+Ns)$/m, '2000$1')
    .replace(/^\d+(\s+Ps)$/m, '1$1');
}

const applications = {
  lammps: {
    title: 'LAMMPS, melt, 5,000 steps. Speed: steps a second.',
    rounds: 3,
    input: () => ['in.melt', meltInput(5000)],
    argv: ['lmp', '-in', 'in.melt', '-log', 'none'],
    speed: ({ stdout }) => 5000 / Number(stdout.match(/Loop time of (\S+)/)[1]),
    judge: ({ trace, eztrace }) =>
      eztrace && printTarget("Size as a share of EZTrace's", trace.bytes / eztrace.bytes, 0.1),
  },
  hpcc: {
    title: 'hpcc, N=2000. Speed: millions of MPIRandomAccess updates a second.',
    rounds: 1,
    input: () => ['hpccinf.txt', hpccInput()],
    argv: ['hpcc'],
    speed({ cwd }) {
      const output = fs.readFileSync(`${cwd}/hpccoutf.txt`, 'utf8');
      assert.match(output, /^Success=1$/m);
      return 1000 * Number(output.match(/^MPIRandomAccess_GUPs=(\S+)/m)[1]);
    },
    judge: ({ trace }) => printTarget('Size', trace.bytes / 1e6, 8, ' MB'),
  },
};

async function runOnce(application, tool) {
  const cwd = scratch();
  writeFile(cwd, ...application.input());
  const result = await runPair(tool, application.argv, { cwd, env: { OPENBLAS_NUM_THREADS: '1' } });
  const figures = { speed: application.speed(result), seconds: result.seconds };
  if (tool === 'trace' || tool === 'eztrace') {
    figures.bytes = traceBytes(result);
    figures.calls = await tracedCalls(result);
  }
  if (tool === 'trace') {
    const { functions, messages } = result.summary;
    assert.ok(figures.calls >= sum(functions.map((entry) => entry.calls)), 'calls are missing');
    assert.equal(messages.unmatched, 0);
  }
  discard(result);
  return figures;
}

for (const name of chosen(Object.keys(applications))) {
  const application = applications[name];
  const best = {};
  for (let round = 0; round < (ROUNDS || application.rounds); round++) {
    for (const tool of TOOLS) {
      const figures = await runOnce(application, tool);
      if (!best[tool] || figures.speed > best[tool].speed) best[tool] = figures;
    }
  }
  console.log(application.title);
  printRow('', 'seconds', 'speed', 'share', 'calls', 'MB', 'B a call');
  for (const [tool, { seconds, speed, calls, bytes }] of Object.entries(best)) {
    const share = speed / best[TOOLS[0]].speed;
    const size = bytes ? [calls, (bytes / 1e6).toFixed(2), (bytes / calls).toFixed(2)] : [];
    printRow(tool, seconds.toFixed(2), speed.toFixed(1), share.toFixed(3), ...size);
  }
  if (best.trace) application.judge(best);
}
