// The viewer on a billion calls, as Chromium shows it: on few ranks, and on many.
// Each trace takes a minute and 1.4 GiB to make. VIEWER_TRACES names a folder that keeps them.
import fs from 'node:fs';
import path from 'node:path';
import { launchBrowser, makeTrace, openPage, serve } from '../browser/viewer-support.js';
import { itac, run, scratch } from '../support/index.js';
import { chosen, median, printTarget } from './measure.js';

const CALLS = 1e9;
const CALLS_A_STEP = 6.1;

async function traceOf(ranks) {
  const folder = process.env.VIEWER_TRACES ?? scratch();
  const name = `big${ranks}.itac`;
  if (!fs.existsSync(path.join(folder, name))) {
    await makeTrace(ranks, Math.ceil(CALLS / CALLS_A_STEP / ranks), '', folder, name);
    // As at the end of a job.
    await run([itac, 'finish', path.join(folder, name)], { timeout: 900_000 });
  }
  return path.join(folder, name);
}

/** In the page: presses a key, and times the frames that first fill the timeline and finish it. */
async function timeKey({ key, patience }) {
  const timeline = document.querySelector('.timeline');
  const state = () => timeline.dataset.shown.split(' ');
  const before = state().slice(0, 2).join();
  const start = performance.now();
  document.dispatchEvent(new KeyboardEvent('keydown', { key }));
  const until = async (test, limit) => {
    while (!test() && performance.now() - start < limit) await new Promise(requestAnimationFrame);
    return performance.now() - start;
  };
  const filled = await until(() => state().slice(0, 2).join() !== before, 9999);
  return { filled, finished: await until(() => state()[2] === '1', patience) };
}

const peakMiB = (pid) =>
  /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
const percentile95 = (numbers) =>
  numbers.toSorted((a, b) => a - b)[Math.floor(0.95 * numbers.length)];

async function measure(browser, ranks) {
  const trace = await traceOf(ranks);
  const page = await openPage(browser, 'about:blank');
  const start = performance.now();
  const server = await serve([trace]);
  await page.goto(server.url, { waitUntil: 'commit' });
  await page.waitForFunction(() => document.querySelector('.timeline')?.dataset.shown);
  const firstPicture = performance.now() - start;

  // From the whole run down to a millisecond, moving sideways at each level, and out again.
  const {
    run: [from, to],
  } = await server.ask('trace');
  const levels = Math.ceil(Math.log((to - from) / 1e6) / Math.log(1.5));
  const keys = [...'+d+a'.repeat(Math.ceil(levels / 2)), ...'-'.repeat(levels - 1)];
  const times = [];
  for (const key of keys)
    times.push(await page.evaluate(timeKey, { key, patience: key === 'd' ? 9999 : 150 }));
  const finished = times.filter((_, index) => keys[index] === 'd').map((time) => time.finished);

  console.log(`${ranks} ranks, ${times.length} zooms and pans`);
  printTarget('  first picture', firstPicture, 1000, ' ms');
  printTarget(
    '  zoom or pan, 95th percentile',
    percentile95(times.map((time) => time.filled)),
    100,
    ' ms',
  );
  printTarget('  server memory', peakMiB(server.running.child.pid), 512, ' MiB');
  console.log(
    `  a pan, until fully sharp: median ${median(finished) | 0} ms, most ${Math.max(...finished) | 0} ms`,
  );
  await page.close();
  await server.stop();
}

const browser = await launchBrowser();
for (const ranks of chosen(['64', '4096'])) await measure(browser, Number(ranks));
await browser.close();
