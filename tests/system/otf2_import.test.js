// Archives that libotf2 and EZTrace wrote. Times in the scripts are microseconds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import {
  compile,
  itac,
  mpirun,
  run,
  runLocal,
  scratch,
  stage,
  start,
  waitFor,
} from '../support/index.js';
import { byFunction } from '../support/mpis.js';
import { call, convert, job, readers, writeArchive } from '../support/otf2.js';
import { assertNear, reportJson } from '../support/synthetic.js';

const assertMicroseconds = (seconds, expected) => assertNear(seconds * 1e6, expected, 0.01);
const dump = async (trace) => (await run([`${stage}/bin/stftool`, trace, '--dump'])).stdout;
const caveats = (summary) => summary.completeness.caveats.join('\n');

const lateSender = job(
  2000,
  call(0, 1200, 1210, 'MPI_Send', 'send 1 0 7 64'),
  call(1, 200, 1220, 'MPI_Recv', 'recv 0 0 7 64'),
);

test('calls, messages and waits come through, by the anchor or its folder', async () => {
  const folder = await writeArchive(lateSender);
  for (const trace of [folder, `${folder}/traces.otf2`]) {
    const summary = await reportJson(trace);
    assert.deepEqual([summary.job.ranks, summary.job.nodes, caveats(summary)], [2, 1, '']);
    assert.deepEqual(
      [summary.messages.count, summary.messages.bytes, summary.messages.unmatched],
      [1, 64, 0],
    );
    assertMicroseconds(summary.job.seconds, 1900);
    assertMicroseconds(byFunction(summary, 'seconds').MPI_Recv, 1020);
    assertMicroseconds(summary.waits.late_sender, 1000);
  }
});

test('receives take messages in the order posted, not completed', async () => {
  const sender = [
    call(0, 300, 301, 'MPI_Send', 'send 1 0 7 1'),
    call(0, 1500, 1501, 'MPI_Send', 'send 1 0 7 2'),
  ];
  const receiver = [
    call(1, 200, 201, 'MPI_Irecv', 'post 51'),
    call(1, 210, 211, 'MPI_Irecv', 'post 52'),
    call(1, 500, 1510, 'MPI_Wait', 'irecv 0 0 7 2 52'),
    call(1, 1600, 1601, 'MPI_Wait', 'irecv 0 0 7 1 51'),
  ];
  const summary = await reportJson(await writeArchive(job(2000, sender, receiver)));
  assertMicroseconds(summary.waits.late_sender, 1000);
});

test('ranks of a communicator are translated, and collectives count as they start', async () => {
  const first = [
    call(0, 200, 201, 'MPI_Ibarrier', 'start 9'),
    call(0, 300, 1010, 'MPI_Barrier', 'barrier 1'),
    call(0, 1100, 1101, 'MPI_Wait', 'ibarrier 1 9'),
    call(0, 1200, 1510, 'MPI_Recv', 'recv 0 1 3 8'),
  ];
  const last = [
    call(2, 400, 401, 'MPI_Ibarrier', 'start 9'),
    call(2, 500, 501, 'MPI_Wait', 'ibarrier 1 9'),
    call(2, 1000, 1010, 'MPI_Barrier', 'barrier 1'),
    call(2, 1500, 1501, 'MPI_Send', 'send 1 1 3 8'),
  ];
  const summary = await reportJson(await writeArchive('comm 2 0', job(2000, first, [], last)));
  assertMicroseconds(summary.waits.barrier, 700);
  assertMicroseconds(summary.waits.late_sender, 300);
});

test('threads, hosts, callbacks, counters and odd names keep their places', async () => {
  const archive = await writeArchive(
    ['location n1 0', 'location n2 1', 'location n1 0'],
    ['0 0 enter main', '0 100 enter mpi_allreduce_', '0 150 metric 3', call(0, 200, 500, 'my_op')],
    ['0 600 leave mpi_allreduce_', '0 650 leave never_entered', '0 700 enter left_open'],
    call(2, 300, 400, 'MPI_Send()', 'send 1 0 0 16'),
    ['1 0 enter main', '1 450 recv 0 0 0 16', '1 700 leave main'],
  );
  const summary = await reportJson(archive);
  assert.deepEqual(
    summary.ranks.map((rank) => rank.node),
    ['n1', 'n2'],
  );
  assert.deepEqual(byFunction(summary), {
    main: 2,
    my_op: 1,
    left_open: 1,
    MPI_Allreduce: 1,
    MPI_Send: 1,
    MPI_Recv: 1,
  });
  assertMicroseconds(byFunction(summary, 'seconds').MPI_Allreduce, 200);
  assert.equal(summary.messages.unmatched, 0);
  assert.match(
    await dump(archive),
    /SAMP CPU 0:0 "memory" 3072\n[^]*SENDMSG 1 TAG 0 FROM 1:0 TO 0:1 LEN 16/,
  );
});

test('what happens inside MPI_Init is no part of the run', async () => {
  const start = ['0 0 enter MPI_Init', call(0, 100, 200, 'load_plugins'), '0 1000 leave MPI_Init'];
  const archive = await writeArchive('location n1 0', start, call(0, 1500, 1600, 'MPI_Finalize'));
  assertMicroseconds((await reportJson(archive)).job.seconds, 500);
});

