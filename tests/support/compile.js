import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { build, root } from './paths.js';
import { run } from './process.js';

export const MPIS = ['openmpi', 'mpich'];

const programs = path.join(root, 'tests/programs');
const compilers = {
  '.c': ['mpicc', 'cc'],
  '.cpp': ['mpicxx', 'c++'],
  '.f': ['mpif90', 'gfortran'],
  '.f90': ['mpif90', 'gfortran'],
};

/** The path or name of an MPI's command. `mpi` is one of MPIS, or the prefix of another. */
export function mpiCommand(mpi, name) {
  if (path.isAbsolute(mpi)) return path.join(mpi, 'bin', name);
  const fedoraStyle = `/usr/lib64/${mpi}/bin/${name}`;
  return fs.existsSync(fedoraStyle) ? fedoraStyle : `${name}.${mpi}`;
}

function cacheKey(command, sources) {
  const hash = createHash('sha256').update(JSON.stringify(command));
  const headers = [...new Set(sources.map((source) => path.dirname(source)))].flatMap((folder) =>
    fs
      .readdirSync(folder)
      .filter((name) => /\.(h|inc)$/.test(name))
      .map((name) => path.join(folder, name)),
  );
  const inputs = command.filter((word) => /^\/.*\.(a|o)$/.test(word));
  for (const file of [...sources, ...headers, ...inputs]) hash.update(fs.readFileSync(file));
  return hash.digest('hex').slice(0, 16);
}

/**
 * Compiles a source, or a list of them, with -g, and gives the program's path, which also holds on
 * a test cluster. Paths are relative to tests/programs. The first source chooses the language and
 * the default name. `mpi: null` uses the plain compiler. Results are cached in the build tree.
 */
export async function compile(source, { mpi = 'openmpi', flags = [], name, env } = {}) {
  const sources = [source].flat().map((file) => path.resolve(programs, file));
  const { ext, name: stem } = path.parse(sources[0]);
  const [wrapper, plain] = compilers[ext.toLowerCase()];
  const command = [mpi ? mpiCommand(mpi, wrapper) : plain, '-g', '-O1', '-pthread'];
  command.push(`-I${programs}`, ...sources, ...flags, '-lm');

  const folder = path.join(build, 'test-programs', cacheKey(command, sources));
  const program = path.join(folder, name ?? stem);
  if (!fs.existsSync(program)) {
    fs.mkdirSync(folder, { recursive: true });
    // Test files run side by side, and may ask for the same program.
    const cwd = fs.mkdtempSync(`${folder}/draft`);
    await run([...command, '-o', 'program'], { cwd, env });
    if (!fs.existsSync(program)) fs.renameSync(path.join(cwd, 'program'), program);
    fs.rmSync(cwd, { recursive: true });
  }
  return program;
}
