// For tests that do something to a running tests/programs/fault_subject.c.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { functionOf, root, waitFor } from './index.js';

/** The number of the line of a test program that has the comment `@mark`. */
export function markedLine(program, mark) {
  const lines = fs.readFileSync(path.join(root, 'tests/programs', program), 'utf8').split('\n');
  return lines.findIndex((line) => line.includes(`@${mark} `)) + 1;
}

/** Starts `srun --itac-trace ARGS`, and waits until the program says that it runs. */
export async function startSubject(cluster, args, { cwd = cluster.folder(), ...options } = {}) {
  const srun = ['srun', '--mpi=pmix', '--itac-trace', ...args];
  const argv = ['sh', '-c', 'echo $$ >srun.pid && exec "$@"', 'sh', ...srun];
  const job = cluster.start(argv, { cwd, ...options });
  await waitFor(() => fs.existsSync(`${cwd}/running`), 'the program to run');
  return Object.assign(job, {
    cwd,
    srunPid: fs.readFileSync(`${cwd}/srun.pid`, 'utf8').trim(),
    stop() {
      fs.writeFileSync(`${cwd}/stop`, '');
      return job.done;
    },
  });
}

/** The cluster's processes that work in `cwd`, as {pid, command}. */
export async function processesIn(cluster, cwd) {
  const script = `for p in /proc/[0-9]*; do [ "$p/cwd" -ef "$1" ] &&
    echo "\${p#/proc/} $(tr '\\0' ' ' <"$p/cmdline")"; done 2>/dev/null; true`;
  const { stdout } = await cluster.runAsRoot('login', ['sh', '-c', script, 'sh', cwd]);
  return [...stdout.matchAll(/^(\d+) (.+)$/gm)].map(([, pid, command]) => ({ pid, command }));
}

export async function signal(cluster, name, processes) {
  assert.ok(processes.length, 'nothing to signal');
  const pids = processes.map(({ pid }) => pid);
  await cluster.runAsRoot('login', ['sh', '-c', `kill -s ${name} ${pids.join(' ')}`]);
}

export const isAggregator = ({ command }) => command.includes('itac-aggregator');
export const isRank = ({ command }) => /^\S*fault_subject /.test(command);

/** Every call that the program saw return is in the totals, and in the trace or counted as lost. */
export function assertAccounted({ cwd, summary }, { exact = false } = {}) {
  const counts = fs.readdirSync(cwd).filter((name) => name.startsWith('calls.'));
  const returned = counts
    .map((name) => Number(fs.readFileSync(path.join(cwd, name)).readBigInt64LE()))
    .reduce((sum, count) => sum + count);
  const { calls } = functionOf(summary, 'MPI_Sendrecv');
  const slack = exact ? 0 : counts.length;
  assert.ok(calls >= returned && calls <= returned + slack, `${calls} calls of ${returned}`);
  const lacking = summary.functions.reduce((sum, entry) => sum + entry.calls - entry.recorded, 0);
  const { lost_events: lost } = summary.completeness;
  // MPI_Init and MPI_Finalize can be lost too, and are not among the functions.
  assert.ok(lost >= lacking && lost <= lacking + 2 * counts.length, `lacks ${lacking}, and says ${lost}`);
}

/** No node has drained, and nothing of the job is left but its results. */
export async function assertTidy(cluster, { cwd, folder }) {
  await waitFor(async () => !(await processesIn(cluster, cwd)).length, 'all processes to end');
  assert.equal(await cluster.nodesOutOfService(), '');
  const isLitter = (name) => /^\.|reserve$|\.part$/.test(name);
  assert.deepEqual(fs.readdirSync(cwd).filter(isLitter), []);
  if (folder) assert.deepEqual(fs.readdirSync(folder).filter(isLitter), []);
}

/** Makes `folder` on `host` never answer: a FUSE mount that nobody serves. It ends with the cluster. */
export async function stall(cluster, host, folder) {
  const options = 'fd=9,rootmode=40000,user_id=0,group_id=0,allow_other';
  const script = `exec 9<>/dev/fuse && mount -i -t fuse -o ${options} stalled "$1" &&
    { setsid sleep 3600 </dev/null >/dev/null 2>&1 & }`;
  await cluster.runAsRoot(host, ['sh', '-c', script, 'sh', folder]);
}
