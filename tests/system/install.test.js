// `make install`, the modules and the completion.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { build, compile, run, scratch, startCluster } from '../support/index.js';
import { assertLoadsAndUnloads, assertRing } from '../support/site.js';

const prefix = scratch();
const install = () => run(['cmake', '--install', build, '--prefix', prefix]);
await install();

test('the installed tree traces a job with its shipped line and preset', async (t) => {
  const cluster = await startCluster({ nodes: 1, prefix });
  t.after(cluster.stop);
  await cluster.runAsRoot('n1', ['mount', '-t', 'tmpfs', 'empty', `${build}/stage`]);
  cluster.setPlugstack(`include ${prefix}/share/itac/itac.conf\n`);
  const ring = await compile('site_ring.c');
  assertRing((await cluster.trace(['-n2', ring])).summary, 2);
  assertRing((await cluster.trace(['--itac-trace=io', ring])).summary, 1, { traced: false });
});

test('installing again keeps the site’s file', async () => {
  const siteFile = `${prefix}/etc/itac/itac.yaml`;
  fs.appendFileSync(siteFile, 'max-size: 3g\n');
  await install();
  assert.match((await run([`${prefix}/bin/itac`, 'config'])).stdout, /^max-size +3 GiB/m);
});

test('every command has a man page', async () => {
  const pages = fs.readdirSync(`${prefix}/share/man`, { recursive: true }).join(' ');
  const { stdout } = await run([`${prefix}/bin/itac`, '--help']);
  for (const command of stdout.match(/(?<=^ {2})[a-z]+/gm)) assert.match(pages, RegExp(`itac-${command}\\.`));
});

for (const language of ['Lua', 'Tcl'])
  test(`Lmod loads and unloads both names in ${language}`, async () => {
    const modules = scratch();
    const filter = (file) => language === 'Lua' || !file.endsWith('.lua');
    fs.cpSync(`${prefix}/share/modulefiles`, modules, { recursive: true, filter });
    const earlier = language === 'Lua' ? undefined : {};
    await assertLoadsAndUnloads('. /usr/share/lmod/lmod/init/bash', modules, prefix, earlier);
  });

test('bash completes commands, options and values', async () => {
  const complete = async (...words) => {
    const script = `. ${prefix}/share/bash-completion/completions/itac
      COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
      _itac "$1" "\${@: -1}" "\${@: -2:1}"; echo "\${COMPREPLY[*]}"`;
    return (await run(['bash', '-c', script, 'bash', `${prefix}/bin/itac`, ...words])).stdout.trim();
  };
  assert.equal(await complete('do'), 'doctor');
  assert.equal(await complete('run', '--max'), '--max-size');
  assert.equal(await complete('run', '--mode', '=', 'pr'), 'profile');
  assert.equal(await complete('jobs', '--by', 'p'), 'partition program');
});
