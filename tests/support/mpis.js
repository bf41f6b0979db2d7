// The MPIs that known-answer tests run on, and what each has.
import fs from 'node:fs';
import path from 'node:path';
import { MPIS, compile } from './compile.js';
import { readEvents } from './events.js';
import { trace } from './local.js';
import { root } from './paths.js';

// What each lacks even untraced. Debian builds mpi4py for Open MPI alone, and MPICH without spawn.
// MPICH 5 kills ranks that finalize after main, and conda-forge's does not check arguments. Intel's
// package has no Fortran modules, and cannot spawn over shared memory.
const lacking = {
  openmpi: 'sessions large-counts',
  mpich: 'python spawn',
  openmpi5: 'large-counts',
  mpich5: 'argument-checks late-finalize',
  intel: 'mpi mpi_f08 spawn',
  abi: 'mpif.h mpi mpi_f08 python argument-checks late-finalize',
};

/** Debian's two, or the prefixes in ITAC_TEST_MPIS, which scripts/fetch-mpis makes. */
export const testedMpis = (process.env.ITAC_TEST_MPIS?.match(/\S+/g) ?? MPIS).map((mpi) => {
  const name = path.basename(mpi);
  return { mpi, name, has: (feature) => !lacking[name].split(' ').includes(feature) };
});

export const programPath = (name) => path.join(root, 'tests/programs', name);

const scenarioPrograms = new Map();

/** tests/programs/scenarios, built once for each MPI. */
export function compileScenarios(mpi) {
  if (!scenarioPrograms.has(mpi)) {
    const names = fs.readdirSync(programPath('scenarios')).filter((name) => name.endsWith('.c'));
    const sources = names.map((name) => `scenarios/${name}`);
    const options = { mpi, name: 'scenarios', flags: ['-D_GNU_SOURCE', '-ldl'] };
    scenarioPrograms.set(mpi, compile(sources, options));
  }
  return scenarioPrograms.get(mpi);
}

/** As `trace`, with `events` too. */
export async function traceEvents(program, options) {
  const result = await trace(program, options);
  return { ...result, events: await readEvents(result.folder) };
}

export async function traceScenario(name, { mpi = 'openmpi', ...options } = {}) {
  return traceEvents(await compileScenarios(mpi), { mpi, args: [name], ...options });
}

/** {MPI_Send: 100}: one field of each of a summary's functions. */
export function byFunction(summary, field = 'calls') {
  return Object.fromEntries(summary.functions.map((entry) => [entry.name, entry[field]]));
}
