// The collector is built without MPI's headers. What it assumes must agree with each real one.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { mpiCommand } from '../support/compile.js';
import { compile, root, run, scratch, writeFile } from '../support/index.js';
import { testedMpis } from '../support/mpis.js';

const table = [
  ...fs
    .readFileSync(`${root}/trace/mpi_calls.def`, 'utf8')
    .matchAll(/^MPI_CALL\((\w+), \w+, (\d+), \w+, \w+, \w+, (\w+), (\w+)\)/gm),
].map(([, name, arity, form, exported]) => ({ name, arity: Number(arity), form, exported }));

/** Each function's parameters, from the preprocessed header. */
async function prototypes(mpi) {
  const source = writeFile(scratch(), 'all.c', '#include <mpi.h>\n');
  const { stdout } = await run([mpiCommand(mpi, 'mpicc'), '-E', '-P', source]);
  const declared = stdout.matchAll(/\bPMPI_(\w+)\s*\(([^()]*)\)/g);
  const listed = (text) => text.split(',').filter((part) => !/^\s*(void|\.\.\.)\s*$/.test(part));
  return new Map([...declared].map(([, name, text]) => [name, listed(text)]));
}

for (const { mpi, name: mpiName } of testedMpis) {
  describe(mpiName, () => {
    test('constants and layouts', async () => {
      // The cache of programs cannot see that this one includes the collector's source.
      const { mtimeMs } = fs.statSync(`${root}/collector/abi/abi.c`);
      const flags = ['-D_GNU_SOURCE', `-DCHANGED=${mtimeMs}`, `-I${root}`, '-ldl'];
      const { stdout } = await run([await compile('abi_facts.c', { mpi, flags })]);
      assert.match(stdout, /^\d\d facts/);
    });

    test('parameters', async () => {
      const declared = await prototypes(mpi);
      const known = table.filter(({ name }) => declared.has(name));
      assert.ok(known.length > 350);
      for (const { name, arity, form } of known) {
        const parameters = declared.get(name);
        assert.equal(arity, parameters.length, name);
        if (/REQUEST|PERSISTENT/.test(form)) assert.match(parameters.at(-1), /MPIO?_Request/, name);
      }

      const untraced = /_(c2f|f2c|c2f08|f082c|f2f08|f082f|toint|fromint)$|^(T_|Wti|Aint_|Abi_)/;
      const notStandard = 'Session_set_info';
      const inTable = new Set([notStandard, ...table.map(({ name }) => name)]);
      const missing = [...declared.keys()].filter(
        (name) => !inTable.has(name) && !untraced.test(name),
      );
      assert.deepEqual(missing, []);
    });
  });
}
