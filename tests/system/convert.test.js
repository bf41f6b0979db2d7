import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import {
  compile,
  itac,
  readResults,
  run,
  runLocal,
  scratch,
  trace,
  writeFile,
} from '../support/index.js';
import { meltInput } from '../support/lammps.js';
import { byFunction, compileScenarios } from '../support/mpis.js';
import { call, convert, job, readCube, readers, writeArchive } from '../support/otf2.js';
import { assertNear, reportJson, syntheticJob } from '../support/synthetic.js';

const sum = (numbers) => Object.values(numbers).reduce((total, number) => total + number, 0);
const read = async (source, format, ...options) =>
  readers[format]((await convert(source, format, ...options)).file);
const refusal = async (...args) => {
  const { status, stderr } = await run([itac, 'convert', ...args], { check: false });
  assert.notEqual(status, 0);
  return stderr;
};

// In step i, from 1000 * i microseconds, rank 0 sends i bytes to rank 1, which waits 100 for them,
// and rank 1 sends 5000 to rank 2. Then all meet. Enough steps for a tree of several SLOG2 nodes.
const STEPS = 1000;
const REGION = 'a "b" <c> & \\d é';
const steps = (lines) => Array.from({ length: STEPS }, (_, i) => lines(1000 * (i + 1), i + 1));
const barrier = (rank, t) => call(rank, t + 500 + 10 * rank, t + 530, 'MPI_Barrier', 'barrier 0');
const chain = await writeArchive(
  job(
    1000 * (STEPS + 1),
    [
      `0 200 enter ${REGION}`,
      steps((t, i) => [call(0, t + 100, t + 110, 'MPI_Send', `send 1 0 0 ${i}`), barrier(0, t)]),
      `0 ${1000 * STEPS + 900} leave ${REGION}`,
    ],
    steps((t, i) => [
      call(1, t, t + 120, 'MPI_Recv', `recv 0 0 0 ${i}`),
      call(1, t + 300, t + 310, 'MPI_Send', 'send 2 0 0 5000'),
      barrier(1, t),
    ]),
    steps((t) => [
      call(2, t, t + 1, 'MPI_Irecv', 'post 1'),
      call(2, t + 400, t + 410, 'MPI_Wait', 'irecv 1 0 0 5000 1'),
      barrier(2, t),
    ]),
  ),
);

for (const format of Object.keys(readers))
  describe(format, () => {
    const region = format === 'otf' ? REGION.replaceAll('"', "'") : REGION;

    test('holds every call and message', async () => {
      const { calls, messages } = await read(chain, format);
      assert.deepEqual(calls, {
        ...{ MPI_Init: 3, MPI_Finalize: 3, [region]: 1, MPI_Barrier: 3 * STEPS },
        ...{ MPI_Send: 2 * STEPS, MPI_Recv: STEPS, MPI_Irecv: STEPS, MPI_Wait: STEPS },
      });
      assert.deepEqual(messages, { ...Object.fromEntries(steps((t, i) => [i, 1])), 5000: STEPS });
    });

    test('an interval keeps open regions, and only messages with both ends', async () => {
      const { calls, messages } = await read(chain, format, '--from=10.115ms', '--until=12.35ms');
      assert.deepEqual(calls, {
        [region]: 1,
        MPI_Barrier: 6,
        MPI_Send: 5,
        MPI_Recv: 3,
        MPI_Irecv: 2,
        MPI_Wait: 2,
      });
      assert.deepEqual(messages, { 11: 1, 12: 1, 5000: 2 });
    });

    test('chosen ranks keep the messages between them', async () => {
      const { calls, messages } = await read(chain, format, '--ranks', '1-2');
      assert.deepEqual([calls.MPI_Init, calls.MPI_Send, calls.MPI_Recv], [2, STEPS, STEPS]);
      assert.deepEqual(messages, { 5000: STEPS });
    });
  });

