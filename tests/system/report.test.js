import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { functionOf, itac, readSummary, run, scratch, writeFile } from '../support/index.js';
import { assertNear, reportJson, reportText, syntheticJob } from '../support/synthetic.js';

const UNEVEN = { first_slow: 2, extra_us: 5000 };
const kindsOf = (summary) => summary.findings.map((finding) => finding.kind);
const oneLine = (text) => text.replace(/\s+/g, ' ');
const finish = (folder, ...args) => run([itac, 'finish', folder, ...args], { check: false });
const filesOf = (folder, suffix) =>
  fs
    .readdirSync(folder)
    .filter((name) => name.endsWith(suffix))
    .sort()
    .map((name) => path.join(folder, name));

describe('figures', () => {
  test('times, counts and efficiencies are those of the job', async () => {
    const summary = await reportJson(await syntheticJob(UNEVEN));
    assert.deepEqual(
      [summary.job.id, summary.job.step, summary.job.ranks, summary.job.nodes, summary.job.ending],
      ['42', '0', 4, 1, 'completed'],
    );
    assertNear(summary.job.seconds, 1.5);
    assertNear(summary.time.startup_seconds, 1);
    [0.99, 0.99, 1.49, 0.99].forEach((useful, rank) => {
      assertNear(summary.ranks[rank].useful_seconds, useful);
      assertNear(summary.ranks[rank].mpi_seconds, 1.5 - useful);
    });
    assertNear(summary.efficiency.load_balance, 1.115 / 1.49);
    assertNear(summary.efficiency.communication, 1.49 / 1.5);
    assertNear(summary.efficiency.parallel, 1.115 / 1.5);
    assert.deepEqual(functionOf(summary, 'MPI_Send'), {
      name: 'MPI_Send',
      group: 'point-to-point',
      calls: 400,
      recorded: 400,
      seconds: 0.004,
      bytes: 400_000,
    });
    assertNear(functionOf(summary, 'work').seconds, 4.46);
    assert.ok(!summary.functions.some(({ name }) => /Init|Finalize/.test(name)));
    assert.deepEqual([summary.messages.count, summary.messages.bytes], [400, 400_000]);
    assert.deepEqual(summary.user_counters, [
      { name: 'work', count: 400, least: 0, mean: 49.5, most: 99 },
    ]);
  });

  test('what totals cannot tell is null', async () => {
    const summary = await reportJson('--totals', await syntheticJob());
    const unmeasured = [
      ...Object.values(summary.waits),
      summary.messages.unmatched,
      summary.messages.reversed,
      summary.efficiency.serialisation,
      summary.efficiency.transfer,
      summary.hotspots,
      summary.locks,
      summary.errors,
    ];
    assert.deepEqual(unmeasured, Array(13).fill(null));
    assert.equal(summary.completeness.analysis, 'totals');
  });

  test('a file has its bytes and rate', async () => {
    const { io } = await reportJson(await syntheticJob({ write_us: 500, writers: 4, name: 'f' }));
    assert.equal(io.bytes_written, 400 * 2 ** 20);
    assert.deepEqual([io.files[0].file, io.files[0].calls], ['f', 400]);
    assertNear(io.files[0].bytes_per_second, 2000 * 2 ** 20, 1);
  });

  test('an interval and a list of ranks count just their part', async () => {
    const folder = await syntheticJob({ ...UNEVEN, steps: 20_000 });
    // Steps 15,000 to 15,009, from 1 ms into the first: many blocks into the trace.
    const summary = await reportJson(folder, '--from=226.001', '--to=226151ms', '--ranks= 0, 2-3');
    assert.deepEqual(summary.ranks.map(({ rank }) => rank), [0, 2, 3]);
    assertNear(summary.job.seconds, 0.15);
    assertNear(summary.ranks[1].useful_seconds, 0.149);
    assertNear(functionOf(summary, 'work').seconds, 0.099 + 0.149 + 0.099);
    assert.equal(functionOf(summary, 'MPI_Recv').calls, 30);
    assert.equal(summary.messages.bytes, 30_000);
    assert.ok(!fs.existsSync(`${folder}/summary.json`));
  });

  test('two intervals add up to the whole', async () => {
    const folder = await syntheticJob({ ...UNEVEN, write_us: 300 });
    const halves = [await reportJson(folder, '--to=1.7123'), await reportJson(folder, '--from=1.7123')];
    for (const whole of (await reportJson(folder)).functions) {
      const [first, second] = halves.map((half) => functionOf(half, whole.name));
      for (const key of ['calls', 'bytes', 'seconds']) assertNear(first[key] + second[key], whole[key]);
    }
  });
});

