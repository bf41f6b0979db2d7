import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

/** The caller's environment, less whatever would steer a traced run. */
const neutralEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(ITAC_|VT_|SLURM_|LD_PRELOAD$)/.test(name)),
);
neutralEnvironment.XDG_CONFIG_HOME = '/nonexistent';

/**
 * Starts a command in a process group of its own, and kills that after `timeout` ms.
 * Gives {child, stdout, stderr, done}: the texts grow as it runs, and `done` resolves to
 * {status, signal, stdout, stderr, cwd}, or rejects on the timeout. `env` adds variables.
 */
export function start(argv, { cwd, env = {}, input = '', timeout = 120_000 } = {}) {
  const [program, ...args] = argv.map(String);
  const child = spawn(program, args, {
    cwd,
    env: { ...neutralEnvironment, ...env },
    detached: true,
  });
  const running = { child, stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
  child.stdin.on('error', () => {}).end(input);
  running.done = new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new Error(`timed out: ${argv.join(' ')}\n${running.stdout}${running.stderr}`));
      child.stdout.destroy();
      child.stderr.destroy();
      if (child.exitCode === null && !child.signalCode) process.kill(-child.pid, 'SIGKILL');
    }, timeout);
    child.on('error', reject).on('close', (status, signal) => {
      clearTimeout(timer);
      resolve({ status, signal, stdout: running.stdout, stderr: running.stderr, cwd });
    });
  });
  return running;
}

/** As `start`, but waits. Fails unless the exit status is 0, or `check` is false. */
export async function run(argv, { check = true, ...options } = {}) {
  const result = await start(argv, options).done;
  const ending = result.signal ?? `status ${result.status}`;
  if (check && result.status !== 0)
    assert.fail(`${argv.join(' ')} ended with ${ending}\n${result.stdout}${result.stderr}`);
  return result;
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function waitFor(probe, what = String(probe), timeout = 60_000) {
  for (const end = Date.now() + timeout; Date.now() < end; await sleep(25)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`waited in vain for ${what}`);
}
