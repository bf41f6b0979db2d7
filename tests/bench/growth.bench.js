// Whether ten times as many of a thing cost more than ten times as much. Parts: the kinds below.
import { compile } from '../support/index.js';
import { chosen, discard, loadFigures, printRow, runPair } from './measure.js';

const SMALL = { calls: 1e6, threads: 1000, comms: 10_000, requests: 30_000, wildcards: 30_000 };
const stress = await compile('stress.c', { flags: ['-O2'] });

async function seconds(tool, kind, count) {
  const began = performance.now();
  const result = await runPair(tool, [stress, kind, count]);
  const whole = (performance.now() - began) / 1000;
  discard(result);
  return { loop: loadFigures(result).loop_s, whole };
}

console.log('Nanoseconds added for each, on each of two ranks: in the loop, and with the report.');
printRow('kind', 'count', 'loop', 'whole');
for (const kind of chosen(Object.keys(SMALL)))
  for (const count of [SMALL[kind], 10 * SMALL[kind]]) {
    const [plain, traced] = [await seconds('untraced', kind, count), await seconds('trace', kind, count)];
    const added = (key) => Math.round((1e9 * (traced[key] - plain[key])) / count);
    printRow(kind, count, added('loop'), added('whole'));
  }
