// What the plugin adds to a step that is not traced, with the shipped site file.
import fs from 'node:fs';
import { stage, startCluster } from '../support/index.js';
import { ROUNDS, median, printRow, printTarget } from './measure.js';

const cluster = await startCluster({ nodes: 1 });
const shipped = fs.readFileSync(`${stage}/etc/itac/itac.yaml`, 'utf8');
const setUps = {
  'no plugin': () => cluster.setPlugstack(''),
  plugin: () => (cluster.setPlugstack(), cluster.setSiteFile(shipped)),
  'every-job': () => (cluster.setPlugstack(), cluster.setSiteFile(`${shipped}every-job: profile\n`)),
};

// Inside one allocation, so that the scheduler's pauses do not count.
const script = 'for i in {1..10}; do date +%s%N; srun date +%s%N; done';
const delays = Object.fromEntries(Object.keys(setUps).map((name) => [name, []]));
for (let round = 0; round < (ROUNDS || 8); round++)
  for (const [name, setUp] of Object.entries(setUps)) {
    setUp();
    const times = (await cluster.run(['salloc', 'bash', '-c', script])).stdout.match(/\d+/g);
    for (let i = 0; i < times.length; i += 2)
      delays[name].push(Number(BigInt(times[i + 1]) - BigInt(times[i])) / 1e6);
  }
cluster.stop();

console.log('From srun to the start of its task, in ms');
for (const [name, values] of Object.entries(delays)) printRow(name, median(values).toFixed(2));
printTarget('Added to an untraced step', median(delays.plugin) - median(delays['no plugin']), 5, ' ms');
