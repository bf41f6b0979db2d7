// One program in every language gives the same counts, each on the user's own line.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { messagesIn } from '../support/events.js';
import { compile } from '../support/index.js';
import { byFunction, programPath, testedMpis, traceEvents } from '../support/mpis.js';

const FORTRAN = ['-ffree-line-length-none', '-fallow-argument-mismatch', '-w'];

const languages = {
  C: { source: 'ring.c' },
  'C++': { source: 'ring.cpp' },
  'mpif.h': { source: 'ring.F90', needs: 'mpif.h', flags: [...FORTRAN, '-DMPIF_H'] },
  'use mpi': { source: 'ring.F90', needs: 'mpi', flags: FORTRAN },
  'use mpi_f08': { source: 'ring_f08.f90', needs: 'mpi_f08', flags: FORTRAN },
  mpi4py: { source: 'ring.py', needs: 'python' },
};

/** [calls, bytes] on two ranks. */
const ring = {
  MPI_Send: [100, 3200],
  MPI_Recv: [100, 3200],
  MPI_Irecv: [2],
  MPI_Isend: [2, 24],
  MPI_Waitall: [2],
  MPI_Allreduce: [2, 8],
  MPI_Barrier: [2],
};

function lineOf(file, call) {
  const pattern = new RegExp(`[._]${call.slice(4)}\\(`);
  const lines = fs.readFileSync(file, 'utf8').split('\n');
  return lines.findIndex((line) => pattern.test(line)) + 1;
}

async function traceRing(mpi, { source, flags }) {
  const file = programPath(`languages/${source}`);
  if (!source.endsWith('.py')) return traceEvents(await compile(file, { mpi, flags }), { mpi });
  const python = path.isAbsolute(mpi) ? `${mpi}/bin/python3` : '/usr/bin/python3';
  return traceEvents(python, { mpi, args: [file] });
}

for (const { mpi, name: mpiName, has } of testedMpis) {
  describe(mpiName, () => {
    for (const [name, language] of Object.entries(languages)) {
      if (language.needs && !has(language.needs)) continue;
      test(name, async () => {
        const { stdout, summary, events } = await traceRing(mpi, language);
        assert.match(stdout, /^sum 3$/m);
        const messages = { '0>1 tag 1: 32': 100, '0>1 tag 2: 12': 1, '1>0 tag 2: 12': 1 };
        assert.deepEqual(messagesIn(events), messages);
        for (const [call, [calls, bytes]] of Object.entries(ring)) {
          const line = lineOf(programPath(`languages/${language.source}`), call);
          // mpi4py calls the large-count forms where MPI has them.
          const sites = summary.sites.filter((site) => site.name.replace(/_c$/, '') === call);
          const places = sites.map((site) => [
            path.basename(site.file ?? ''),
            site.line,
            site.calls,
          ]);
          assert.deepEqual(places, [[language.source, line, calls]], call);
          if (bytes) assert.equal(sites[0].bytes, bytes, call);
        }
        // mpi4py makes calls of its own. What a Fortran binding calls is not the program's.
        if (name !== 'mpi4py') {
          const made = /^MPI_(Init|Finalize|Comm_rank|Comm_size)$/;
          const others = Object.keys(byFunction(summary)).filter((f) => !ring[f] && !made.test(f));
          assert.deepEqual(others, []);
        }
      });
    }

    if (!has('mpi')) return;
    test("Fortran's markers, attributes and strings, beside a call from C", async () => {
      const inC = await compile('languages/barrier_in_c.c', { mpi, flags: ['-c'], name: 'c.o' });
      const program = await compile('languages/markers.f90', { mpi, flags: [...FORTRAN, inC] });
      const { summary, events } = await traceEvents(program, { mpi, ranks: 3 });
      assert.deepEqual(messagesIn(events), {
        '1>0 tag 101: 40': 1,
        '2>0 tag 102: 80': 1,
        '0>0 tag 7: 4': 1,
        '1>1 tag 7: 4': 1,
        '2>2 tag 7: 4': 1,
      });
      for (const call of [
        'Allreduce',
        'Comm_set_attr',
        'Comm_get_attr',
        'Comm_get_name',
        'Barrier',
      ])
        assert.equal(byFunction(summary)[`MPI_${call}`], 3, call);
      assert.match(summary.sites.find((site) => site.name === 'MPI_Barrier').file, /in_c\.c$/);
    });
  });
}
