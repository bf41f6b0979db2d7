// Shared by the tests of the plugin, the site's settings and the packages.
import assert from 'node:assert/strict';
import { scratch } from './paths.js';
import { run } from './process.js';
import { functionOf } from './results.js';

/** Checks a summary of tests/programs/site_ring.c, in which every rank sends 10 messages. */
export function assertRing(summary, ranks, { traced = true } = {}) {
  assert.equal(summary.job.ranks, ranks);
  assert.deepEqual(
    summary.ranks.map((entry) => entry.rank),
    [...Array(ranks).keys()],
  );
  const exchange = functionOf(summary, 'MPI_Sendrecv_replace');
  assert.equal(exchange.calls, 10 * ranks);
  assert.equal(exchange.recorded ?? 0, traced ? 10 * ranks : 0);
  assert.equal(summary.messages.bytes, 80 * ranks);
}

export function lines(text) {
  return text.split('\n').filter(Boolean);
}

/** `setUp` is the shell code that defines `module`. Unloading must give `env` back. */
export async function assertLoadsAndUnloads(setUp, modules, prefix, env = { VT_ROOT: '/earlier' }) {
  const show = 'env | grep -E "^(VT_|LD_|PATH=|MANPATH=)" | sort; echo ===';
  for (const name of ['itac', 'intel-itac']) {
    const script = `${setUp}; export PATH=/usr/bin:/bin MANPATH=/usr/share/man; module use ${modules}
      ${show}; module load ${name}; ${show}; module unload ${name}; ${show}`;
    const { stdout, stderr } = await run(['bash', '-c', script], { env: { HOME: scratch(), ...env } });
    const [before, loaded, unloaded] = stdout.split('===\n');
    for (const start of [
      `PATH=${prefix}/bin:`,
      `MANPATH=${prefix}/share/man:`,
      `LD_LIBRARY_PATH=${prefix}/slib`,
      `VT_ROOT=${prefix}\n`,
      `VT_SLIB_DIR=${prefix}/slib\n`,
      `VT_LIB_DIR=${prefix}/lib\n`,
      'VT_ADD_LIBS=-ldl -lpthread\n',
    ])
      assert.ok(`\n${loaded}`.includes(`\n${start}`), `${start} is not in\n${loaded}${stderr}`);
    assert.doesNotMatch(loaded, /LD_PRELOAD/);
    assert.equal(unloaded, before);
  }
}
