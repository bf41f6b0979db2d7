// A real program's counts and bytes, against another tracer's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { messagesIn, tally } from '../support/events.js';
import { mpirun, run, runLocal, scratch, writeFile } from '../support/index.js';
import { meltInput } from '../support/lammps.js';
import { byFunction, traceEvents } from '../support/mpis.js';

test('LAMMPS has the calls and messages that EZTrace sees', async () => {
  const args = ['-in', writeFile(scratch(), 'in.melt', meltInput(100)), '-log', 'none'];
  const ours = await traceEvents('lmp', { args });
  const { cwd } = await runLocal([
    ...mpirun('openmpi', 2),
    'eztrace',
    '-t',
    'openmpi',
    'lmp',
    ...args,
  ]);
  const { stdout: theirs } = await run(['otf2-print', 'lmp_trace/eztrace_log.otf2'], { cwd });

  const calls = tally(
    [...theirs.matchAll(/^ENTER .*Region: "(MPI_\w+)"/gm)].map(([, name]) => name),
  );
  assert.ok(calls.MPI_Send > 500 && calls.MPI_Allreduce > 50);
  for (const [name, count] of Object.entries(calls))
    assert.equal(byFunction(ours.summary)[name], count, name);

  const sends = theirs.matchAll(
    /^MPI_I?SEND +(\d+) .*Receiver: (\d+) .*Tag: (\d+), Length: (\d+)/gm,
  );
  const describe = ([, from, to, tag, bytes]) => `${+from ? 1 : 0}>${to} tag ${tag}: ${bytes}`;
  // EZTrace counts MPI_Sendrecv, but records no message for it.
  const comparable = ours.events.filter(({ name }) => name !== 'MPI_Sendrecv');
  assert.deepEqual(messagesIn(comparable), tally([...sends].map(describe)));
  assert.equal(ours.summary.messages.unmatched, 0);
});
