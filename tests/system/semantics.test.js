// Each scenario's messages, calls and bytes are worked out from its source, not from a trace.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { messagesIn, tally } from '../support/events.js';
import { byFunction, testedMpis, traceScenario } from '../support/mpis.js';

const range = (count) => [...Array(count).keys()];
const bothWays = (text, count = 1) => ({ [`0>1 ${text}`]: count, [`1>0 ${text}`]: count });
const once = (...texts) => tally(texts.flat(2));

/** 'Put>1: 12' for each of a process's events of these kinds. */
function transfers(events, process, ...kinds) {
  const target = ({ name, peer }) => (peer >= 0 && !name.includes('File') ? `>${peer}` : '');
  return events
    .filter((event) => event.process === process && kinds.includes(event.kind))
    .map((event) => `${event.name.slice(4)}${target(event)}: ${event.bytes}`);
}

/** What each of 3 ranks puts into, or for a rooted broadcast gets from, each collective. */
const collectiveBytes = (rank) => ({
  Barrier: 'Barrier: 0',
  Bcast: 'Bcast>1: 20',
  Reduce: 'Reduce>1: 24',
  Allreduce: 'Allreduce: 28',
  Scan: 'Scan: 32',
  Gather: 'Gather>1: 8',
  Gatherv: `Gatherv>1: ${4 * (rank + 1)}`,
  Scatter: 'Scatter>1: 12',
  Scatterv: `Scatterv>1: ${4 * (rank + 1)}`,
  Allgather: 'Allgather: 16',
  Allgatherv: `Allgatherv: ${4 * (rank + 1)}`,
  Alltoall: 'Alltoall: 24',
  Alltoallv: 'Alltoallv: 24',
  Reduce_scatter: 'Reduce_scatter: 24',
  Reduce_scatter_block: 'Reduce_scatter_block: 36',
});

function checkCollectives(events, names = Object.keys(collectiveBytes(0))) {
  for (const rank of range(3)) {
    const expected = names.map((name) => collectiveBytes(rank)[name]);
    assert.deepEqual(transfers(events, rank, 'collective'), expected);
  }
}