test('a Paraver message has the times of both calls, and states fill the time', async () => {
  const { records } = await read(chain, 'paraver');
  assert.equal(
    records.find(([kind]) => kind === 3).join(':'),
    '3:0:1:1:1:1100000:1100000:0:1:2:1:1000000:1120000:1:0',
  );
  const states = records.filter(([kind, , , task]) => kind === 1 && task === 2);
  states.forEach((state, i) => assert.equal(state[5], states[i - 1]?.[6] ?? 0));
  assert.equal(sum(states.filter((s) => s[7] === 3).map((s) => s[6] - s[5])), 120_000 * STEPS);
});

test('Cube has calls, times and wait states by function and rank', async () => {
  const near = (actual, microseconds) =>
    actual.forEach((seconds, i) => assertNear(seconds, microseconds[i] / 1e6, 1e-9));
  const cube = await readCube((await convert(chain, 'cube')).file);
  assert.deepEqual(cube.visits.MPI_Send, [STEPS, STEPS, 0]);
  near(cube.mpi.MPI_Recv, [0, 120 * STEPS, 0]);
  near(cube.late_sender.MPI_Recv, [0, 100 * STEPS, 0]);
  near(cube.barrier.MPI_Barrier, [20 * STEPS, 10 * STEPS, 0]);
  assertNear(sum(Object.values(cube.time).flat()), (3 * (1000 * (STEPS + 1) + 100)) / 1e6, 1e-9);

  const part = await readCube(
    (await convert(chain, 'cube', '--ranks=1', '--from=0.9ms', '--to=5.9ms')).file,
  );
  assert.deepEqual(part.visits.MPI_Recv, [5]);
  near(part.late_sender.MPI_Recv, [500]);
});

test('chosen ranks keep their numbers in OTF2', async () => {
  const summary = await reportJson((await convert(chain, 'otf2', '--ranks=1,2')).file);
  assert.deepEqual(
    summary.ranks.map(({ rank }) => rank),
    [1, 2],
  );
  assert.deepEqual([summary.completeness.missing_ranks, summary.messages.unmatched], [[0], 0]);
  assertNear(summary.waits.barrier, (10 * STEPS) / 1e6);
});

async function assertRoundTrip({ folder, summary }, ...options) {
  const { file } = await convert(folder, 'otf2', ...options);
  await readers.otf2(file);
  const again = await reportJson(file);
  assert.deepEqual(byFunction(again), byFunction(summary));
  assert.deepEqual(again.messages, summary.messages);
  for (const [kind, seconds] of Object.entries(summary.waits))
    assertNear(again.waits[kind], seconds);
  return again;
}

test('LAMMPS has the same counts in every format, and the same waits after a round trip', async () => {
  const args = ['-in', writeFile(scratch(), 'in.melt', meltInput(50)), '-log', 'none'];
  const result = await trace('lmp', { args });
  const expected = byFunction(result.summary);
  assert.ok(
    expected.MPI_Send > 300 &&
      result.summary.waits.late_sender + result.summary.waits.late_receiver > 0,
  );
  for (const format of Object.keys(readers)) {
    const { calls, messages } = await read(result.folder, format);
    assert.deepEqual(calls, { ...expected, MPI_Init: 2, MPI_Finalize: 2 }, format);
    assert.equal(sum(messages), result.summary.messages.count, format);
  }
  const again = await assertRoundTrip(result);
  for (const [name, value] of Object.entries(result.summary.efficiency))
    assertNear(again.efficiency[name], value, 0.001);
});

const scenarios = {
  wildcards: 4,
  matched_probes: 2,
  persistent: 2,
  cancelled: 2,
  handed_over: 2,
  collectives: 3,
  nonblocking_collectives: 3,
  intercommunicators: 5,
  one_sided: 2,
  files: 2,
  call_inside_finalize: 2,
};
for (const [name, ranks] of Object.entries(scenarios))
  test(`a round trip through OTF2 keeps ${name}`, async () => {
    const result = await trace(await compileScenarios('openmpi'), { ranks, args: [name] });
    const again = await assertRoundTrip(result);
    const lines = ({ sites }) =>
      sites.map(({ name: called, file, line }) => `${called} ${file}:${line}`).sort();
    assert.deepEqual(lines(again), lines(result.summary));
  });

