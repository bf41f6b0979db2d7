// MPI jobs on this machine, without Slurm.
import { mpiCommand } from './compile.js';
import { itac, scratch } from './paths.js';
import { run } from './process.js';
import { readResults } from './results.js';

/** Shared memory and loopback only, polite waiting, and more ranks than cores. */
export const mpiEnvironment = {
  OMPI_ALLOW_RUN_AS_ROOT: '1',
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: '1',
  OMPI_MCA_pml: 'ob1',
  OMPI_MCA_btl: 'self,vader',
  OMPI_MCA_oob_tcp_if_include: 'lo',
  OMPI_MCA_mpi_yield_when_idle: '1',
  OMPI_MCA_rmaps_base_oversubscribe: '1',
  OMPI_MCA_hwloc_base_binding_policy: 'none',
  PRTE_MCA_rmaps_default_mapping_policy: ':oversubscribe',
  HYDRA_IFACE: 'lo',
  UCX_TLS: 'sm,self',
  I_MPI_FABRICS: 'shm',
};

/** `argv` in a network namespace of its own, which has only loopback. */
export function isolated(argv) {
  const asRoot = process.getuid() === 0 ? [] : ['--map-root-user'];
  const script = 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"';
  return ['unshare', ...asRoot, '--net', 'sh', '-c', script, 'sh', ...argv];
}

/** The start of a command line. */
export function mpirun(mpi, ranks) {
  return [mpiCommand(mpi, 'mpirun'), '-np', ranks];
}

/** As `run`, but isolated, set up for MPI, and by default in a new folder. */
export function runLocal(argv, { cwd = scratch(), env, ...options } = {}) {
  // mpiruns that start together race to make their shared scratch folder.
  const own = { OMPI_MCA_orte_tmpdir_base: scratch() };
  return run(isolated(argv), { cwd, env: { ...mpiEnvironment, ...own, ...env }, ...options });
}

/**
 * `itac run OPTIONS -- mpirun -np RANKS PROGRAM ARGS`. Gives what `run` and `readResults` give:
 * {status, stdout, stderr, cwd, folder, summary, report}.
 */
export async function trace(
  program,
  { mpi = 'openmpi', ranks = 2, args = [], options = [], ...rest } = {},
) {
  const argv = [itac, 'run', ...options, '--', ...mpirun(mpi, ranks), program, ...args];
  return readResults(await runLocal(argv, rest));
}