const scenarios = {
  wildcards: {
    ranks: 4,
    messages: once(
      [1, 2, 3].map((rank) => `${rank}>0 tag ${100 + rank}: ${40 * rank}`),
      range(4).map((rank) => `${rank}>${(rank + 1) % 4} tag ${200 + rank}: 12`),
    ),
    calls: { MPI_Irecv: 3, MPI_Waitall: 1, MPI_Send: 3, MPI_Sendrecv: 4 },
  },
  send_modes: {
    messages: { ...once(range(8).map((n) => `0>1 tag ${n}: ${n}`)), ...bothWays('tag 8: 8') },
  },
  datatypes: { messages: once([1, 2, 3, 4, 5].map((n) => `0>1 tag ${n}: ${32 * n}`)) },
  matched_probes: { messages: once([4, 8, 12].map((bytes) => `0>1 tag 5: ${bytes}`)) },
  failed_calls: {
    needs: 'argument-checks',
    messages: bothWays('tag 1: 4'),
    calls: { MPI_Send: 8, MPI_Bcast: 2 },
  },
  large_messages: {
    messages: (has) =>
      once('0>1 tag 1: 2400000000', has('large-counts') ? ['0>1 tag 2: 3221225472'] : []),
  },

  shared_handles: { messages: { '0>1 tag 1: 1': 100 }, calls: { MPI_Isend: 110, MPI_Irecv: 110 } },
  persistent: { messages: { '0>1 tag 7: 12': 10 }, calls: { MPI_Startall: 20, MPI_Wait: 22 } },
  cancelled: {
    messages: { '0>1 tag 3: 8': 1 },
    check({ events }) {
      const endings = events.filter(({ kind }) => kind === 'recv' || kind === 'cancelled');
      const told = endings.map(({ name, kind }) => `${name} ${kind}`);
      assert.deepEqual(told, ['MPI_Wait cancelled', 'MPI_Recv recv']);
    },
  },
  completions: {
    messages: once(range(8).map((way) => [1, 2, 3, 4].map((n) => `0>1 tag ${way}: ${n}`))),
  },
  failed_polls: {
    messages: once('0>0 tag 1: 4', '1>1 tag 1: 4'),
    calls: { MPI_Iprobe: 100_000, MPI_Test: 50_000 },
    check: ({ events }) => assert.ok(events.length < 15_000, `${events.length} events`),
  },
  threads: {
    messages: Object.assign(...range(8).map((n) => bothWays(`tag ${n}: ${n + 1}`, 1000))),
    check({ events }) {
      // Threads that live one after another may share a stream, but no thread has two.
      const moved = events.filter(({ kind }) => ['send', 'recv', 'early'].includes(kind));
      const places = new Set(
        moved.map(({ process, tag, thread }) => [process, tag, thread].join()),
      );
      assert.equal(places.size, 16);
    },
  },
  handed_over: { messages: once(range(20).map((tag) => `0>1 tag ${tag}: 4`)) },
  partitioned: { needs: 'sessions', messages: { '0>1 tag 9: 80': 3 } },
  isendrecv: { needs: 'sessions', messages: bothWays('tag 4: 12') },

  collectives: { ranks: 3, check: ({ events }) => checkCollectives(events) },
  ignored_arguments: {
    ranks: 3,
    check({ events }) {
      const names = 'Allgather Allgatherv Alltoall Gather Gatherv Scatter Scatterv';
      checkCollectives(events, names.split(' '));
    },
  },
  nonblocking_collectives: {
    ranks: 3,
    check({ events }) {
      const started = ['Ibarrier: 0', 'Ibcast>1: 20', 'Iallreduce: 28'];
      assert.deepEqual(transfers(events, 2, 'collective'), started);
      assert.equal(transfers(events, 2, 'done').length, 3);
    },
  },
  neighbourhood: {
    ranks: 3,
    check({ events }) {
      const sent = (rank) => transfers(events, rank, 'collective').filter((t) => /eighbor/.test(t));
      const ring = ['Neighbor_alltoall: 24', 'Ineighbor_alltoallv: 16'];
      assert.deepEqual(sent(0), [...ring, 'Neighbor_alltoallv: 12']);
      assert.deepEqual(sent(2), [...ring, 'Neighbor_alltoallv: 0']);
    },
  },
  persistent_collective: {
    needs: 'sessions',
    ranks: 3,
    check({ events }) {
      const started = transfers(events, 1, 'collective').filter((text) => /^Start/.test(text));
      assert.deepEqual(started, Array(4).fill('Start: 28'));
    },
  },

  communicators: {
    ranks: 4,
    messages: once(
      ['0>3 tag 1', '2>0 tag 2', '3>1 tag 2', '2>1 tag 3', '2>1 tag 4', '0>3 tag 5', '3>0 tag 6']
        .concat('0>1 tag 7', '2>3 tag 7')
        .map((text) => `${text}: 4`),
    ),
  },
  intercommunicators: {
    ranks: 5,
    messages: { '4>0 tag 1: 4': 5, '2>1 tag 2: 4': 1 },
    check({ events }) {
      const broadcasts = transfers(events, 3, 'collective').filter((text) => /^Bcast/.test(text));
      assert.deepEqual(broadcasts, Array(5).fill('Bcast>0: 4'));
    },
  },
  recycled_communicators: {
    messages: { '1>0 tag 1: 4': 5000, '1>0 tag 2: 4': 1 },
    check({ events }) {
      const sends = events.filter((event) => event.kind === 'send' && event.tag === 1);
      assert.equal(new Set(sends.map((event) => event.comm)).size, 5000);
    },
  },

  one_sided: {
    check({ events }) {
      const moved = transfers(events, 0, 'put', 'get').filter((text) => !text.endsWith(': 0'));
      const expected = ['Put>1: 12', 'Get>1: 20', 'Accumulate>1: 28', 'Rput>1: 8'];
      assert.deepEqual(moved, [...expected, 'Get_accumulate>1: 16']);
    },
  },
  files: {
    calls: { MPI_Barrier: 2, MPI_Bcast: undefined, MPI_Allreduce: undefined },
    check({ events }) {
      const written = ['File_write_at: 400', 'File_write_at_all: 800', 'File_iwrite_at: 200'];
      const read = ['File_read_at_all: 400', 'File_read_at: 40'];
      assert.deepEqual(transfers(events, 1, 'write', 'read'), [...written, ...read]);
      assert.match(events.find((event) => event.kind === 'read').commName, /numbers\.dat$/);
    },
  },

  spawn: {
    needs: 'spawn',
    ranks: 1,
    env: { OMPI_MCA_btl: 'self,tcp', OMPI_MCA_btl_tcp_if_include: 'lo' },
    messages: once('0>1 tag 1: 4', '0>2 tag 1: 4', '1>2 tag 2: 4', '2>1 tag 2: 4'),
  },
  session: { needs: 'sessions', messages: bothWays('tag 1: 4') },
  call_inside_finalize: { inBlocks: { MPI_Barrier: 2 } },
  finalize_in_destructor: { needs: 'late-finalize', messages: bothWays('tag 1: 4') },
  jump_out_of_call: { messages: bothWays('tag 1: 4', 3) },
  children: {
    messages: bothWays('tag 1: 4', 2),
    calls: { MPI_Initialized: undefined },
    check: ({ stdout }) => assert.doesNotMatch(stdout, /memfd:.*itac|\.itac\//),
  },
};

function checkSummary({ summary }, messages) {
  const entries = Object.entries(messages);
  const count = entries.reduce((total, [, times]) => total + times, 0);
  const bytes = entries.reduce((total, [text, times]) => total + times * text.split(': ')[1], 0);
  assert.deepEqual(summary.messages, { ...summary.messages, count, bytes, unmatched: 0 });
  assert.equal(summary.job.ending, 'completed');
  assert.equal(summary.completeness.lost_events, 0);
  assert.deepEqual(byFunction(summary, 'recorded'), byFunction(summary, 'calls'));
}

for (const { mpi, name: mpiName, has } of testedMpis) {
  describe(mpiName, () => {
    for (const [name, scenario] of Object.entries(scenarios)) {
      if (scenario.needs && !has(scenario.needs)) continue;
      test(name, async () => {
        const result = await traceScenario(name, { mpi, ranks: scenario.ranks, env: scenario.env });
        const { messages = {}, calls = {}, inBlocks = {} } = scenario;
        const expected = typeof messages === 'function' ? messages(has) : messages;
        assert.deepEqual(messagesIn(result.events), expected);
        checkSummary(result, expected);
        for (const [call, count] of Object.entries(calls))
          assert.equal(byFunction(result.summary)[call], count, call);
        for (const [call, count] of Object.entries(inBlocks))
          assert.equal(result.events.filter((event) => event.name === call).length, count, call);
        scenario.check?.(result);
      });
    }
  });
}
