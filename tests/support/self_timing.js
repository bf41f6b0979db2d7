// For programs that use tests/programs/self_timing.h.
import assert from 'node:assert/strict';
import { runLocal } from './local.js';
import { itac } from './paths.js';
import { readResults } from './results.js';

/** What a program said of itself: {NAME: {seconds, line}}. */
export function told(stdout) {
  const rows = [...stdout.matchAll(/^(\w+) ([\d.]+) (\d+)$/gm)];
  return Object.fromEntries(
    rows.map(([, name, seconds, line]) => [name, { seconds: +seconds, line: +line }]),
  );
}

/** `itac run --mode MODE -- ARGV` with no launcher. Gives its results, and `own` from `told`. */
export async function sample(mode, argv, { options = [], before = [], ...rest } = {}) {
  const command = [...before, itac, 'run', `--mode=${mode}`, ...options, '--', ...argv];
  const result = readResults(await runLocal(command, rest));
  return { ...result, own: told(result.stdout) };
}

/** Within 5%, and `slack` seconds for what a loaded machine or a sample's length adds. */
export function assertClose(actual, expected, what, slack = 0.02) {
  const allowed = 0.05 * expected + slack;
  assert.ok(Math.abs(actual - expected) <= allowed, `${what}: ${actual}, not ${expected}`);
}
