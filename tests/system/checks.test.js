// Every check has a wrong program that trips it and a right twin that does not. The programs mark
// the lines that must be named with "at: CASE".
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { compile, mpirun, MPIS, readResults, root, runLocal, stage, trace } from '../support/index.js';

const SOURCES = ['checks/main.c', 'checks/local.c', 'checks/global.c'];
const FORTRAN = 'checks/mistakes.f90';

// Mistakes that a job survives, so that one run can make them all.
const SURVIVED = {
  overlap: ['LOCAL:MEMORY:OVERLAP', 'warning'],
  modified: ['LOCAL:MEMORY:ILLEGAL_MODIFICATION', 'error'],
  leaked_request: ['LOCAL:REQUEST:NOT_FREED', 'warning'],
  premature_free: ['LOCAL:REQUEST:PREMATURE_FREE', 'warning'],
  leaked_types: ['LOCAL:DATATYPE:NOT_FREED', 'warning'],
  leaked_comms: ['LOCAL:COMMUNICATOR:NOT_FREED', 'warning'],
  message_type: ['GLOBAL:MSG:DATATYPE:MISMATCH', 'error'],
  struct_type: ['GLOBAL:MSG:DATATYPE:MISMATCH', 'error'],
  corrupted: ['GLOBAL:MSG:DATA_TRANSMISSION_CORRUPTED', 'error'],
  race: ['GLOBAL:MSG:RACE', 'note'],
  both_send_first: ['GLOBAL:DEADLOCK:POTENTIAL', 'error'],
  send_across_barrier: ['GLOBAL:DEADLOCK:POTENTIAL', 'error'],
  collective_type: ['GLOBAL:COLLECTIVE:DATATYPE:MISMATCH', 'error'],
  collective_size: ['GLOBAL:COLLECTIVE:SIZE_MISMATCH', 'error'],
  collective_corrupted: ['GLOBAL:COLLECTIVE:DATA_TRANSMISSION_CORRUPTED', 'error'],
  collective_root: ['GLOBAL:COLLECTIVE:ROOT_MISMATCH', 'error'],
  collective_reduction: ['GLOBAL:COLLECTIVE:REDUCTION_OPERATION_MISMATCH', 'error'],
  collective_operation: ['GLOBAL:COLLECTIVE:OPERATION_MISMATCH', 'error'],
  collective_parameter: ['GLOBAL:COLLECTIVE:INVALID_PARAMETER', 'error'],
  comm_free: ['GLOBAL:COLLECTIVE:COMM_FREE_MISMATCH', 'warning'],
  never_received: ['GLOBAL:MSG:PENDING', 'warning'],
  handled_error: ['LOCAL:MPI:CALL_FAILED', 'warning'],
};

// Mistakes that end the job, on some MPI at least.
const FATAL = {
  bad_rank: 'LOCAL:MPI:CALL_FAILED',
  uncommitted: 'LOCAL:MPI:CALL_FAILED',
  refused_by_mpi: 'LOCAL:MPI:CALL_FAILED',
  logical_float: 'LOCAL:MPI:CALL_FAILED',
  before_init: 'LOCAL:MPI:CALL_FAILED',
  after_finalize: 'LOCAL:MPI:CALL_FAILED',
  crash: 'LOCAL:EXIT:SIGNAL',
  early_exit: 'LOCAL:EXIT:BEFORE_MPI_FINALIZE',
  inaccessible: 'LOCAL:MEMORY:INACCESSIBLE',
  started_twice: 'LOCAL:REQUEST:ILLEGAL_CALL',
  small_buffer: 'LOCAL:BUFFER:INSUFFICIENT_BUFFER',
  no_epoch: 'LOCAL:WINDOW:EPOCH',
  window_range: 'GLOBAL:WINDOW:OUT_OF_RANGE',
  leaked_window: 'LOCAL:WINDOW:NOT_FREED',
  truncated: 'GLOBAL:MSG:DATATYPE:MISMATCH',
  deadlock: 'GLOBAL:DEADLOCK:HARD',
};

const CORRECT = ['shared_handles', 'cancelled_and_probed', 'in_place'];