describe('findings from totals', () => {
  const findingsOf = async (settings) => reportJson('--totals', await syntheticJob(settings));

  test('a healthy job has nothing to fix', async () => {
    const summary = await reportJson(await syntheticJob({ extra_us: 100 }));
    assert.deepEqual(summary.findings, []);
    assert.match(summary.verdict, /^Nothing to fix\./);
  });

  test('imbalance predicts what even work gains', async () => {
    const uneven = await findingsOf(UNEVEN);
    const mended = await findingsOf({ work_us: 9900 + 5000 / 4 });
    assert.deepEqual(kindsOf(uneven), ['imbalance']);
    assert.deepEqual(uneven.findings[0].ranks, [2]);
    assertNear(uneven.findings[0].gain_seconds, uneven.job.seconds - mended.job.seconds);
  });

  test('a slow node is named, but one slow rank does not blame its node', async () => {
    const slow = await findingsOf({ nodes: 4, first_slow: 8, last_slow: 11, extra_us: 4000 });
    assert.deepEqual(kindsOf(slow), ['slow_node']);
    assert.match(slow.findings[0].advice, /--exclude=node2\b/);
    assertNear(slow.findings[0].gain_seconds, 0.4);
    assert.deepEqual(kindsOf(await findingsOf({ nodes: 4, extra_us: 20_000 })), ['imbalance']);
  });

  test('small and serial I/O', async () => {
    const small = await findingsOf({ write_us: 2000, write_bytes: 100, writers: 4 });
    assert.deepEqual(kindsOf(small), ['small_io']);
    assert.equal(small.findings[0].locations[0].line, 60);
    const serial = await findingsOf({ write_us: 4000 });
    assert.deepEqual(kindsOf(serial), ['serial_io']);
    assertNear(serial.findings[0].gain_seconds, 0.3);
  });

  test('a flood of tiny messages, but not of large ones', async () => {
    const flood = { work_us: 1, reduce_us: 21, steps: 5000 };
    assert.deepEqual(kindsOf(await findingsOf({ ...flood, bytes: 8 })), ['tiny_messages']);
    assert.deepEqual(kindsOf(await findingsOf({ ...flood, bytes: 50_000 })), ['communication']);
  });
});

describe('endings and gaps', () => {
  for (const [ending, state, verdict] of [
    ['segv', 'failed', /^Rank 2 died of SIGSEGV after MPI_Allreduce in solve \(solver.c:50\)/],
    ['abort', 'failed', /^Rank 2 called MPI_Abort with code 7 in solve \(solver.c:100\)/],
    ['exit', 'failed', /^Rank 2 exited with status 7 without MPI_Finalize/],
    ['term', 'killed', /^The job was killed by SIGTERM/],
  ]) {
    test(ending, async () => {
      const folder = await syntheticJob({ ending });
      const summary = await reportJson(folder);
      assert.equal(summary.job.ending, state);
      assert.match(summary.verdict, verdict);
      assert.equal(summary.job.first_to_end.rank, 2);
      assert.deepEqual(summary.findings, []);
      assert.equal(summary.time.shutdown_seconds, null);
      const { name, line, returned } = summary.ranks[0].last_call;
      assert.deepEqual([name, line, returned], ['MPI_Recv', 40, false]);
      assertNear(summary.ranks[0].useful_seconds, 0.99);
      assert.match(await reportText(folder), /^0-1, 3 +in MPI_Recv +solve \(solver.c:40\) +2.00 s/m);
    });
  }

  test('a lost node is named before any figure', async () => {
    const folder = await syntheticJob({ nodes: 3 });
    for (const suffix of ['.totals', '.trace']) fs.rmSync(filesOf(folder, suffix)[1]);
    const summary = await reportJson(folder);
    assert.deepEqual(summary.completeness.missing_ranks, [4, 5, 6, 7]);
    assert.equal(summary.job.ranks, 12);
    assert.match(oneLine(await reportText(folder)), /known of ranks 4-7 .* 1 of 3 nodes left no data.* Elapsed/);
  });

  test('damage is reported, and does not spoil the stored report', async () => {
    const folder = await syntheticJob({ steps: 20_000 });
    const whole = await reportText(folder);
    const [file] = filesOf(folder, '.trace');
    const bytes = fs.readFileSync(file);
    fs.writeFileSync(file, bytes.fill(0x55, bytes.length >> 2, bytes.length >> 1));
    const summary = await reportJson(folder, '--recompute');
    assert.ok(summary.completeness.damaged_blocks > 0 && summary.completeness.lost_events > 0);
    assert.equal(functionOf(summary, 'MPI_Send').calls, 80_000);
    assert.equal(fs.readFileSync(`${folder}/report.txt`, 'utf8'), whole);
  });
});

