import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import {
  MPIS,
  compile,
  itac,
  mpirun,
  readResults,
  root,
  run,
  runLocal,
  scratch,
  start,
  trace,
  traceFolders,
  waitFor,
} from '../support/index.js';
import { assertRing, lines } from '../support/site.js';

for (const mpi of MPIS) {
  const ring = await compile('site_ring.c', { mpi });

  test(`itac run outside ${mpi}'s launcher`, async () => {
    const result = await trace(ring, { mpi, ranks: 3 });
    assert.equal(result.stdout, '3 ranks, sum 3\n');
    assert.equal(lines(result.stderr).length, 1, result.stderr);
    assertRing(result.summary, 3);
  });

  test(`itac run inside ${mpi}'s launcher`, async () => {
    const result = await runLocal([...mpirun(mpi, 3), itac, 'run', '--output', 'out', '--', ring]);
    await waitFor(() => fs.existsSync(`${result.cwd}/out/report.html`));
    assertRing(readResults(result).summary, 3);
  });
}

test('itac run ends as its command does', async () => {
  const options = { cwd: scratch(), check: false };
  const ending = async (...command) => {
    const { status, signal } = await run([itac, 'run', ...command], options);
    return status ?? signal;
  };
  assert.equal(await ending('sh', '-c', 'exit 7'), 7);
  assert.equal(await ending('--', 'sh', '-c', 'kill -USR1 $$'), 'SIGUSR1');
  assert.equal(await ending('--', './absent'), 127);
  assert.equal(await ending('--mode', 'tarce', '--', 'true'), 2);
  assert.equal(await ending('--'), 2);
  const untilUnread = `sh -c 'trap "" PIPE; while echo; do :; done; exit 7'`;
  const piped = `set -o pipefail; ${itac} run -- ${untilUnread} 2>&1 | true`;
  assert.equal((await run(['bash', '-c', piped], options)).status, 7);
  assert.deepEqual(traceFolders(options.cwd), []);
});

test('itac run passes on input, arguments and signals', async () => {
  const script = 'trap "echo stopped; exit 3" TERM; read -r line; echo "$line $1"; while sleep 0.05; do :; done';
  const job = start([itac, 'run', 'sh', '-c', script, 'sh', '--help'], { cwd: scratch(), input: 'in\n' });
  await waitFor(() => job.stdout);
  job.child.kill('SIGTERM');
  const { status, stdout } = await job.done;
  assert.deepEqual([status, stdout], [3, 'in --help\nstopped\n']);
});

test('the example of `make demo` is reported as unbalanced', async () => {
  const { summary } = await trace(await compile(`${root}/examples/unbalanced.c`));
  assert.ok(summary.ranks[1].useful_seconds > summary.ranks[0].useful_seconds);
  assert.match(JSON.stringify(summary.findings[0].locations), /unbalanced\.c/);
});

test('every command has help that fits 80 columns, and a typo gets the nearest', async () => {
  const commands = (await run([itac, '--help'])).stdout.match(/(?<=^ {2})[a-z]+/gm);
  assert.ok(commands.includes('run'));
  for (const command of commands) {
    const { stdout } = await run([itac, command, '--help']);
    assert.ok(stdout.startsWith(`Usage: itac ${command}`));
    assert.deepEqual(lines(stdout).filter((line) => line.length > 80), []);
  }
  assert.match((await run([itac, 'docter'], { check: false })).stderr, /did you mean 'doctor'/);
});
