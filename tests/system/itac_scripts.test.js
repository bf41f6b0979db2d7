// What ITAC's users have in their job scripts, with no plugin and no `itac run`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, describe, test } from 'node:test';
import {
  compile,
  itac,
  mpirun,
  readResults,
  runLocal,
  scratch,
  stage,
  startCluster,
  trace,
  traceFolders,
  writeFile,
} from '../support/index.js';
import { byFunction } from '../support/mpis.js';

const ring = await compile('languages/ring.c');
const ringOnMpich = await compile('languages/ring.c', { mpi: 'mpich' });
const SETUP = `source ${stage}/bin/itacvars.sh`;
const launch = `${mpirun('openmpi', 2).join(' ')} ${ring}`;
const script = (text, options) => runLocal(['bash', '-ec', `${SETUP}\n${text}`], options);

function assertWhole({ summary }, nodes = 1) {
  assert.deepEqual([summary.job.ranks, summary.job.nodes], [2, nodes]);
  assert.deepEqual([summary.messages.count, summary.messages.unmatched], [102, 0]);
  assert.equal(summary.job.ending, 'completed');
}

test("each of ITAC's names and paths for the library", async () => {
  for (const name of ['libVTfs.so', '$VT_SLIB_DIR/libVTim.so', '$VT_ROOT/intel64/slib/libVT.so'])
    assertWhole(readResults(await script(`LD_PRELOAD=${name} ${launch}`)));
});

test('PROGRAM.stf follows the newest trace, and survives a move', async () => {
  const moved = 'mkdir kept; mv *.stf* kept; itac report kept/ring.stf';
  const { cwd, stdout } = await script(
    `export LD_PRELOAD=libVT.so; ${launch}; ${launch}; ${moved}`,
  );
  const written = (folder) => fs.statSync(`${folder}/summary.json`).mtimeMs;
  const folders = traceFolders(cwd).sort((a, b) => written(a) - written(b));
  assert.equal(folders.length, 2);
  assert.equal(fs.realpathSync(`${cwd}/kept/ring.stf`), folders[1]);
  assert.match(stdout, /MPI_Send/);
});

test("a real file of that name stays, and Intel's format gets a reason", async () => {
  const cwd = scratch();
  writeFile(cwd, 'ring.stf', 'from ITAC');
  assertWhole(await trace(ring, { cwd }));
  assert.equal(fs.readFileSync(`${cwd}/ring.stf`, 'utf8'), 'from ITAC');
  const { status, stderr } = await runLocal([itac, 'report', 'ring.stf'], { cwd, check: false });
  assert.notEqual(status, 0);
  assert.match(stderr, /Intel/);
});

test('VT_CONFIG and VT_* variables', async () => {
  const cwd = scratch();
  writeFile(cwd, 'vt.conf', 'LOGFILE-NAME old\nSTATE MPI:* OFF\nSTATE MPI:*send* ON\nTIMER cpu\n');
  const env = {
    VT_CONFIG: 'vt.conf',
    VT_LOGFILE_PREFIX: 'traces',
    VT_LOGFILE_NAME: 'run',
    VT_LOGFILE_FORMAT: 'STFSINGLE',
    VT_MEM_MAXBLOCKS: '8192',
  };
  const ran = await script(`LD_PRELOAD=libVT.so ${launch}`, { cwd, env });
  const { folder, summary } = readResults({ ...ran, cwd: path.join(cwd, 'traces') });
  assert.equal(fs.realpathSync(`${cwd}/traces/run.single.stf`), folder);
  const { MPI_Send, MPI_Recv } = byFunction(summary, 'recorded');
  assert.deepEqual([MPI_Send, MPI_Recv], [100, 0]);
  assert.deepEqual(ran.stderr.match(/no effect.*/g), ['no effect here: TIMER, MEM-MAXBLOCKS']);
});

describe('over two nodes, with the plugin not installed', async () => {
  const cluster = await startCluster({ plugin: false });
  after(cluster.stop);
  const launchers = {
    srun: `srun --mpi=pmix ${ring}`,
    "Open MPI's mpirun": `mpirun.openmpi --map-by node -x LD_PRELOAD -x LD_LIBRARY_PATH -np 2 ${ring}`,
    "MPICH's mpirun": `mpirun.mpich -ppn 1 -np 2 ${ringOnMpich}`,
  };
  for (const [name, command] of Object.entries(launchers)) {
    test(name, async () => {
      const text = `${SETUP}\nexport LD_PRELOAD=libVT.so\nexport VT_FLUSH_PREFIX=$PWD\n${command}`;
      const result = readResults(await cluster.sbatch(text, { args: ['-N2', '-n2'] }));
      assertWhole(result, 2);
      assert.equal(result.output.match(/report\.txt/g).length, 1);
      assert.equal(fs.realpathSync(`${result.cwd}/ring.stf`), result.folder);
    });
  }
});
