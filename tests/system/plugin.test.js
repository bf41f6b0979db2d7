// The plugin's options, and what it must never do to a job, a node or another user.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, afterEach, test } from 'node:test';
import {
  TESTER_UID,
  compile,
  readResults,
  readSummary,
  run,
  scratch,
  stage,
  startCluster,
  traceFolders,
  waitFor,
  writeFile,
} from '../support/index.js';
import { assertRing, lines } from '../support/site.js';

const ring = await compile('site_ring.c');
const cluster = await startCluster();
const printPreload = ['sh', '-c', 'echo "$LD_PRELOAD"'];
after(cluster.stop);
afterEach(async () => {
  cluster.setPlugstack();
  assert.equal(await cluster.nodesOutOfService(), '');
});

test('a step on two nodes leaves a report, and srun says where in one line', async () => {
  const result = await cluster.trace(['-N2', '--ntasks-per-node=2', ring]);
  assert.equal(result.stdout, '4 ranks, sum 6\n');
  assertRing(result.summary, 4);
  assert.deepEqual(
    result.summary.ranks.map((entry) => entry.node),
    ['n1', 'n1', 'n2', 'n2'],
  );
  assert.equal(path.basename(result.folder), `site_ring.${result.summary.job.id}.0.itac`);
  assert.equal(lines(result.stderr).length, 1, result.stderr);
  assert.ok(result.stderr.includes(path.basename(result.folder)), result.stderr);
});

test('LAMMPS gives its untraced results, and a report', async () => {
  const melt = `units lj\nlattice fcc 0.8442\nregion box block 0 6 0 6 0 6\ncreate_box 1 box
create_atoms 1 box\nmass 1 1\nvelocity all create 3 87287 loop geom\npair_style lj/cut 2.5
pair_coeff 1 1 1 1\nfix 1 all nve\nthermo 10\nrun 50\n`;
  const job = ['-N2', 'lmp', '-log', 'none', '-in', writeFile(cluster.folder(), 'in.melt', melt)];
  const thermo = (output) => output.match(/Step +Temp[^]*?Loop time/)[0];
  const traced = await cluster.trace(job);
  assert.equal(thermo(traced.stdout), thermo((await cluster.srun(job)).stdout));
  assert.equal(traced.summary.job.nodes, 2);
  assert.match(traced.report, /MPI_Send/);
});

test('--trace is an alias, and the exit code is the program’s', async () => {
  const result = await cluster.srun(['--trace=profile', '-n1', ring, 7], { check: false });
  assert.equal(result.status, 7);
  assertRing(readResults(result).summary, 1, { traced: false });
});

test('a step that does not ask is left alone', async () => {
  const result = await cluster.srun(['sh', '-c', 'env | grep -E "^(ITAC_|LD_PRELOAD)"; true']);
  assert.deepEqual([result.stdout, result.stderr, fs.readdirSync(result.cwd)], ['', '', []]);
  const forgetful = await cluster.srun(['--itac-output=out', 'true']);
  assert.equal(forgetful.stderr, 'itac: --itac-output does nothing without --itac-trace\n');
});

test('--itac-output takes Slurm’s patterns, and no run overwrites another', async () => {
  const cwd = cluster.folder();
  const job = ['--itac-trace', '--job-name=tide', '--itac-output=runs/%u-%x', '-n2', ring];
  await cluster.srun(job, { cwd });
  await cluster.srun(job, { cwd });
  const folders = traceFolders(`${cwd}/runs`);
  assert.equal(folders[0], `${cwd}/runs/tester-tide`);
  assert.equal(new Set(folders.map((folder) => readSummary(folder).job.id)).size, 2);
});

test('the report follows --chdir', async () => {
  const cwd = cluster.folder();
  for (const option of [['-D', cwd], [`--chdir=${cwd}`]]) {
    const result = await cluster.srun(['--itac-trace', ...option, ring, '0', '-D/']);
    assert.equal(lines(result.stderr).length, 1, result.stderr);
  }
  assert.equal(traceFolders(cwd).length, 2);
});