test('failed polls are written one by one until they would swamp the trace', async () => {
  const program = await compile('../bench/mpi_load.c');
  const few = await trace(program, { args: ['poll', 500] });
  assert.equal((await read(few.folder, 'otf2')).calls.MPI_Iprobe, 1000);

  const many = await trace(program, { args: ['poll', 300_000] });
  const { stdout, file } = await convert(many.folder, 'otf2');
  assert.match(stdout, /^Folded 1,[12]\d\d,\d+ failed polls/m);
  assert.ok((await readers.otf2(file)).calls.MPI_Iprobe < 60_000);
  await assertRoundTrip(many);
});

test('a job writes other formats by itself, and a profile only Cube', async () => {
  const program = await compile('../bench/mpi_load.c');
  const args = ['pingpong', 20];
  const { folder } = await trace(program, { args, options: ['--also-write=OTF2, perfetto'] });
  assert.deepEqual((await readers.otf2(`${folder}/otf2/traces.otf2`)).messages, { 8: 40 });
  assert.deepEqual((await readers.perfetto(`${folder}/perfetto/trace.json`)).messages, { 8: 40 });

  const profile = await trace(program, { args, options: ['--mode=profile', '--also-write=cube'] });
  const cube = await readCube(`${profile.folder}/cube/trace.cubex`);
  assert.deepEqual([cube.visits.MPI_Send, cube.late_sender], [[20, 20], undefined]);
  assert.match(await refusal(profile.folder, '-o', `${scratch()}/x.json`), /totals only/);
});

test('OTF2 has the samples, lock waits and CPU use of a program with no MPI', async () => {
  const program = await compile('convert_threads.c', { mpi: null });
  const { folder, summary } = readResults(
    await runLocal([itac, 'run', '--mode=hotspots,locks', '--', program]),
  );
  const { text } = await readers.otf2((await convert(folder, 'otf2')).file);
  const values = (name) =>
    [...text.matchAll(RegExp(`"${name}" <\\d+>; DOUBLE; ([^)]+)`, 'g'))].map(([, value]) => +value);
  const mutexes = summary.locks.filter(({ kind }) => kind === 'mutex');
  assert.ok(mutexes.length > 0 && values('CPU use').length > 0);
  assertNear(sum(values('Mutex wait')), sum(mutexes.map(({ seconds }) => seconds)), 0.01);
  // Where the kernel refuses sampling, neither the report nor the archive has any.
  const sampled = summary.hotspots?.some((entry) => entry.function === 'spin') ?? false;
  assert.equal(/^CALLING_CONTEXT_SAMPLE .*\n?.*spin/m.test(text), sampled);
});

test("another tracer's archive is never replaced, and our own is", async () => {
  assert.match(await refusal(chain, '--to=otf2', '-o', chain), /did not write/);
  const output = `${scratch()}/out`;
  await run([itac, 'convert', chain, '--to=otf2', '-o', output]);
  await run([itac, 'convert', chain, '--to=otf2', '-o', output, '--ranks=0']);
  assert.deepEqual(fs.readdirSync(`${output}/traces`).sort(), ['0.def', '0.evt']);
});

for (const format of [...Object.keys(readers), 'cube'])
  test(`a failed write of ${format} says so and leaves nothing`, async () => {
    const source = syntheticJob({ steps: 2000 });
    const output = scratch();
    const command = [
      'prlimit',
      '--fsize=2000',
      itac,
      'convert',
      await source,
      '--to',
      format,
      '-o',
      output,
    ];
    const { status, stderr } = await run(command, { check: false });
    assert.equal(status, 1, stderr);
    assert.match(stderr, /cannot write .*large/i);
    assert.deepEqual(fs.readdirSync(output), []);
  });

test('mistakes are explained', async () => {
  const output = ['-o', `${scratch()}/out`];
  assert.match(await refusal(chain, '--to=vtf3', ...output), /superseded.*otf2/);
  assert.match(await refusal(chain, '--to=pdf', ...output), /cube, otf, otf2, paraver/);
  assert.match(await refusal(chain, ...output), /which format/);
  assert.match(await refusal(chain, '--to=otf2', '--from=5', ...output), /misses the run/);
  assert.match(await refusal(chain, '--to=otf2', '--ranks=7', ...output), /none of the ranks/);
  assert.equal(fs.existsSync(output[1]), false);
});
