// traceanalyzer's answers, against what viewer_trace.c is known to write, and what it refuses.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { run, scratch, trace, writeFile } from '../support/index.js';
import { compileScenarios } from '../support/mpis.js';
import { makeTrace, serve, sourceLine, traceanalyzer } from './viewer-support.js';

const [US, STEP, RANKS, LATE] = [1000, 1e6, 6, 2];
const [APPLICATION, POINT_TO_POINT, COLLECTIVE, IO, MISSING, FILTERED] = [0, 1, 2, 4, 6, 7];

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const near = (actual, expected, slack, what = '') =>
  assert.ok(Math.abs(actual - expected) <= slack, `${what} ${actual} is not ${expected}`);
const named = (profile, name) => profile.functions.find((entry) => entry.name === name);

/** One rank's calls in one step of an even trace: [name, begin, end], in µs. */
function callsOf(rank, step) {
  const ready = rank === LATE ? 800 : 500;
  const exchanged = Math.abs(rank - LATE) <= 1 ? 840 : 540;
  return [
    ['MPI_Irecv', ready, ready + 1],
    ['MPI_Irecv', ready + 2, ready + 3],
    ['MPI_Isend', ready + 4, ready + 7],
    ['MPI_Isend', ready + 8, ready + 11],
    ['MPI_Waitall', ready + 12, exchanged],
    ['MPI_Allreduce', exchanged + 10, 900],
    ...(step % 10 === 9 ? [['MPI_File_write', 905, 985]] : []),
  ];
}

/** Calls and time by function, for an interval counted from the first step. */
function expectedProfile(from, to) {
  const totals = {};
  for (let step = Math.floor(from / STEP); step * STEP < to; step++) {
    for (let rank = 0; rank < RANKS; rank++) {
      for (const [name, ...times] of callsOf(rank, step)) {
        const [begin, end] = times.map((us) => step * STEP + us * US);
        totals[name] ??= { calls: 0, ns: 0 };
        totals[name].calls += Number(begin >= from && begin < to);
        totals[name].ns += Math.max(0, Math.min(end, to) - Math.max(begin, from));
      }
    }
  }
  return totals;
}

/** Serves a new trace for the tests around the call. `at` gives the time in a step. */
function served(ranks, steps, features) {
  const context = {};
  before(async () => {
    context.trace = await makeTrace(ranks, steps, features);
    Object.assign(context, await serve([context.trace]));
    context.info = await context.ask('trace');
    context.at = (step, us = 0) => context.info.run[0] + step * STEP + us * US;
    context.steps = (from, to) => ({ from: context.at(from), to: context.at(to) });
  });
  after(async () => assert.equal((await context.stop()).status, 0));
  return context;
}