// A mark ends its statement, which may have begun on an earlier line.
function markedLines(sources, name) {
  return sources.flatMap((source) => {
    const lines = fs.readFileSync(path.join(root, 'tests/programs', source), 'utf8').split('\n');
    return lines.flatMap((line, index) => {
      if (!line.split(' at: ')[1]?.split(' ').includes(name)) return [];
      const first = lines.slice(0, index + 1).findLastIndex((text) => /MPI_\w+\(/.test(text));
      return [`${path.basename(source)}:${first + 1}`];
    });
  });
}

function findError(result, check, lines) {
  const found = result.summary.errors.find((error) => {
    const named = error.locations.map(({ file, line }) => `${path.basename(file ?? '')}:${line}`);
    return error.check === check && lines.every((line) => named.includes(line));
  });
  assert.ok(found, `no ${check} at ${lines}:\n${result.stderr}`);
  return found;
}

// Once each: a second copy would replace the program under a run that is going on.
const builds = new Map();
function build(mpi, sources) {
  const key = `${mpi} ${sources}`;
  if (!builds.has(key)) builds.set(key, compile(sources, { mpi, flags: ['-O0'] }));
  return builds.get(key);
}

async function check(mpi, args, { options = [], sources = SOURCES, ...rest } = {}) {
  const program = await build(mpi, sources);
  return trace(program, { mpi, args, options: ['--mode=check', ...options], check: false, ...rest });
}

function assertClean(result) {
  assert.deepEqual(result.summary.errors, [], result.stderr);
  assert.equal(result.status, 0, result.stderr);
  assert.match(result.stderr, /Error checking completed without finding any problems\./);
}

for (const mpi of MPIS) {
  describe(mpi, { concurrency: 2 }, () => {
    test('the right twins raise nothing', async () => {
      const names = [...Object.keys(FATAL), ...CORRECT, ...Object.keys(SURVIVED)];
      assertClean(await check(mpi, ['right', ...names]));
    });

    test('threads that share a channel raise nothing', async () => {
      assertClean(await check(mpi, ['right', 'threads']));
    });

    test('each survivable mistake is reported once, with its lines, and fails the run', async () => {
      const result = await check(mpi, ['wrong', ...Object.keys(SURVIVED)]);
      for (const [name, [id, severity]] of Object.entries(SURVIVED)) {
        assert.equal(findError(result, id, markedLines(SOURCES, name)).severity, severity, name);
        assert.ok(result.stderr.includes(`: ${id}: ${severity}\n`), name);
        assert.ok(result.report.includes(id), name);
      }
      // The communicator that comm_free leaves is one more leak.
      assert.equal(result.summary.errors.length, Object.keys(SURVIVED).length + 1, result.stderr);
      assert.equal(findError(result, SURVIVED.modified[0], []).count, 3);
      assert.match(result.stderr, /\[0\] MPI_Send\(count=2, datatype=MPI_INT, dest=1, tag=0, /);
      assert.match(result.stderr, /\[1\] MPI_Recv\(count=9, datatype=MPI_FLOAT, source=MPI_ANY_S/);
      assert.equal(result.summary.job.ending, 'completed');
      assert.notEqual(result.status, 0);
    });

    for (const [name, id] of Object.entries(FATAL)) {
      test(`${name} is ${id}`, async () => {
        const result = await check(mpi, ['wrong', name]);
        findError(result, id, markedLines(SOURCES, name));
        assert.ok(result.stderr.includes(`: ${id}: `), result.stderr);
        if (name !== 'leaked_window') assert.notEqual(result.status, 0);
      });
    }

    test('Fortran', async () => {
      assertClean(await check(mpi, ['right'], { sources: [FORTRAN] }));
      const result = await check(mpi, ['wrong'], { sources: [FORTRAN] });
      findError(result, SURVIVED.message_type[0], markedLines([FORTRAN], 'type'));
      findError(result, SURVIVED.modified[0], markedLines([FORTRAN], 'modified'));
      findError(result, SURVIVED.collective_reduction[0], markedLines([FORTRAN], 'operator'));
      assert.equal(result.summary.errors.length, 3, result.stderr);
    });
  });
}

describe('settings and launchers', { concurrency: 2 }, () => {
  const mistakes = ['wrong', 'overlap', 'modified', 'both_send_first'];
  const checksOf = (result) => result.summary.errors.map((error) => error.check);

  test('VT_CHECK selects checks, and warnings alone do not fail the run', async () => {
    const env = { VT_CHECK: '** OFF LOCAL:MEMORY:* ON illegal_modification off' };
    const result = await check('mpich', mistakes, { env });
    assert.deepEqual(checksOf(result), ['LOCAL:MEMORY:OVERLAP']);
    assert.equal(result.status, 0);
  });

  test('VT_CHECK_MAX_ERRORS ends the job', async () => {
    const options = ['--check=-OVERLAP'];
    const result = await check('mpich', mistakes, { options, env: { VT_CHECK_MAX_ERRORS: '2' } });
    assert.deepEqual(checksOf(result), ['LOCAL:MEMORY:ILLEGAL_MODIFICATION']);
    assert.equal(result.summary.errors[0].count, 2);
  });

  test('preloading libVTmc.so is enough', async () => {
    const program = await build('mpich', SOURCES);
    const preload = ['-genv', 'LD_PRELOAD', path.join(stage, 'slib/libVTmc.so')];
    const argv = [...mpirun('mpich', 2), ...preload, program, 'wrong', 'message_type'];
    const result = readResults(await runLocal(argv, { check: false }));
    assert.match(result.stderr, /^\[0\] ERROR: GLOBAL:MSG:DATATYPE:MISMATCH: error$/m);
    assert.notEqual(result.status, 0);
  });

  for (const mode of ['right', 'wrong']) {
    test(`under Valgrind, the ${mode} twins`, async () => {
      const program = await build('mpich', SOURCES);
      const result = await trace('valgrind', {
        mpi: 'mpich',
        ranks: 1,
        args: ['-q', program, mode, 'uninitialised', 'touched'],
        options: ['--mode=check'],
        check: false,
      });
      assert.equal(/Invalid write[^]*ILLEGAL_ACCESS/.test(result.stderr), mode === 'wrong');
      if (mode === 'right') assertClean(result);
      else findError(result, 'LOCAL:MEMORY:INITIALIZATION', markedLines(SOURCES, 'uninitialised'));
    });
  }
});