test('a bad value is refused in one line that says what is allowed (report 29)', async () => {
  const cwd = cluster.folder();
  writeFile(cwd, 'bad.yaml', 'max-sise: 1G\n');
  const script = writeFile(cwd, 'job.sh', '#!/bin/sh\n', 0o755);
  const cases = [
    ['srun', '--itac-trace=profle', /--itac-trace=profle: expected trace, profile/],
    ['sbatch', '--itac-trace=trace,off', /off cannot be combined/],
    ['salloc', '--itac-max-size=big', /expected a size such as/],
    ['srun', '--itac-config=bad.yaml', /bad.yaml:1:1: .*'max-size'/],
    ['srun', '--itac-filter=@absent', /absent/],
    ['srun', '--itac-output=a\n%q', /--itac-output=a\?%q: expected %j/],
  ];
  for (const [command, option, message] of cases) {
    const result = await cluster.run([command, option, script], { cwd, check: false });
    assert.notEqual(result.status, 0);
    assert.match(result.stderr, message);
    assert.equal(lines(result.stderr).length, 1, result.stderr);
  }
});

test('a bad value that only the node sees means a warning and an untraced run', async () => {
  const env = { _SLURM_SPANK_OPTION_itac_itac_max_size: 'big' };
  const result = await cluster.srun(['--itac-trace', '-N2', ring], { env });
  assert.equal(result.stdout, '2 ranks, sum 1\n');
  assert.match(result.stderr, /^itac: running untraced: --itac-max-size=big: /);
  assert.equal(result.stderr.match(/untraced/g).length, 1);
  assert.deepEqual(traceFolders(result.cwd), []);
});

