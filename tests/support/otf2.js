// OTF2 archives with known contents, and what independent readers find in converted traces.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { compile } from './compile.js';
import { tally } from './events.js';
import { itac, scratch } from './paths.js';
import { run } from './process.js';

let writer;

/** An archive's folder, from nested lists of the lines that tests/programs/otf2_writer.c reads. */
export async function writeArchive(...lines) {
  writer ??= run(['pkg-config', '--cflags', '--libs', 'otf2']).then(({ stdout }) =>
    compile('otf2_writer.c', { mpi: null, flags: stdout.match(/\S+/g) }),
  );
  const folder = path.join(scratch(), 'archive');
  await run([await writer, folder], { input: `${lines.flat(Infinity).join('\n')}\n` });
  return folder;
}

/** The lines of a call from `begin` to `end` microseconds, with its records at the end. */
export function call(location, begin, end, name, ...records) {
  const atEnd = [...records, `leave ${name}`].map((record) => `${location} ${end} ${record}`);
  return [`${location} ${begin} enter ${name}`, ...atEnd];
}

/** A job on one host: each rank's lines, between MPI_Init at 0 to 100 and MPI_Finalize at `end`. */
export function job(end, ...ranks) {
  return ranks.map((lines, rank) => [
    `location n1 ${rank}`,
    call(rank, 0, 100, 'MPI_Init'),
    lines,
    call(rank, end, end + 100, 'MPI_Finalize'),
  ]);
}

/** Runs `itac convert`, and adds the path of the file that it names. */
export async function convert(trace, format, ...options) {
  const result = await run([
    itac,
    'convert',
    trace,
    '--to',
    format,
    '-o',
    `${scratch()}/`,
    ...options,
  ]);
  return { ...result, file: result.stdout.match(/^Wrote (.*?)(:|\.$)/m)[1] };
}

const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match.slice(1));

/** Fails unless each thread's enters and leaves nest. Gives the calls by name. */
function checkNesting(records) {
  const stacks = {};
  for (const [thread, isEnter, name] of records)
    if (isEnter) (stacks[thread] ??= []).push(name);
    else assert.equal(stacks[thread].pop(), name);
  assert.deepEqual(Object.values(stacks).flat(), []);
  return tally(records.filter(([, isEnter]) => isEnter).map(([, , name]) => name));
}

