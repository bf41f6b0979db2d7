// However MPI and other tools get into a process, the program runs, and is traced or told why not.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import {
  compile,
  itac,
  libVT,
  mpirun,
  readResults,
  run,
  runLocal,
  scratch,
  stage,
  trace,
} from '../support/index.js';
import { byFunction, compileScenarios, testedMpis } from '../support/mpis.js';

const SHARED = ['-shared', '-fPIC', '-D_GNU_SOURCE'];
const underItac = (argv, options) => runLocal([itac, 'run', '--', ...argv], options);
const sends = ({ summary }) => byFunction(summary).MPI_Send;

for (const { mpi, name, has } of testedMpis) {
  describe(name, () => {
    const ring = () => compile('languages/ring.c', { mpi });
    const host = () => compile('loading/host.c', { mpi: null, flags: ['-ldl'] });
    const plugin = () => compile('languages/ring.c', { mpi, flags: SHARED, name: 'ring.so' });
    const tool = (flags) =>
      compile('loading/counting_tool.c', { mpi, flags: [...SHARED, ...flags], name: 'tool.so' });
    const preloaded = async (libraries) =>
      underItac([...mpirun(mpi, 2), 'env', `LD_PRELOAD=${libraries.join(':')}`, await ring()]);

    test('MPI loaded later, with local scope', async () => {
      assert.equal(sends(await trace(await host(), { mpi, args: ['main', await plugin()] })), 100);
    });

    test("functions looked up on MPI's own handle", async () => {
      const argv = [...mpirun(mpi, 2), await host(), 'lookup', await plugin()];
      const { stdout, stderr } = await underItac(argv);
      // MPICH writes a line's text and its end apart, so two ranks' lines may interleave.
      assert.equal(stdout.replaceAll('\n', ''), 'donedone');
      assert.match(stderr, /no rank was traced|report\.txt/i);
    });

    test('another tool, after ours or before it', async () => {
      const [direct, chaining] = [await tool([]), await tool(['-DCHAINS'])];
      for (const libraries of [
        [libVT, direct],
        [direct, libVT],
        [chaining, libVT],
      ]) {
        const result = readResults(await preloaded(libraries));
        assert.match(result.stdout, /the tool saw 100 sends/);
        assert.equal(sends(result), 100, libraries.join());
        assert.equal(result.summary.messages.count, 102);
      }
    });

    test('a function that this MPI lacks is not offered', async () => {
      const args = ['probe_for_functions'];
      const { stdout } = await trace(await compileScenarios(mpi), { mpi, ranks: 1, args });
      assert.equal(stdout, `MPI_Send_c ${has('large-counts') ? 'found' : 'absent'}\n`);
    });

    test('linked with -lVT, where the linker drops libraries that are not needed', async () => {
      const slib = `${stage}/slib`;
      const flags = ['-Wl,--as-needed', `-L${slib}`, `-Wl,-rpath,${slib}`, '-lVT'];
      const programs = [await compile('languages/ring.c', { mpi, flags })];
      if (has('mpi_f08')) {
        flags.push('-ffree-line-length-none');
        programs.push(await compile('languages/ring_f08.f90', { mpi, flags }));
      }
      for (const program of programs)
        assert.equal(sends(readResults(await runLocal([...mpirun(mpi, 2), program]))), 100);
    });

    test('a shell and a pipe around the program', async () => {
      const script = `hostname >/dev/null; ${await ring()} | tee log`;
      assert.equal(sends(await trace('bash', { mpi, args: ['-c', script] })), 100);
    });
  });
}

test('a process without MPI gains no file, thread, output or MPI', async () => {
  const look = 'ls /proc/$$/fd/; ls /proc/$$/task | wc -l; grep -c mpi /proc/$$/maps; true';
  const cwd = scratch();
  const plain = await run(['bash', '-c', look], { cwd });
  assert.deepEqual(await run(['bash', '-c', look], { cwd, env: { LD_PRELOAD: libVT } }), plain);
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test('an unknown MPI runs untraced with one warning, and a serial stub with none', async () => {
  const source = 'loading/serial_mpi.c';
  const warnings = { '-DPROFILING_INTERFACE': /^itac: [^\n]*untraced\n$/, '-DSTUB': /^$/ };
  for (const [kind, warning] of Object.entries(warnings)) {
    const flags = [...SHARED, '-DLIBRARY', kind];
    const library = await compile(source, { mpi: null, flags, name: 'libother.so' });
    const program = await compile(source, { mpi: null, flags: [library] });
    const { stdout, stderr, cwd } = await runLocal([program], { env: { LD_PRELOAD: libVT } });
    assert.equal(stdout, 'size 17\n');
    assert.match(stderr, warning);
    assert.deepEqual(fs.readdirSync(cwd), []);
  }
});

describe('a statically linked MPICH', () => {
  const archive = `${stage}/lib/libVT.a`;
  const mpi = 'mpich';
  const env = { VT_ROOT: stage };

  /** As `pkg-config --static` says, with MPI alone taken from its archives. */
  async function link(source, before = []) {
    const { stdout } = await run(['pkg-config', '--static', '--cflags', '--libs', 'mpich']);
    const flags = stdout.replace(/-lmpich\b/, '-l:libmpichfort.a -l:libmpich.a').match(/\S+/g);
    const fortran = source.endsWith('F90') ? ['-ffree-line-length-none'] : [];
    return compile(source, { mpi: null, flags: [...fortran, ...before, ...flags] });
  }

  test('runs untraced, and is told how to relink', async () => {
    const { stdout, stderr } = await underItac([...mpirun(mpi, 2), await link('languages/ring.c')]);
    assert.equal(stdout, 'sum 3\n');
    assert.match(stderr, /libVT\.a|-lVT/);
  });

  test('is traced with libVT.a, from C and Fortran', async () => {
    for (const source of ['languages/ring.c', 'languages/ring.F90']) {
      const argv = [...mpirun(mpi, 2), await link(source, [archive])];
      const { summary } = readResults(await runLocal(argv, { env }));
      const { calls, file } = summary.sites.find(({ name }) => name === 'MPI_Send');
      assert.deepEqual([calls, summary.messages.count], [100, 102]);
      assert.ok(file.endsWith(source));
    }
  });
});

test('libVT.a and a preloaded libVT.so count each call once', async () => {
  const program = await compile('languages/ring.c', { flags: [`${stage}/lib/libVT.a`] });
  const result = await trace(program);
  assert.deepEqual([sends(result), result.summary.ranks.length], [100, 2]);
});
