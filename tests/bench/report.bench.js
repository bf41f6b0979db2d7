// The report of totals for 2,000 nodes of 128 ranks, against reading its files with cat.
import fs from 'node:fs';
import { itac, run, start, waitFor } from '../support/index.js';
import { syntheticJob } from '../support/synthetic.js';
import { printTarget } from './measure.js';

const folder = await syntheticJob({ nodes: 2000, per_node: 128, steps: 2, extra_us: 3000 });

let began = performance.now();
await run(['sh', '-c', 'cat *.totals | wc -c'], { cwd: folder });
const reading = (performance.now() - began) / 1000;

began = performance.now();
const finish = start([itac, 'finish', folder]);
await waitFor(() => fs.existsSync(`${folder}/summary.json`));
const seconds = (performance.now() - began) / 1000;
finish.child.kill();
await finish.done;

printTarget('The report of totals for 256,000 ranks, in place', seconds, 5, ' s');
console.log(`That is ${(seconds / reading).toFixed(0)} times as long as cat takes to read them.`);
printTarget('Its report.html', fs.statSync(`${folder}/report.html`).size / 1e6, 2, ' MB');
