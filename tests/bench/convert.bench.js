// Writing each format, and reading OTF2, against otf2-print --silent on the same calls.
import fs from 'node:fs';
import { itac, run, scratch } from '../support/index.js';
import { compileLoad, printRow, runPair, sum } from './measure.js';

const { folder, summary } = await runPair('trace', [await compileLoad(), 'halo', 200_000]);
const calls = sum(summary.functions.map((entry) => entry.calls));
const output = scratch();

/** Nanoseconds a call. */
async function best(...argv) {
  const times = [];
  for (let round = 0; round < 3; round++) {
    const began = performance.now();
    await run(argv);
    times.push(((performance.now() - began) * 1e6) / calls);
  }
  return Math.min(...times);
}

const convert = (format) =>
  best(itac, 'convert', folder, '--to', format, '-o', `${output}/${format}/`);
const archive = `${output}/otf2/traces.otf2`;
await convert('otf2');
const peer = await best('otf2-print', '--silent', archive);
const print = (name, ns, ...rest) => printRow(name, ns.toFixed(0), (ns / peer).toFixed(2), ...rest);

printRow(`${calls} calls`, 'ns/call', 'ratio', 'B/call');
print('otf2-print', peer);
print('report of OTF2', await best(itac, 'report', archive));
for (const format of ['otf2', 'perfetto', 'paraver', 'otf', 'slog2', 'cube']) {
  const ns = await convert(format);
  const { stdout } = await run(['du', '-sb', `${output}/${format}`]);
  print(`to ${format}`, ns, (parseInt(stdout) / calls).toFixed(0));
  fs.rmSync(`${output}/${format}`, { recursive: true });
}
