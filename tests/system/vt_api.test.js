// ITAC's API, and functions instrumented by the compiler.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { readEvents, tally } from '../support/events.js';
import { compile, readResults, run, runLocal, stage } from '../support/index.js';
import { byFunction, programPath, traceEvents } from '../support/mpis.js';

const INCLUDE = `-I${stage}/include`;
const linked = (library) => [
  INCLUDE,
  `-L${stage}/slib`,
  `-Wl,-rpath,${stage}/slib`,
  `-l${library}`,
];

/** The calls of each region that the totals have. */
function regions({ summary }) {
  return byFunction({ functions: summary.functions.filter(({ group }) => group === 'user') });
}

const closed = ({ events }) => tally(events.filter(({ calls }) => calls).map(({ name }) => name));

function counters(events, process = 0) {
  const own = events.filter((event) => event.kind === 'counter' && event.process === process);
  return Object.fromEntries(own.map(({ name, bytes }) => [name, bytes]));
}

async function checkRegions(result, ranks) {
  const each = { 'Solver:step': 3, 'Halo:exchange': 3, 'Solver:work': 50, output: 1 };
  const expected = Object.entries(each).map(([name, calls]) => [name, calls * ranks]);
  assert.deepEqual(regions(result), Object.fromEntries(expected));
  assert.match(result.stdout, /^state 1$/m);
  const values = { 'Solver:residual': 0.25, cells: -7, words: 2 ** 32 + 2 };
  assert.deepEqual(counters(await readEvents(result.folder)), values);

  const times = [...result.stdout.matchAll(/seconds (\S+)/g)].map(([, text]) => Number(text));
  const seconds = byFunction(result.summary, 'total_seconds')['Solver:step'];
  assert.ok(
    seconds >= 0.03 * ranks && seconds <= 1.01 * times.reduce((a, b) => a + b),
    `${seconds}`,
  );

  const place = (name) => {
    const { file, line } = result.summary.sites.find((site) => site.name === name);
    return `${path.basename(file)}:${line}`;
  };
  const source = fs.readFileSync(programPath('vt/regions.c'), 'utf8').split('\n');
  const line = source.findIndex((text) => text.includes('the line of step')) + 1;
  assert.deepEqual(
    [place('Solver:step'), place('output')],
    [`regions.c:${line}`, 'generated.c:77'],
  );
}

test('regions, counters and pauses in an MPI program', async () => {
  const program = await compile('vt/regions.c', { flags: ['-DWITH_MPI', ...linked('VT')] });
  const result = await traceEvents(program);
  await checkRegions(result, 2);
  assert.equal(byFunction(result.summary).MPI_Barrier, 6);
});

test('the same without MPI or any launcher, shared and static', async () => {
  for (const flags of [linked('VTcs'), [INCLUDE, '-static', `${stage}/lib/libVTcs.a`]]) {
    const program = await compile('vt/regions.c', { mpi: null, flags });
    const result = readResults(await runLocal([program], { env: { VT_ROOT: stage } }));
    await checkRegions(result, 1);
    assert.equal(result.summary.job.ending, 'completed');
  }
});

test('libVTnull has the whole API, and records nothing', async () => {
  const program = await compile('vt/regions.c', { mpi: null, flags: linked('VTnull') });
  const { cwd, stdout, stderr } = await runLocal([program]);
  assert.deepEqual([fs.readdirSync(cwd), stderr], [[], '']);
  assert.match(stdout, /^state 2$/m);

  const header = fs.readFileSync(`${stage}/include/VT.h`, 'utf8');
  const declared = [...header.matchAll(/^\w+ (VT_[a-z_]+)\(/gm)].map(([, name]) => name);
  const shortened = { initialize: 'init', finalize: 'fini', thisloc: 'thisl' };
  const inFortran = (name) => `vt${shortened[name.slice(3)] ?? name.slice(3).replace('_', '')}_`;
  for (const library of ['slib/libVT.so', 'slib/libVTnull.so', 'lib/libVT.a', 'lib/libVTnull.a']) {
    const { stdout: symbols } = await run(['nm', '-g', `${stage}/${library}`]);
    for (const name of [...declared, ...declared.map(inFortran)])
      assert.ok(symbols.includes(` T ${name}\n`), `${library} lacks ${name}`);
  }
});

test('Fortran, paused before MPI starts', async () => {
  const result = await traceEvents(await compile('vt/regions.f', { flags: linked('VT') }));
  assert.deepEqual(regions(result), { 'Solver:step': 6, 'Halo:exchange': 6 });
  assert.equal(byFunction(result.summary).MPI_Barrier, 6);
  assert.deepEqual(counters(result.events, 1), { 'Solver:residual': 0.25 });
  assert.match(result.summary.sites.find(({ name }) => name === 'Solver:step').file, /regions\.f$/);
});

test("C++'s guards", async () => {
  const program = await compile('vt/guards.cpp', { mpi: null, flags: linked('VT') });
  const result = readResults(await runLocal([program]));
  assert.deepEqual(regions(result), { 'Solver:attempt': 4, 'Solver:fail': 4 });
  for (const { file } of result.summary.sites) assert.match(file, /guards\.cpp$/);
});

test('instrumented functions are regions, and filters know their names', async () => {
  const program = await compile('vt/instrumented.cpp', { flags: ['-finstrument-functions'] });
  const all = await traceEvents(program);
  const calls = { main: 2, solve: 2, relax: 10, 'mesh::cell<int>': 100, give_up: 2 };
  assert.deepEqual(regions(all), calls);
  assert.equal(closed(all)['(region)'], 116);

  const some = await traceEvents(program, { options: ['--filter=-mesh::*,-relax'] });
  assert.deepEqual(regions(some), calls);
  assert.deepEqual([closed(some)['(region)'], closed(some).MPI_Barrier], [6, 10]);
});