describe('formats', () => {
  const name = `=1+1,"${'長い名前'.repeat(30)}"\x1b[2J\n${'x'.repeat(200)}`;

  test('text fits 80 columns and cannot steer a terminal', async () => {
    const text = await reportText(await syntheticJob({ ...UNEVEN, name, write_us: 100, nodes: 2, host: 'h'.repeat(60) }));
    assert.ok(!text.includes('\x1b'));
    for (const line of text.split('\n')) {
      assert.ok(line.replace(/[\u3000-\u9fff]/g, '..').length <= 80, line);
      assert.doesNotMatch(line, / $/);
    }
  });

  test('CSV quotes, and holds no formula', async () => {
    const csv = await reportText(await syntheticJob({ name }), '--format', 'CSV');
    assert.match(csv, /^regions,"'=1\+1,""長.*""\?\[2J\?x+",solver.c:20,400,3.96,/m);
    assert.match(csv, /^functions,Function,Calls,Time \(s\),/m);
    assert.match(csv, /^pairs,3,0,100,100000$/m);
  });

  test('-o takes its format from the extension, and keeps a file on failure', async () => {
    const file = writeFile(scratch(), 'out.json', 'old');
    await run([itac, 'report', '/nonexistent', '-o', file], { check: false });
    assert.equal(fs.readFileSync(file, 'utf8'), 'old');
    await reportText(await syntheticJob(), '-o', file);
    assert.equal(JSON.parse(fs.readFileSync(file, 'utf8')).schema, 1);
  });

  test('a link, or a file inside, names the trace', async () => {
    const folder = await syntheticJob();
    const link = path.join(scratch(), 'program.stf');
    fs.symlinkSync(folder, link);
    const text = await reportText(link);
    assert.equal(await reportText(`${folder}/report.txt`), text);
    assert.equal(await reportText(folder, '--recompute'), text);
  });

  test('mistakes get one line with the cause', async () => {
    const folder = await syntheticJob();
    for (const [args, message] of [
      [[writeFile(scratch(), 'old.stf', 'STF')], /Intel's STF format/],
      [[writeFile(scratch(), 'notes.txt', '')], /is not a trace/],
      [[folder, '--ranks=9-12'], /none of the ranks/],
      [[folder, '--ranks=3-1'], /--ranks: .*expected ranks such as/],
      [[folder, '--from=2', '--to=1.5'], /must end after/],
      [[folder, '--from=50'], /lasts from 1.00 s to 2.00 s/],
      [[folder, '--format=xml'], /text, json, html or csv/],
      [[await syntheticJob({ profile: 1 }), '--from=1.5'], /totals only/],
    ]) {
      const { status, stdout, stderr } = await run([itac, 'report', ...args], { check: false });
      assert.ok(status > 0 && !stdout, args.join(' '));
      assert.match(stderr, message);
    }
  });
});

describe('itac finish', () => {
  test('writes what itac report shows, frees the reserve, and is idempotent', async () => {
    const folder = await syntheticJob(UNEVEN);
    writeFile(folder, 'reserve', 'room');
    const { stdout } = await finish(folder);
    assert.equal(stdout, `itac: ${readSummary(folder).verdict} Report: ${folder}/report.txt\n`);
    assert.equal(readSummary(folder).completeness.analysis, 'complete');
    assert.ok(!fs.existsSync(`${folder}/reserve`));
    assert.equal(await reportText(folder, '--recompute'), fs.readFileSync(`${folder}/report.txt`, 'utf8'));
    assert.equal((await finish(folder)).stdout, stdout);
  });

  test('gives the verdict even if it can write nothing', async () => {
    const folder = await syntheticJob();
    const argv = ['sh', '-c', 'ulimit -f 0; exec "$@"', 'sh', itac, 'finish', folder];
    const { status, stdout } = await run(argv, { check: false });
    assert.equal(status, 1);
    assert.match(stdout, /^itac: Nothing to fix.* No report \(cannot write .*File too large\).*\n$/);
    assert.deepEqual(filesOf(folder, '.part'), []);
  });

  test('out of time, it says so in one line', async () => {
    const { stdout } = await finish(await syntheticJob(), '--seconds=0');
    assert.match(stdout, /^itac: No report \(time ran out.*\n$/);
  });
});
