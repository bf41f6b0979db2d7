// Traces of the job in tests/synthetic/synthetic_job.c, whose every time is known.
import assert from 'node:assert/strict';
import path from 'node:path';
import { build, itac, scratch } from './paths.js';
import { run } from './process.js';

/** Gives the folder. By default 4 ranks take 100 steps of 10 ms, 9.9 ms of which is work. */
export async function syntheticJob(settings = {}, name = 'job.itac') {
  const folder = path.join(scratch(), name);
  const words = Object.entries(settings).map(([key, value]) => `${key}=${value}`);
  await run([path.join(build, 'tests/synthetic_job'), folder, ...words]);
  return folder;
}

export async function reportText(...args) {
  return (await run([itac, 'report', ...args])).stdout;
}

export async function reportJson(...args) {
  return JSON.parse(await reportText('--format', 'json', ...args));
}

export function assertNear(actual, expected, tolerance = 1e-6) {
  assert.ok(
    typeof actual === 'number' && Math.abs(actual - expected) <= tolerance,
    `${actual} is not within ${tolerance} of ${expected}`,
  );
}