describe('a trace too large to decode for each picture', () => {
  const STEPS = 300_000;
  const server = served(RANKS, STEPS, 'e');

  test('the whole profile is exact, in however many turns it comes', async () => {
    const profile = await server.ask('profile', { ms: 0 });
    assert.ok(profile.requests > 100);
    for (const [name, { calls, ns }] of Object.entries(expectedProfile(0, 10 * STEP))) {
      assert.equal(named(profile, name).calls, (calls * STEPS) / 10, name);
      assert.equal(named(profile, name).ns, (ns * STEPS) / 10, name);
    }
    assert.equal(sum(profile.functions.map((entry) => entry.ns)), RANKS * STEPS * STEP);
    const { least, most, mostOn } = named(profile, 'MPI_Waitall');
    assert.deepEqual([least, most, mostOn], [28 * US * STEPS, 328 * US * STEPS, '1']);
  });

  test('a picture from overviews has each activity in its true amount', async () => {
    const picture = await server.ask('timeline', { rows: 6, columns: 20 });
    const { MPI_Allreduce, MPI_File_write, ...others } = expectedProfile(0, 10 * STEP);
    const ranksIn = (ns) => (100 * ns) / (10 * STEP);
    for (let column = 0; column < 20; column++) {
      const pointToPoint = sum(Object.values(others).map(({ ns }) => ns));
      near(picture.activity[POINT_TO_POINT][column], ranksIn(pointToPoint), 1);
      near(picture.activity[COLLECTIVE][column], ranksIn(MPI_Allreduce.ns), 1);
      near(picture.activity[IO][column], ranksIn(MPI_File_write.ns), 1);
    }
    assert.equal(picture.messages, null);
  });

  test('the very first answer already has every row and column', async () => {
    const query = new URLSearchParams({ trace: server.trace, rows: 6, columns: 1000, ms: 0 });
    const picture = JSON.parse(
      (await server.request(`/${server.token}/api/timeline?${query}`)).body,
    );
    assert.ok(picture.done < 0.01);
    assert.doesNotMatch(picture.planes[APPLICATION], /#/);
  });

  test('messages are joined across the ends of blocks', async () => {
    // A block has 32,768 events, which is about 3,600 steps.
    for (let step = 3590; step < 3610; step++) {
      const window = { from: server.at(step, 520), to: server.at(step, 530), rows: 6 };
      const { messages } = await server.ask('timeline', window);
      // All but those of the late rank, which are sent later.
      assert.equal(messages.length, 10, `step ${step}`);
    }
  });
});

describe('a trace with regions and a counter', () => {
  const STEPS = 12_000;
  const server = served(RANKS, STEPS, 'er');

  test('any interval has its exact profile, whatever was looked at before', async () => {
    let seed = 7;
    const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
    let from = 0;
    for (let round = 0; round < 150; round++) {
      from = round % 10 ? Math.max(0, from + 10 * (random(4e6) - 2e6)) : 10 * random(8e8) + 5;
      const to = from + 10 * (1 + random(10 ** (2 + (round % 7))));
      const profile = await server.ask('profile', {
        from: server.at(0) + from,
        to: server.at(0) + to,
      });
      for (const [name, { calls, ns }] of Object.entries(expectedProfile(from, to))) {
        const found = named(profile, name) ?? { calls: 0, ns: 0 };
        assert.deepEqual([found.calls, found.ns], [calls, ns], `${name} from ${from} to ${to}`);
      }
      assert.equal(sum(profile.functions.map((entry) => entry.ns)), RANKS * (to - from));
      const nameOf = (node) => profile.sites[profile.nodes[node][1]].name;
      profile.nodes.forEach(([parent], node) => {
        const outer = { MPI_Waitall: 'halo', halo: 'solve', MPI_Allreduce: 'solve' }[nameOf(node)];
        if (outer) assert.equal(nameOf(parent), outer);
      });
    }
  });

  test('each arrow goes from its send to the end of its receive', async () => {
    const { messages, collectives } = await server.ask('timeline', {
      ...server.steps(5, 6),
      rows: 6,
    });
    const expected = [0, 1, 2, 3, 4, 5].flatMap((sender) =>
      [1, 2].map((tag) => {
        const receiver = (sender + (tag === 1 ? 1 : RANKS - 1)) % RANKS;
        const [sent, received] = [callsOf(sender, 5)[1 + tag][1], callsOf(receiver, 5)[4][2]];
        return [
          sender,
          server.at(5, sent),
          receiver,
          server.at(5, received),
          tag === 1 ? 8192 : 64,
          tag,
        ];
      }),
    );
    assert.deepEqual(messages.map((message) => message.slice(0, 6)).sort(), expected.sort());
    assert.deepEqual(
      collectives.map((members) => members.length / 3),
      [RANKS],
    );
  });

  test('the matrix and the collective profile count each once', async () => {
    const { matrix, sizes, collectives } = await server.ask('traffic', {
      ...server.steps(0, 100),
      rows: 64,
    });
    const cell = (sender, receiver) =>
      matrix.find(([index]) => index === sender * RANKS + receiver);
    assert.equal(matrix.length, 2 * RANKS);
    assert.deepEqual(cell(5, 0).slice(1), [100, 819_200, 300 * US, 1400 * US]);
    assert.deepEqual(cell(2, 1).slice(1), [100, 6400, 300 * US, 16_400 * US]);
    assert.equal(sum(sizes.map(([messages]) => messages)), 200 * RANKS);
    assert.deepEqual(
      collectives.map(({ name }) => name),
      ['MPI_Allreduce'],
    );
    assert.deepEqual(collectives[0].rows[0].slice(0, 4), [0, 100, 800, 35_000 * US]);
  });

  test('filters choose by function, rank, communicator, tag and size', async () => {
    const calls = async (filter) => {
      const { functions } = await server.ask('profile', { ...server.steps(0, 10), ...filter });
      return Object.fromEntries(functions.map(({ name, calls }) => [name, calls]));
    };
    assert.deepEqual(await calls({ functions: ' *SEND , allreduce' }), {
      MPI_Isend: 120,
      MPI_Allreduce: 60,
    });
    assert.deepEqual(await calls({ functions: '-MPI_*' }), { Application: 0, solve: 60, halo: 60 });
    assert.deepEqual(await calls({ functions: 'Waitall', ranks: '0-1, 4' }), { MPI_Waitall: 30 });
    assert.deepEqual(await calls({ functions: 'Collective,io' }), {
      MPI_Allreduce: 60,
      MPI_File_write: 6,
    });
    assert.deepEqual(await calls({ tag: 2 }), { MPI_Irecv: 60, MPI_Isend: 60, MPI_Waitall: 60 });
    assert.deepEqual(await calls({ size: '1 MiB -' }), { MPI_File_write: 6 });
    assert.deepEqual(await calls({ size: '-63' }), { MPI_Allreduce: 60 });
    const [comm] = server.info.comms.find(([, name]) => name.startsWith('state.dat'));
    assert.deepEqual(await calls({ comm }), { MPI_File_write: 6 });
    const picture = await server.ask('timeline', { ...server.steps(0, 1), rows: 6, size: '1k-8k' });
    assert.deepEqual(
      picture.messages.map((message) => message[4]),
      Array(RANKS).fill(8192),
    );
    assert.ok(picture.activity[FILTERED] && !picture.activity[COLLECTIVE]);
  });

  test('a wrong filter is explained', async () => {
    const wrong = { ranks: 'x', functions: 'MPI_Nothing', tag: '9-1', size: 'big' };
    for (const [key, value] of Object.entries(wrong))
      await assert.rejects(
        server.ask('profile', { [key]: value }),
        new RegExp(`400 ${key}: `, 'i'),
      );
    await assert.rejects(server.ask('profile', { ranks: 99 }), /has none of these/);
  });

  test('a call has its arguments, partners and source, and leads to the next', async () => {
    const call = await server.ask('call', { stream: 1, time: server.at(3, 700) });
    assert.deepEqual(
      [call.site.name, call.begin, call.end],
      ['MPI_Waitall', server.at(3, 512), server.at(3, 840)],
    );
    assert.deepEqual(call.regions, ['solve', 'halo']);
    const { lines, first, line } = call.site.source;
    assert.equal(lines[line - first].trim(), sourceLine(50));
    const { kind, peer, tag, bytes, partner } = call.events[1];
    assert.deepEqual([kind, peer, tag, bytes], ['receive', '2', 2, 64]);
    assert.deepEqual([partner.begin, partner.site.places[0].line], [server.at(3, 808), 40]);
    assert.equal((await server.ask('call', { id: partner.id })).events[0].partner.stream, 1);
    assert.equal((await server.ask('call', { id: call.id, step: 1 })).site.name, 'MPI_Allreduce');
    assert.equal((await server.ask('call', { id: call.id, step: -1 })).site.name, 'MPI_Isend');
    const code = await server.ask('call', { stream: 1, time: server.at(3, 845) });
    assert.deepEqual(
      [code.kind, code.site.name, code.before.name],
      ['code', 'solve', 'MPI_Allreduce'],
    );
    assert.deepEqual(await server.ask('call', { id: code.id }), code);
  });

  test('a counter keeps its value between samples', async () => {
    const { counters } = await server.ask('counters', {
      from: server.at(6001, 100),
      to: server.at(6001, 200),
    });
    const [least, mean, most] = counters[0].values[0];
    assert.equal(counters[0].name, 'residual');
    near(least, 100 / 5.5, 1e-9);
    near(most, (100 + 250 / 6) / 5.5, 1e-9);
    near(mean, (least + most) / 2, 1e-9);
  });

  test('nonsense in any parameter gets an answer or a refusal', async () => {
    const keys = 'from to columns rows first count by comm stream time slack id step site ms'.split(
      ' ',
    );
    const values = [
      '-1',
      '0',
      '99999999999999999999',
      '-99999999999999999999',
      'x',
      '9.9.9',
      '0.99999.0',
      '0.0.99999c',
    ];
    for (const name of ['timeline', 'traffic', 'call', 'source']) {
      for (const [key, value] of keys.flatMap((key) => values.map((value) => [key, value]))) {
        const query = new URLSearchParams({
          trace: server.trace,
          ...server.steps(0, 1),
          ms: 0,
          stream: 0,
          [key]: value,
        });
        const { status } = await server.request(`/${server.token}/api/${name}?${query}`);
        assert.ok(status === 200 || status === 400, `${name} ${key}=${value}: ${status}`);
      }
    }
  });
});

describe('threads on several nodes, with a gap and a hang', () => {
  const server = served(70, 10, 'etgh');
  const labels = async (parameters) =>
    (await server.ask('timeline', parameters)).rows.map((row) =>
      [...new Set(row.labels)].join('-'),
    );

  test('rows are threads, ranks or nodes, and several of them where room is short', async () => {
    assert.deepEqual(await labels({ rows: 9, first: 2, count: 3 }), ['1', '1.1', '2']);
    assert.deepEqual(await labels({ rows: 3, by: 'rank' }), ['0-31', '32-63', '64-69']);
    assert.deepEqual(await labels({ rows: 9, by: 'node' }), ['n000', 'n001', 'n002']);
    const { matrix } = await server.ask('traffic', { rows: 9, by: 'node' });
    assert.deepEqual(matrix.find(([index]) => index === 1).slice(1, 3), [10, 81_920]);
  });

  test('a gap is not taken for application time', async () => {
    const { balance } = await server.ask('profile', { ranks: 0, by: 'rank' });
    assert.equal(balance[0][MISSING], 2 * STEP + 100 * US);
    assert.equal((await server.ask('call', { stream: 0, time: server.at(3) })).kind, 'missing');
  });

  test('a call that never returned lasts until the process died', async () => {
    const call = await server.ask('call', { stream: 2, time: server.at(12) });
    assert.deepEqual(
      [call.kind, call.site.name, call.end],
      ['unfinished', 'MPI_Recv', server.at(15)],
    );
    const { calls, ns } = named(await server.ask('profile'), 'MPI_Recv');
    assert.deepEqual([calls, ns], [70, 70 * 5 * STEP]);
  });
});

test("a finding's worst case is where its ranks waited longest", async () => {
  const server = await serve([await makeTrace(RANKS, 50, 'e')]);
  const { findings } = await server.ask('report').finally(server.stop);
  const { stream, begin, end } = findings[0].worst;
  assert.notEqual(stream, LATE);
  near(end - begin, 300 * US, 10 * US);
});

test('for real runs, the charts and the totals agree', async () => {
  for (const [name, ranks] of Object.entries({ failed_polls: 2, wildcards: 4, threads: 2 })) {
    const { folder, summary } = await trace(await compileScenarios('openmpi'), {
      args: [name],
      ranks,
    });
    const server = await serve([folder]);
    try {
      const [from, to] = (await server.ask('trace')).whole;
      const whole = { from, to: to + 1, rows: 64 };
      const profile = await server.ask('profile', whole);
      for (const { name: call, calls, seconds } of summary.functions) {
        assert.equal(named(profile, call)?.calls, calls, `${name}: ${call}`);
        // Events are stored in steps of about 10 ns.
        near(
          named(profile, call).ns,
          seconds * 1e9,
          20 * calls + seconds * 1e6,
          `${name}: ${call}`,
        );
      }
      const { matrix } = await server.ask('traffic', whole);
      assert.equal(sum(matrix.map((tally) => tally[1])), summary.messages.count, name);
      const { counters } = await server.ask('counters', whole);
      const charted = counters.map((counter) => counter.name.split(' ')[0]);
      for (const measured of (summary.counters ?? []).filter(({ total }) => total > 0))
        assert.ok(charted.includes(measured.name.split(' ')[0]), `${name}: ${measured.name}`);
    } finally {
      await server.stop();
    }
  }
});

test('a damaged block is shown as not recorded', async () => {
  const folder = await makeTrace(1, 20_000);
  const file = path.join(folder, 'n000.trace');
  const bytes = fs.readFileSync(file);
  fs.writeFileSync(file, bytes.fill(0xa5, bytes.length >> 1, (bytes.length >> 1) + 64));
  const server = await serve([folder]);
  const { activity } = await server.ask('timeline', { columns: 100 }).finally(server.stop);
  assert.ok(activity[MISSING].includes(100));
  assert.deepEqual([activity[MISSING][0], activity[MISSING][99]], [0, 0]);
});

describe('on a shared machine', () => {
  const server = served(2, 3, '');
  const statusOf = async (target, more) => (await server.request(target, more)).status;

  test('it listens on loopback alone, and says how to get there', () => {
    const { port, running } = server;
    const hex = Number(port).toString(16).toUpperCase().padStart(4, '0');
    const listening = new RegExp(`(\\w+):${hex} 0+:0000 0A`, 'g');
    const addresses = [...fs.readFileSync('/proc/net/tcp', 'utf8').matchAll(listening)];
    assert.deepEqual(
      addresses.map(([, address]) => address),
      ['0100007F'],
    );
    assert.match(running.stdout, new RegExp(`ssh -N -L ${port}:127.0.0.1:${port} \\S+\n`));
  });

  test('a request without the token is refused', async () => {
    const { token } = server;
    assert.match(token, /^[0-9a-f]{32}$/);
    assert.equal(await statusOf(`/${token}/`), 200);
    const wrong = `${token.slice(0, -1)}${token.endsWith('0') ? 1 : 0}`;
    for (const start of ['', `/${wrong}`, `/${token.slice(0, -1)}`, `/${token}0`, `/x/${token}`])
      for (const rest of ['/', '/main.js', '/api/traces'])
        assert.equal(await statusOf(start + rest), 403);
  });

  test('a request for another host is refused', async () => {
    const statusAs = (host) => statusOf(`/${server.token}/api/traces`, { headers: { host } });
    for (const host of ['localhost', 'LOCALHOST:9', '127.0.0.1:8000', '[::1]:8000'])
      assert.equal(await statusAs(host), 200, host);
    for (const host of [
      'other.invalid',
      'localhost.invalid',
      '127.0.0.1.invalid:80',
      'localhost:1@x.invalid',
    ])
      assert.equal(await statusAs(host), 403, host);
    assert.notEqual(await statusOf(`/${server.token}/`, { setHost: false }), 200);
    assert.equal(await statusOf(`/${server.token}/`, { method: 'DELETE' }), 405);
  });

  test('no path leads outside the trace and its sources', async () => {
    const folder = path.dirname(server.trace);
    const secret = writeFile(folder, 'other.c', 'not for the viewer\n');
    const other = await makeTrace(2, 3, '', folder, 'other.itac');
    const own = `trace=${encodeURIComponent(server.trace)}`;
    const targets = [
      ...[
        '../other.c',
        '..%2fother.c',
        '%2e%2e/other.c',
        secret,
        'heat.itac/n000.trace',
        'main.js/../../other.c',
      ],
      ...[other, `${server.trace}/../other.itac`, secret].map(
        (name) => `api/trace?trace=${encodeURIComponent(name)}`,
      ),
      `api/source?${own}&file=${secret}`,
      `api/source?${own}&site=${secret}`,
      `api/../../other.c?${own}`,
    ];
    for (const target of targets) {
      const { status, body } = await server.request(`/${server.token}/${target}`);
      assert.ok(status === 404 || status === 400, `${target}: ${status}`);
      assert.doesNotMatch(body, /not for the viewer/);
    }
    assert.deepEqual(
      (await server.ask('traces', { search: 1 })).traces.map(({ name }) => name),
      [server.trace],
    );
  });

  test("a Unix socket is its owner's alone, needs the token too, and goes at the end", async () => {
    const socketPath = path.join(scratch(), "it's here");
    const second = await serve(['--socket', socketPath, server.trace], { socketPath });
    const { mode } = fs.statSync(socketPath);
    const statuses = [];
    for (const token of [second.token, server.token])
      statuses.push((await second.request(`/${token}/`)).status);
    const { stdout } = await second.stop();
    assert.deepEqual(
      [mode & 0o777, statuses, fs.existsSync(socketPath)],
      [0o600, [200, 403], false],
    );
    const words = /ssh -N -L (.*) \S+\n/.exec(stdout)[1];
    assert.equal((await run(['sh', '-c', `printf %s ${words}`])).stdout, `8400:${socketPath}`);
  });

  test('what cannot be served is said in a line', async () => {
    const cases = [
      [[], 1, /no trace below this folder/],
      [['missing.itac'], 1, /missing\.itac/],
      [['--port', server.port, server.trace], 1, /cannot use port/],
      [['--port', 'x'], 2, /--port takes a number/],
      [['--nonsense'], 2, /unknown option --nonsense/],
    ];
    for (const [args, expected, message] of cases) {
      const { status, stderr } = await run([traceanalyzer, ...args], {
        cwd: scratch(),
        check: false,
      });
      assert.equal(status, expected);
      assert.match(stderr, message);
    }
  });
});
