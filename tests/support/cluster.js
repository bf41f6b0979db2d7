// A private Slurm cluster with the plugin installed. See tests/test-cluster.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { build, root, scratch, stage, writeFile } from './paths.js';
import { run, start } from './process.js';
import { readResults } from './results.js';

const script = path.join(root, 'tests/test-cluster');
export const TESTER_UID = 4242;

class Cluster {
  constructor(dir, prefix) {
    this.dir = dir;
    this.home = path.join(dir, 'home');
    this.prefix = prefix;
    this.siteFile = path.join(dir, 'itac.yaml');
    this.stop = () => void execFileSync(script, ['down', dir]);
  }

  /** Replaces the site's settings. The next step sees them. */
  setSiteFile(text) {
    fs.writeFileSync(this.siteFile, text);
  }

  /** Replaces plugstack.conf. With no argument, loads our plugin. */
  setPlugstack(text = `optional ${this.prefix}/lib/slurm/itac.so config=${this.siteFile}\n`) {
    writeFile(this.dir, 'plugstack.conf', text);
  }

  /** A new empty folder of the user "tester", seen by all hosts and by the test. */
  folder() {
    const folder = fs.mkdtempSync(`${this.home}/job`);
    fs.chownSync(folder, TESTER_UID, TESTER_UID);
    fs.chmodSync(folder, 0o755);
    return folder;
  }

  #asTester(argv, { cwd = this.folder(), env = {}, ...options }) {
    const variables = { PATH: `${this.prefix}/bin:/usr/local/bin:/usr/bin:/bin`, ...env };
    const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    const command = [script, 'run', this.dir, 'env', '-C', cwd, ...assignments, ...argv];
    return [command, { cwd, ...options }];
  }

  /** As `run` and `start`: on the login host, as "tester", by default in a new folder. */
  run(argv, options = {}) {
    return run(...this.#asTester(argv, options));
  }

  start(argv, options = {}) {
    return start(...this.#asTester(argv, options));
  }

  /** As root on "login", "n1" and so on. Process ids are those of the cluster. */
  runAsRoot(host, argv, options) {
    return run([script, 'root', this.dir, host, ...argv], options);
  }

  /** srun with PMIx. For MPICH, put --mpi=pmi2 among `args` and keep to one node. */
  srun(args, options) {
    return this.run(['srun', '--mpi=pmix', ...args], options);
  }

  /** `srun --itac-trace ARGS`, with {folder, summary, report} in the result. */
  async trace(args, options) {
    return readResults(await this.srun(['--itac-trace', ...args], options));
  }

  /** Runs a batch script to its end. `text` follows the #! line. Adds {job, output}. */
  async sbatch(text, { args = [], cwd = this.folder(), ...options } = {}) {
    const file = writeFile(cwd, 'job.sh', `#!/bin/bash\n${text}\n`);
    const submit = ['sbatch', '--parsable', '--output=job.out', '--open-mode=append'];
    const job = (await this.run([...submit, ...args, file], { cwd, ...options })).stdout.trim();
    // `sbatch --wait` polls seconds apart.
    const wait = `while [ -n "$(squeue -h -j ${job})" ]; do sleep 0.1; done`;
    await this.run(['sh', '-c', wait], { cwd, timeout: options.timeout });
    const output = fs.readFileSync(path.join(cwd, 'job.out'), 'utf8');
    return { job, cwd, output, stderr: output };
  }

  /** What a daemon has logged: "slurmctld", or a node's name. */
  log(name) {
    return fs.readFileSync(path.join(this.dir, 'log', `${name}.log`), 'utf8');
  }

  /** Nodes that are drained or down, with the reasons; "" if all is well. */
  async nodesOutOfService() {
    return (await this.runAsRoot('login', ['sinfo', '-h', '-R'])).stdout;
  }
}

/**
 * Starts a cluster, which stops on `stop()` or when the process exits. Needs root.
 * `slurmConf` adds lines to slurm.conf, `share` makes more folders visible to its hosts, and `env`
 * goes to tests/test-cluster (CPUS, TMP_SIZE, SHM_SIZE, SKEW).
 */
export async function startCluster({
  nodes = 2,
  prefix = stage,
  plugin = true,
  slurmConf = '',
  share = [],
  env = {},
} = {}) {
  const cluster = new Cluster(scratch(), prefix);
  cluster.setSiteFile('');
  cluster.setPlugstack(plugin ? undefined : '');
  writeFile(cluster.dir, 'extra.conf', `${slurmConf}\n`);
  const shared = [build, `${root}/tests`, `${root}/examples`, prefix, ...share];
  const SHARE = shared.filter((folder) => fs.existsSync(folder)).join(':');
  process.prependListener('exit', cluster.stop);
  await run([script, 'up', cluster.dir, nodes], { env: { ...env, SHARE } });
  return cluster;
}