test('a loop of failed polls is counted, and waits for the sender', async () => {
  const polls = Array.from({ length: 100 }, (_, i) =>
    call(1, 300 + 10 * i, 310 + 10 * i, 'MPI_Test'),
  );
  const receiver = [
    call(1, 200, 201, 'MPI_Irecv', 'post 1'),
    polls,
    call(1, 1300, 1310, 'MPI_Test', 'irecv 0 0 0 4 1'),
  ];
  const sender = call(0, 1300, 1301, 'MPI_Send', 'send 1 0 0 4');
  const summary = await reportJson(await writeArchive(job(2000, sender, receiver)));
  assert.equal(byFunction(summary).MPI_Test, 101);
  assertMicroseconds(summary.waits.late_sender, 1000);
});

test('a send lost in a pause leaves its channel unpaired, not mispaired', async () => {
  const sender = [
    '0 200 recording 0',
    '0 400 recording 1',
    call(0, 1500, 1501, 'MPI_Send', 'send 1 0 0 2'),
  ];
  const receiver = [
    call(1, 200, 310, 'MPI_Recv', 'recv 0 0 0 1'),
    call(1, 1600, 1601, 'MPI_Recv', 'recv 0 0 0 2'),
  ];
  const summary = await reportJson(await writeArchive(job(2000, sender, receiver)));
  assert.deepEqual([summary.messages.unmatched, summary.messages.reversed], [3, 0]);
  assert.match(caveats(summary), /3 calls could not be paired/);
});

test("EZTrace's archives give what it recorded, and say what it did not", async () => {
  const program = await compile('../bench/mpi_load.c');
  const eztrace = async (...args) => {
    const { cwd } = await runLocal([
      ...mpirun('openmpi', 2),
      'eztrace',
      '-t',
      'openmpi',
      program,
      ...args,
    ]);
    return `${cwd}/mpi_load_trace/eztrace_log.otf2`;
  };
  const pingpong = await eztrace('pingpong', 50);
  const { messages, functions } = await reportJson(pingpong);
  assert.deepEqual(
    [messages.count, messages.bytes, messages.unmatched, messages.reversed],
    [100, 800, 0, 0],
  );
  assert.deepEqual(
    functions.filter(({ name }) => !name.startsWith('MPI_')),
    [],
  );
  assert.deepEqual((await readers.otf2((await convert(pingpong, 'otf2')).file)).messages, {
    8: 100,
  });

  const halo = await reportJson(await eztrace('halo', 50));
  assert.deepEqual(
    [byFunction(halo).MPI_Irecv, halo.messages.count, halo.waits.late_sender],
    [200, 200, null],
  );
  assert.match(caveats(halo), /For 200 non-blocking receives/);
});

test('a damaged archive is named, and what is left of it is read', async () => {
  const folder = await writeArchive(lateSender);
  const failure = async () => {
    const { status, stderr } = await run([itac, 'report', `${folder}/traces.otf2`], {
      check: false,
    });
    assert.equal(status, 1);
    assert.equal(stderr.split('\n').length, 2, stderr);
    return stderr;
  };
  fs.rmSync(`${folder}/traces/0.evt`);
  const summary = await reportJson(folder);
  assert.equal(byFunction(summary).MPI_Recv, 1);
  assert.match(caveats(summary), /missing or damaged for 1 rank/);
  fs.rmSync(`${folder}/traces`, { recursive: true });
  assert.match(await failure(), /\.evt files/);
  fs.rmSync(`${folder}/traces.def`);
  assert.match(await failure(), /\.def file/);
  fs.writeFileSync(`${folder}/traces.otf2`, 'no anchor');
  assert.match(await failure(), /not the anchor file/);
});

test('a long file that is cut short is read once, up to the cut', async () => {
  const calls = Array.from({ length: 40_000 }, (_, i) =>
    call(0, 200 + 2 * i, 201 + 2 * i, 'MPI_Comm_rank'),
  );
  const folder = await writeArchive(job(90_000, calls));
  const file = `${folder}/traces/0.evt`;
  const whole = fs.statSync(file).size;
  for (const size of [700_000, 2 ** 19]) {
    fs.truncateSync(file, size);
    const summary = await reportJson(folder);
    assertNear(byFunction(summary).MPI_Comm_rank, (40_000 * size) / whole, 100);
    assert.match(caveats(summary), /missing or damaged for 1 rank/);
  }
});

test('the temporary folder is private, and goes even after SIGKILL', async () => {
  const archive = await writeArchive(lateSender);
  const env = { TMPDIR: scratch() };
  await run([itac, 'report', archive], { env });
  assert.deepEqual(fs.readdirSync(env.TMPDIR), []);
  assert.deepEqual(fs.readdirSync(archive).sort(), ['traces', 'traces.def', 'traces.otf2']);

  const viewer = start([`${stage}/bin/traceanalyzer`, archive], { env });
  const name = await waitFor(() =>
    fs.readdirSync(env.TMPDIR).find((each) => each.startsWith('itac-otf2')),
  );
  await waitFor(() => fs.readdirSync(`${env.TMPDIR}/${name}`).length);
  assert.equal(fs.statSync(`${env.TMPDIR}/${name}`).mode & 0o777, 0o700);
  process.kill(-viewer.child.pid, 'SIGKILL');
  await viewer.done;
  await waitFor(() => !fs.existsSync(`${env.TMPDIR}/${name}`));
});
