// The site's file on a cluster, and the administrator's commands.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, afterEach, test } from 'node:test';
import {
  compile,
  itac,
  readResults,
  run,
  scratch,
  stage,
  startCluster,
  trace,
  writeFile,
} from '../support/index.js';
import { assertRing, lines } from '../support/site.js';

const ring = await compile('site_ring.c');
const cluster = await startCluster({ slurmConf: 'PartitionName=debug Nodes=ALL State=UP' });
after(cluster.stop);
afterEach(() => {
  cluster.setSiteFile('');
  cluster.setPlugstack();
});

function assertUntraced(result, stderr = /^$/) {
  assert.match(result.stderr, stderr);
  assert.deepEqual(fs.readdirSync(result.cwd), []);
}

test('every-job profiles MPI steps, and a user can opt out or ask for more', async () => {
  cluster.setSiteFile('every-job: profile\n');
  assertRing(readResults(await cluster.srun(['-N2', ring])).summary, 2, { traced: false });
  assertUntraced(await cluster.srun(['-N2', 'hostname']));
  assertUntraced(await cluster.srun(['--itac-trace=off', ring]));
  const XDG_CONFIG_HOME = cluster.folder();
  writeFile(XDG_CONFIG_HOME, 'itac/itac.yaml', 'every-job: off\n');
  assertUntraced(await cluster.srun([ring], { env: { XDG_CONFIG_HOME } }));
  const job = await cluster.sbatch(`srun hostname\nsrun --mpi=pmix --itac-trace ${ring}`);
  assertRing(readResults(job).summary, 1);
});

test('overrides follow the partition and the user', async () => {
  cluster.setSiteFile('partitions: {debug: {every-job: trace}}\nusers: {tester: {output: mine}}\n');
  assertUntraced(await cluster.srun([ring]));
  const result = readResults(await cluster.srun(['-pdebug', '--export=NONE', ring]));
  assert.equal(result.folder, `${result.cwd}/mine`);
  assertRing(result.summary, 1);
});

test('a preset is chosen like a mode, and the site’s preloads are added', async () => {
  cluster.setSiteFile('site-preload: libz.so.1\npresets: {io: {filter: "-MPI_*,MPI_File_*"}}\n');
  const script = `echo $LD_PRELOAD; exec ${ring}`;
  const result = readResults(await cluster.srun(['--itac-trace=io', 'sh', '-c', script]));
  assertRing(result.summary, 1, { traced: false });
  assert.match(result.stdout, /libVT.so:libz.so.1\n/);
  const typo = await cluster.srun(['--itac-trace=oi', ring], { check: false });
  assert.match(typo.stderr, /or a preset: io\n$/);
});

test('the kill switch and the excluded programs hold against the user’s wish', async () => {
  cluster.setSiteFile('enabled: false\nevery-job: profile\n');
  const env = { ITAC_SITE_CONFIG: '/dev/null', ITAC_ENABLED: 'true' };
  assertUntraced(await cluster.srun(['--itac-trace', '-N2', ring], { env }), /^[^\n]*switched tracing off\n$/);
  assertUntraced(await cluster.srun([ring]));
  cluster.setSiteFile('exclude: [site_*]\n');
  assertUntraced(await cluster.srun(['--itac-trace', ring]), /excludes this program\n$/);
  assertUntraced(await cluster.srun(['--itac-trace', 'sh', '-c', ring]), /^/);
});

test('a broken site file is logged, and stops no job', async () => {
  cluster.setSiteFile('mode: [trace\n');
  assertUntraced(await cluster.srun(['-wn1', ring]));
  assertRing((await cluster.trace([ring])).summary, 1);
  assert.match(cluster.log('n1'), /itac\.yaml:2:1: did not find expected/);
  assert.equal(await cluster.nodesOutOfService(), '');
});

