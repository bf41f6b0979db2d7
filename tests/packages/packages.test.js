// What `make deb` and `make rpm` left in dist/, and `make install`. Fetches Debian packages.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { build, compile, root, run, scratch, startCluster, writeFile } from '../support/index.js';
import { assertLoadsAndUnloads, assertRing } from '../support/site.js';

const slow = { timeout: 20 * 60_000 };
const ring = await compile('site_ring.c');

function built(pattern) {
  const names = fs.readdirSync(`${root}/dist`).filter((name) => pattern.test(name));
  assert.ok(names.length > 0, `dist/ has no ${pattern}`);
  return names.map((name) => `${root}/dist/${name}`);
}

async function assertTraces(t, prefix, plugin, share) {
  const cluster = await startCluster({ prefix, share });
  t.after(cluster.stop);
  cluster.setPlugstack(`optional ${plugin}\n`);
  assertRing((await cluster.trace(['-N2', ring])).summary, 2);
}

test('in a fresh Debian, the guide’s steps lead to a traced job', async () => {
  const system = scratch();
  const inside = (script) =>
    run([`${root}/tests/packages/in-root`, system, 'bash', '-ec', script], slow);
  const release = fs.readFileSync('/etc/os-release', 'utf8').match(/VERSION_CODENAME=(\w+)/)[1];
  await run(['debootstrap', '--variant=minbase', release, system], slow);
  writeFile(system, 'usr/sbin/policy-rc.d', '#!/bin/sh\nexit 101\n', 0o755);
  for (const file of [...built(/\.deb$/), `${root}/tests/test-cluster`])
    await run(['cp', file, `${system}/root`]);
  await run(['cp', ring, `${system}/opt`]);
  const cluster = await run([`${root}/scripts/package-names`, 1, `${root}/scripts/packages/cluster.txt`]);
  await inside(`apt-get update; apt-get install -y --no-install-recommends ${cluster.stdout.replaceAll('\n', ' ')}`);

  const guide = fs.readFileSync(`${root}/docs/administration.md`, 'utf8');
  const [install, switchOn, doctor] = guide.match(/^apt-get install[^`]*/m)[0].split('\n');
  await inside(`${install}; ! grep -r itac /etc/slurm`);
  const { stdout } = await inside(`${switchOn}
    ./test-cluster up /srv/cluster
    echo 'include /etc/slurm/plugstack.conf' >/srv/cluster/plugstack.conf
    ./test-cluster run /srv/cluster ${doctor} >&2
    ./test-cluster run /srv/cluster srun -N2 --mpi=pmix --itac-trace /opt/site_ring >&2
    cat /srv/cluster/home/*.itac/summary.json`);
  assertRing(JSON.parse(stdout), 2);

  const again = await inside(`echo 'max-size: 3g' >>/etc/itac/itac.yaml; dpkg -i ./*.deb; itac config`);
  assert.match(again.stdout, /^max-size +3 GiB +\/etc\/itac\/itac.yaml/m);
});

test('the Debian packages pass lintian', async () => {
  await run(['lintian', '--fail-on=error', ...built(/\.deb$/)], slow);
});

test('the RPMs pass rpmlint, keep the site’s file, and tie the plugin to Slurm', async () => {
  await run(['rpmlint', '-r', `${root}/packaging/rpm/slurm-itac.rpmlintrc`, ...built(/\.rpm$/)], slow);
  const query = async (name, ...options) =>
    (await run(['rpm', '-qp', ...options, ...built(name)])).stdout;
  const flags = await query(/^slurm-itac-\d.*(?<!src)\.rpm$/, '--qf', '[%{FILENAMES} %{FILEFLAGS:fflags}\n]');
  assert.match(flags, /^\/etc\/itac\/itac.yaml cn$/m);
  assert.match(await query(/plugin-\d.*\.sl\d{4}\./, '--requires'), /^libslurm\.so\.\d+/m);
});

test('the unpacked RPMs trace a job', async (t) => {
  const cwd = scratch();
  for (const file of built(/(?<!src)\.rpm$/))
    await run(['bash', '-c', `rpm2cpio ${file} | cpio -id`], { cwd });
  await assertTraces(t, `${cwd}/usr`, `${cwd}/usr/lib64/slurm/itac.so`, [cwd]);
});

test('`make install` from a clone needs the checkout no more', async (t) => {
  const [checkout, prefix] = [scratch(), scratch()];
  await run(['git', 'clone', `file://${root}`, checkout]);
  const options = [`PREFIX=${prefix}`, 'CMAKE_FLAGS=-DITAC_INTEL_MODULE=OFF'];
  await run(['make', '-C', checkout, 'install', ...options], slow);
  fs.rmSync(checkout, { recursive: true });
  assert.deepEqual(fs.readdirSync(`${prefix}/share/modulefiles`), ['itac']);
  await assertTraces(t, prefix, `${prefix}/lib/slurm/itac.so`, []);
});

// Its package conflicts with Lmod's, so it is only unpacked.
test('Environment Modules loads and unloads both names', async () => {
  const [cwd, prefix] = [scratch(), scratch()];
  await run(['sh', '-c', 'apt-get download environment-modules && dpkg -x ./*.deb .'], { cwd });
  await run(['cmake', '--install', build, '--prefix', prefix]);
  const setUp = `module() { eval "$(tclsh ${cwd}/usr/lib/*/modulecmd.tcl bash "$@")"; }`;
  await assertLoadsAndUnloads(setUp, `${prefix}/share/modulefiles`, prefix);
});
