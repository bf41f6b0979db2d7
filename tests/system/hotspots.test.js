// Samples against what programs measure themselves.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { compile, itac, run, trace } from '../support/index.js';
import { root } from '../support/paths.js';
import { assertClose, sample, told } from '../support/self_timing.js';

const release = ['-O2', '-fomit-frame-pointer'];
const hotFunctions = (...flags) =>
  compile('hot_functions.c', { mpi: null, flags: [...release, ...flags] });
const hotspot = (summary, name) => summary.hotspots.find((entry) => entry.function === name);

function assertHot({ summary, own }, names, slack) {
  for (const name of names) {
    assertClose(hotspot(summary, name).seconds, own[name].seconds, name, slack);
    assert.equal(hotspot(summary, name).line, own[name].line);
  }
}

describe('hotspots', { concurrency: 2 }, () => {
  test('functions, lines and callers are right without frame pointers', async () => {
    const result = await sample('hotspots', [await hotFunctions()]);
    assertHot(result, ['deep', 'inlined', 'worker']);
    assert.match(result.report, / main\n(.* recurse\n){6}.* deep\n.* outer\n.* inlined\n/);
    assert.doesNotMatch(result.report, /unknown callers/);
    assert.equal(result.summary.threads.count, 2);
    assertClose(result.summary.threads.cpu_seconds, result.own.process.seconds, 'CPU time');
    const page = fs.readFileSync(`${result.folder}/report.html`, 'utf8');
    assert.match(page, /class="flames".*<title>deep: /s);
    assert.match(page, /Inside deep.*BURN\(in_deep.*Assembly.* (cmp|subs) /s);
  });

  test('a static program is sampled', async () => {
    const result = await sample('hotspots', [await hotFunctions('-static')]);
    assertHot(result, ['inlined', 'worker']);
    assert.equal(result.summary.job.ending, 'completed');
  });

  test('a killed program keeps its samples, and a script around it is no rank', async () => {
    const argv = ['sh', '-c', 'mkdir unused && DIE=1 "$0"', await hotFunctions()];
    const result = await sample('hotspots', argv, { check: false });
    assertHot(result, ['deep', 'inlined', 'worker']);
    assert.equal(result.summary.ranks.length, 1);
  });

  test('by default, a finding names the late function, and pauses are left out', async () => {
    const { summary, stdout } = await trace(await compile('late_function.c'));
    const { refine } = told(stdout);
    assertClose(hotspot(summary, 'refine').seconds, refine.seconds, 'refine', 0.06);
    assert.equal(hotspot(summary, 'refine').most_rank, 1);
    assert.equal(hotspot(summary, 'unseen'), undefined);
    assert.ok(summary.hotspots.every((entry) => !/libmpi|open-pal/.test(entry.module)));
    const text = summary.findings.map((finding) => finding.text).join();
    assert.ok(text.includes(`was refine (late_function.c:${refine.line})`), text);
  });

  test('the mode profile samples nothing', async () => {
    const options = ['--mode=profile'];
    const { summary } = await trace(await compile('late_function.c'), { options });
    assert.equal(summary.hotspots, null);
  });

  test('a refusal by the kernel is reported, and threads are still measured', async () => {
    const before = [await compile('without_perf.c', { mpi: null })];
    const program = await compile('busy_threads.c', { mpi: null });
    const { summary, report } = await sample('hotspots', [program, 2], { before });
    assert.equal(summary.hotspots, null);
    assert.match(report, /kernel\.perf_event_paranoid/);
    assert.equal(summary.threads.count, 2);
  });

  test("sleeps, the program's own SIGPROF, cancellation and lock errors are unchanged", async () => {
    const program = await compile('undisturbed.c', { mpi: null });
    const { status, summary } = await sample('hotspots,locks', [program]);
    assert.equal(status, 0);
    assert.equal(summary.hotspots[0].function, 'main');
  });

  test('the strided loop is found, and compare shows its mending', async () => {
    const source = path.join(root, 'examples/strided.c');
    const measure = async (...flags) =>
      sample('hotspots', [await compile(source, { mpi: null, flags: ['-O2', ...flags] })]);
    const [slow, mended] = [await measure(), await measure('-DMENDED')];
    assert.equal(mended.stdout, slow.stdout);
    const [{ kind, locations }] = slow.summary.findings;
    assert.equal(kind, 'hotspot');
    assert.equal(locations[0].function, 'sum_columns');
    assert.match(fs.readFileSync(source, 'utf8').split('\n')[locations[0].line - 1], /row/);
    const after = hotspot(mended.summary, 'sum_columns')?.seconds ?? 0;
    assert.ok(after < hotspot(slow.summary, 'sum_columns').seconds / 2);
    const { stdout } = await run([itac, 'compare', slow.folder, mended.folder]);
    assert.match(stdout, /^sum_columns .* -\d/m);
  });
});