test('itac doctor passes a sound cluster, and says how to mend others', async () => {
  const doctor = async (...options) =>
    (await cluster.run(['itac', 'doctor', ...options], { check: false })).stdout;
  const sound = (await cluster.run(['itac', 'doctor'])).stdout;
  for (const topic of ['plugstack', 'plugin', 'collector', 'MPI +Open MPI', 'MPI +MPICH'])
    assert.match(sound, new RegExp(`^ok +${topic}`, 'm'));
  assert.match(await doctor('--output=/usr/out'), /FAIL +output +cannot write to \/usr\/out/);
  cluster.setPlugstack(`# optional ${stage}/lib/slurm/itac.so\n`);
  assert.ok((await doctor()).includes(`every node: optional ${stage}/lib/slurm/itac.so`));
  writeFile(cluster.dir, 'stack.d/a.conf', `required ${stage}/lib/slurm/itac.so\n`);
  cluster.setPlugstack(`include ${cluster.dir}/stack.d/*.conf\n`);
  assert.match(await doctor(), /FAIL +plugstack .*a.conf .*`required`\n +Write `optional`/);
});

test('itac config shows where each value came from', async () => {
  const cwd = scratch();
  writeFile(cwd, 'site.yaml', 'output: here\nlimits:\n  max-size: 1g\n');
  const env = { ITAC_SITE_CONFIG: 'site.yaml', ITAC_RANKS: '0-3', VT_FLUSH_PREFIX: '/ssd' };
  const { stdout } = await run([itac, 'config', '--mode=profile'], { cwd, env });
  assert.match(stdout, /^mode +profile +the command line$/m);
  assert.match(stdout, /^output +here +site.yaml:1$/m);
  assert.match(stdout, /^max-size +1 GiB +the limit at site.yaml:3$/m);
  assert.match(stdout, /^ranks +0-3 +ITAC_RANKS$/m);
  assert.match(stdout, /^flush-prefix +\/ssd +VT_/m);
  assert.match(stdout, /^finish-timeout +20s +built-in$/m);
});

test('the starters are valid with every line switched on, and replace no file', async () => {
  const cwd = scratch();
  for (const kind of [[], ['--site']]) {
    const starter = (await run([itac, 'config', 'init', ...kind, '-'])).stdout;
    writeFile(cwd, 'all.yaml', starter.replace(/^#(?=[a-z]| {2})/gm, ''));
    const verdict = (await run([itac, 'config', 'check', 'all.yaml'], { cwd })).stdout;
    assert.equal(verdict, `all.yaml: valid${kind.length ? ", as the site's file only" : ''}\n`);
  }
  writeFile(cwd, 'mine.yaml', 'mdoe: trace\nmax-size: x\n');
  assert.equal((await run([itac, 'config', 'init', 'mine.yaml'], { cwd, check: false })).status, 1);
  const check = await run([itac, 'config', 'check', 'mine.yaml'], { cwd, check: false });
  assert.equal(check.status, 1);
  assert.equal(lines(check.stderr).length, 2);
});

test('the suggested filter drops the busy local call, and saves about what it says', async () => {
  const program = await compile('site_chatty.c');
  const bytes = (folder) =>
    fs.readdirSync(folder).reduce((sum, name) => sum + fs.statSync(`${folder}/${name}`).size, 0);
  const whole = await trace(program, { ranks: 1 });
  const { stdout } = await run([itac, 'config', 'suggest', whole.folder]);
  const [, filter, amount, unit] = stdout.match(/filter='(.*)'\n\nThat saves about ([\d.,]+) (\w)iB/);
  assert.equal(filter, '-MPI_Comm_rank');
  const filtered = await trace(program, { ranks: 1, options: ['--filter', filter] });
  const promised = Number(amount.replace(',', '')) * (unit === 'M' ? 2 ** 20 : 2 ** 10);
  const saved = bytes(whole.folder) - bytes(filtered.folder);
  assert.ok(Math.abs(saved / promised - 1) < 0.25, `saved ${saved}, promised ${promised}`);
});