test('an unwritable output or a missing directory does not harm the job (report 29)', async () => {
  for (const [option, warning] of [
    ['--itac-output=/usr/out', /\/usr\/out.*Permission denied/],
    ['--chdir=/absent', /running untraced: the step runs in the node's \/tmp/],
  ]) {
    const result = await cluster.srun(['--itac-trace', option, '-n2', ring]);
    assert.equal(result.stdout, '2 ranks, sum 1\n');
    assert.match(result.stderr, warning);
  }
});

test('the user’s LD_PRELOAD is kept, and nothing is doubled (report 9)', async () => {
  const env = { LD_PRELOAD: `libm.so.6 ${stage}/slib/libVT.so` };
  const option = '--itac-preload=libz.so.1,libm.so.6,/absent.so';
  const result = await cluster.srun(['--itac-trace', option, ...printPreload], { env });
  assert.equal(result.stdout, `${stage}/slib/libVT.so:libm.so.6:libz.so.1\n`);
  assert.match(result.stderr, /\/absent.so is not preloaded/);
  assert.doesNotMatch(result.stderr, /ld\.so/);
});

test('a wrapper that resets LD_PRELOAD ends with a notice (report 9)', async () => {
  const result = await cluster.srun(['--itac-trace', '-N2', 'env', 'LD_PRELOAD=', ring]);
  assert.equal(result.stdout, '2 ranks, sum 1\n');
  assert.equal(result.stderr.match(/no rank was traced/gi)?.length, 1, result.stderr);
  assert.deepEqual(fs.readdirSync(result.cwd), []);
});

test('a node without the collector gives one hint, and the job runs (reports 11, 29)', async (t) => {
  await cluster.runAsRoot('n2', ['mount', '-t', 'tmpfs', 'empty', `${stage}/slib`]);
  t.after(() => cluster.runAsRoot('n2', ['umount', `${stage}/slib`]));
  const result = await cluster.trace(['-N2', '--ntasks-per-node=2', ring]);
  assert.equal(result.stdout, '4 ranks, sum 6\n');
  assert.equal(result.stderr.match(/in a container, mount/g).length, 1, result.stderr);
  assert.doesNotMatch(result.stderr, /ld\.so/);
  assert.equal(result.summary.ranks.filter((entry) => entry.node === 'n1').length, 2);
});

test('the preloaded library needs nothing but libc (report 11)', async () => {
  const { stdout } = await run(['objdump', '-p', `${stage}/slib/libVT.so`]);
  assert.match(stdout, /NEEDED +libc\.so/);
  for (const [, library] of stdout.matchAll(/NEEDED +(\S+)/g))
    assert.match(library, /^(libc|libdl|libpthread|ld-linux.*)\.so/);
});

test('a plugin for another Slurm release stops no job, and is diagnosed (report 28)', async () => {
  const source = writeFile(
    scratch(),
    'itac.c',
    `const char plugin_name[] = "itac", plugin_type[] = "spank";
     const unsigned plugin_version = 21 << 16 | 8 << 8, spank_plugin_version = 1;`,
  );
  const old = await compile(source, { mpi: null, flags: ['-shared'], name: 'itac.so' });
  cluster.setPlugstack(`optional ${old}\n`);
  assert.equal((await cluster.srun(['echo', 'ran'])).stdout, 'ran\n');
  const doctor = await cluster.run(['itac', 'doctor'], { check: false });
  assert.equal(doctor.status, 1);
  assert.match(doctor.stdout, /FAIL +plugin .* built for Slurm 21\.08, but this is Slurm \d\d\.\d\d/);
});

test('files are the user’s, under the user’s umask, and hold no secret', async () => {
  const script = `umask 027; srun --mpi=pmix --itac-trace -N2 ${ring}`;
  const env = { API_TOKEN: 'hunter2-secret' };
  const { folder } = readResults(await cluster.run(['sh', '-c', script], { env }));
  assert.equal(fs.statSync(folder).mode & 0o777, 0o750);
  for (const name of fs.readdirSync(folder, { recursive: true })) {
    const file = path.join(folder, name);
    const status = fs.statSync(file);
    assert.deepEqual([status.uid, status.gid, status.mode & 0o027], [TESTER_UID, TESTER_UID, 0], name);
    if (status.isFile()) assert.ok(!fs.readFileSync(file).includes('hunter2'), name);
  }
});

test('the aggregator has the user’s ids and groups, and none of root’s', async () => {
  const cwd = cluster.folder();
  const job = cluster.start(
    ['srun', '--itac-trace', '-wn1', 'sh', '-c', 'id -G; until [ -e go ]; do sleep 0.05; done'],
    { cwd },
  );
  await waitFor(() => job.stdout);
  const read = 'cat /proc/$(pgrep -n itac-aggregator)/status';
  const { stdout } = await cluster.runAsRoot('n1', ['sh', '-c', read]);
  writeFile(cwd, 'go', '');
  await job.done;
  assert.match(stdout, /^Uid:(\t4242){4}\nGid:(\t4242){4}$/m);
  assert.match(stdout, /^Groups:\t4242 4243 *$/m);
  assert.match(stdout, /^CapPrm:\t0+$/m);
});

test('no option, variable or link makes root read or write a user’s path', async () => {
  const closed = path.join(cluster.dir, 'root-only');
  const secret = writeFile(closed, 'itac/itac.yaml', 'root-secret: 1\n', 0o600);
  fs.chmodSync(closed, 0o700);
  fs.utimesSync(secret, 1, 2); // any read would now move the access time
  const cwd = cluster.folder();
  fs.symlinkSync(closed, `${cwd}/link`);
  const env = {
    _SLURM_SPANK_OPTION_itac_itac_config: secret,
    _SLURM_SPANK_OPTION_itac_itac_filter: `@${secret}`,
    ITAC_SITE_CONFIG: secret,
    VT_CONFIG: secret,
    XDG_CONFIG_HOME: closed,
  };
  const options = ['--itac-output=link/out', '--itac-flush-prefix=link', `--itac-preload=${secret}`];
  const result = await cluster.srun(['--itac-trace', ...options, '-n1', ring], { cwd, env });
  assert.equal(result.stdout, '1 ranks, sum 0\n');
  assert.doesNotMatch(result.stderr + cluster.log('n1'), /root-secret/);
  assert.equal(fs.statSync(secret).atimeMs, 1000);
  assert.deepEqual(fs.readdirSync(closed), ['itac']);
});

test('errors that the checker finds fail srun, but hide no exit code of the program', async () => {
  const job = ['--itac-trace=check', '-N2', await compile('site_mismatch.c')];
  assert.equal((await cluster.srun(job, { check: false })).status, 1);
  assert.equal((await cluster.srun([...job, 7], { check: false })).status, 7);
});
