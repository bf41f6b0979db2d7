// The whole analysis: against otf2-print, on a billion calls, and against the gain it predicts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { compile, itac, run, scratch, start, writeFile } from '../support/index.js';
import { meltInput } from '../support/lammps.js';
import { build, root } from '../support/paths.js';
import {
  ROUNDS,
  chosen,
  compileLoad,
  discard,
  median,
  printRow,
  printTarget,
  runPair,
  sum,
} from './measure.js';

async function timed(argv) {
  const began = performance.now();
  const result = await run(argv, { timeout: 900_000 });
  return { ...result, seconds: (performance.now() - began) / 1000 };
}

async function timedWithPeak(argv) {
  const began = performance.now();
  const { child, done } = start(argv, { timeout: 900_000 });
  let peakMiB = 0;
  const watch = setInterval(() => {
    if (child.exitCode !== null || child.signalCode) return;
    const status = fs.readFileSync(`/proc/${child.pid}/status`, 'utf8');
    peakMiB = Math.max(peakMiB, (status.match(/VmHWM:\s*(\d+)/)?.[1] ?? 0) / 1024);
  }, 20);
  const result = await done.finally(() => clearInterval(watch));
  return { ...result, peakMiB, seconds: (performance.now() - began) / 1000 };
}

async function fastest(argv) {
  let seconds = Infinity;
  for (let round = 0; round < (ROUNDS || 3); round++)
    seconds = Math.min(seconds, (await timed(argv)).seconds);
  return seconds;
}

const report = (folder) => [itac, 'report', folder, '--recompute', '--format=json', '--quiet'];

async function againstReading() {
  const load = await compileLoad();
  const melt = writeFile(scratch(), 'in.melt', meltInput(5000));
  const programs = {
    pingpong: [load, 'pingpong', 1000000],
    halo: [load, 'halo', 400000],
    allreduce: [load, 'allreduce', 1000000],
    lammps: ['lmp', '-in', melt, '-log', 'none'],
  };
  printRow('', 'calls', 'itac s', 'ns a call', 'otf2 s', 'ratio');
  let worst = 0;
  for (const [name, argv] of Object.entries(programs)) {
    const [ours, theirs] = [await runPair('trace', argv), await runPair('eztrace', argv)];
    const files = fs.readdirSync(theirs.cwd, { recursive: true });
    const anchor = files.find((file) => file.endsWith('.otf2'));
    const calls = sum(ours.summary.functions.map((entry) => entry.calls));
    const analysing = await fastest(report(ours.folder));
    const reading = await fastest(['otf2-print', '--silent', `${theirs.cwd}/${anchor}`]);
    const [perCall, ratio] = [(analysing * 1e9) / calls, analysing / reading];
    const [own, peer] = [analysing.toFixed(3), reading.toFixed(3)];
    printRow(name, calls, own, perCall.toFixed(0), peer, ratio.toFixed(2));
    worst = Math.max(worst, ratio);
    [ours, theirs].forEach(discard);
  }
  printTarget("The whole report, as a share of otf2-print's reading", worst, 1 / 3);
}

async function billionCalls() {
  const folder = `${scratch()}/halo.itac`;
  const calls = Number(process.env.CALLS ?? 1e9);
  const made = await timed([`${build}/tests/analysis/make_halo_trace`, folder, 64, 4, calls]);
  const truth = JSON.parse(made.stdout);
  const { stdout, seconds, peakMiB } = await timedWithPeak(report(folder));
  const { messages, waits } = JSON.parse(stdout);
  assert.deepEqual([messages.matched, messages.reversed], [truth.messages, 0]);
  assert.ok(Math.abs(waits.late_sender / truth.late_sender - 1) < 0.03);
  printTarget(`${truth.calls} calls of 64 ranks on 4 nodes`, seconds, calls / 1e7, ' s');
  printTarget('Memory', peakMiB, 512, ' MiB');
  fs.rmSync(folder, { recursive: true });
}

async function predictedGain() {
  const heat = await compile(`${root}/examples/unbalanced.c`, { flags: ['-O2'] });
  const [predicted, before, after] = [[], [], []];
  for (let round = 0; round < (ROUNDS || 5); round++) {
    const { summary } = await runPair('trace', [heat]);
    predicted.push(summary.findings[0].gain_seconds);
    before.push(summary.job.seconds);
    after.push((await runPair('trace', [heat, '--balanced'])).summary.job.seconds);
  }
  const gained = median(before) - median(after);
  const [foreseen, found] = [median(predicted).toFixed(3), gained.toFixed(3)];
  console.log(`Mending the example: ${foreseen} s predicted, ${found} s gained.`);
  printTarget('Their difference', 100 * Math.abs(median(predicted) / gained - 1), 10, '%');
}

const parts = { gain: predictedGain, reading: againstReading, billion: billionCalls };
for (const name of chosen(Object.keys(parts))) await parts[name]();