/** Each reader gives {calls: {MPI_Send: 3}, messages: {BYTES: COUNT}}. */
export const readers = {
  async otf2(file) {
    const { stdout, stderr } = await run(['otf2-print', '-Werror', file]);
    assert.equal(stderr, '');
    const regions = matches(stdout, /^(ENTER|LEAVE) +(\d+) .*Region: "(.*)" </gm);
    const [sent, received] = ['SEND', 'RECV'].map((record) =>
      tally(matches(stdout, RegExp(`^MPI_I?${record} .*Length: (\\d+)`, 'gm')).flat()),
    );
    assert.deepEqual(sent, received);
    const calls = checkNesting(regions.map(([what, at, name]) => [at, what === 'ENTER', name]));
    return { calls, messages: sent, text: stdout };
  },

  async otf(file) {
    const { stdout } = await run(['otfprint', file]);
    const names = Object.fromEntries(
      matches(stdout, /DefFunction: .*function (\d+), name "(.*)"/g),
    );
    const steps = matches(stdout, /(Enter|Leave): function (\d+), process (\d+)/g);
    const [sent, received] = ['Send', 'Receive'].map((record) =>
      tally(matches(stdout, RegExp(`${record}Message: .*length (\\d+)`, 'g')).flat()),
    );
    assert.deepEqual(sent, received);
    const calls = checkNesting(steps.map(([what, id, at]) => [at, what === 'Enter', names[id]]));
    return { calls, messages: sent };
  },

  /** By the parser of Chrome's DevTools, which wants events in order of time. */
  async perfetto(file) {
    const { Handlers, Processor } = await import('@paulirish/trace_engine');
    const { Meta, Samples, NetworkRequests, Renderer, Flows } = Handlers.ModelHandlers;
    const parser = new Processor.TraceProcessor({
      Meta,
      Samples,
      NetworkRequests,
      Renderer,
      Flows,
    });
    const events = JSON.parse(fs.readFileSync(file)).traceEvents.sort((a, b) => a.ts - b.ts);
    await parser.parse(events, { isFreshRecording: false, isCPUProfile: true });
    const slices = [...parser.data.Renderer.entryToNode.keys()];
    return {
      calls: tally(slices.filter((e) => e.ph === 'X' && e.cat !== 'gap').map((e) => e.name)),
      messages: tally(parser.data.Flows.flows.map(([, arrival]) => arrival.args.bytes)),
    };
  },

  /** No distribution has a reader of Paraver's, so this follows the format's description. */
  async paraver(file) {
    const names = {};
    const pcf = fs.readFileSync(file.replace(/prv$/, 'pcf'), 'utf8');
    for (const [type, values] of matches(pcf, /^9 +(\d+) .*\nVALUES\n((?:.+\n)*)/gm))
      for (const [value, name] of matches(values, /^(\d+) +(.*)/gm))
        names[`${type}:${value}`] = name;
    const [header, ...lines] = fs.readFileSync(file, 'utf8').trimEnd().split('\n');
    const [end, comms] = header.match(/^#Paraver \(.*?\):(\d+)_ns:.*\),(\d+)$/).slice(1);
    const records = lines.slice(comms).map((line) => line.split(':').map(Number));
    records.forEach(([, , , , , time], i) =>
      assert.ok(time >= (records[i - 1]?.[5] ?? 0) && time <= end),
    );
    const entered = records.filter(([kind, ...f]) => kind === 2 && f[6] && names[`${f[5]}:0`]);
    return {
      calls: tally(entered.map((fields) => names[`${fields[6]}:${fields[7]}`])),
      messages: tally(records.filter(([kind]) => kind === 3).map((fields) => fields[13])),
      records,
    };
  },

  /** Nor of SLOG2's. This goes through the directory, and checks that nodes span what they hold. */
  async slog2(file) {
    const data = fs.readFileSync(file);
    const pointer = (at) => Number(data.readBigInt64BE(at));
    const text = (at) => data.toString('utf8', at + 2, at + 2 + data.readInt16BE(at));
    assert.equal(text(0), 'SLOG 2.0.6');
    const [categories, directory] = [pointer(24), pointer(72)];
    const names = {};
    for (let i = 0, at = categories + 4; i < data.readInt32BE(categories); i++) {
      const index = data.readInt32BE(at);
      names[index] = text(at + 4);
      at += 38 + data.readInt16BE(at + 4) + (index ? 0 : 18);
    }
    const [calls, messages] = [[], []];
    for (let i = 0; i < data.readInt32BE(directory); i++) {
      const node = pointer(directory + 4 + 34 * i + 22);
      for (let list = 0, at = node + 34; list < 2; list++) {
        const count = data.readInt32BE(at);
        at += 4;
        for (let left = count; left > 0; left--, at += list ? 33 : 45) {
          const vertices = at + (list ? 9 : 21);
          assert.ok(data.readDoubleBE(vertices) >= data.readDoubleBE(node));
          assert.ok(data.readDoubleBE(vertices + 12) < data.readDoubleBE(node + 8));
          if (list) calls.push(names[data.readInt32BE(at + 1)]);
          else messages.push(pointer(at + 11));
        }
      }
    }
    return { calls: tally(calls), messages: tally(messages) };
  },
};

/** {METRIC: {REGION: [by location]}}, through tar and xmllint. */
export async function readCube(file) {
  const cwd = scratch();
  await run(['tar', 'xf', file], { cwd });
  const { stdout: xml } = await run(['xmllint', 'anchor.xml'], { cwd });
  const regions = matches(xml, /<region .*\n<name>(.*)<\/name>/g).flat();
  const callees = matches(xml, /<cnode .*calleeId="(\d+)"/g).map(([id]) => regions[id]);
  const locations = xml.match(/<location /g).length;
  const metrics = {};
  for (const [id, name, type] of matches(
    xml,
    /<metric id="(\d+)".*\n.*\n<uniq_name>(.*)<.*\n<dtype>(\w+)/g,
  )) {
    const [index, data] = ['index', 'data'].map((part) => fs.readFileSync(`${cwd}/${id}.${part}`));
    const rows = index.readUInt32LE(18);
    assert.equal(data.length, 10 + 8 * rows * locations);
    metrics[name] = {};
    for (let row = 0, at = 10; row < rows; row++) {
      const sums = (metrics[name][callees[index.readUInt32LE(22 + 4 * row)]] ??=
        Array(locations).fill(0));
      for (let location = 0; location < locations; location++, at += 8)
        sums[location] +=
          type === 'DOUBLE' ? data.readDoubleLE(at) : Number(data.readBigUInt64LE(at));
    }
  }
  return metrics;
}
