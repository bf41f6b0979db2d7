// traceanalyzer --cli and stftool, on an archive whose every time is known.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { run, scratch, stage } from '../support/index.js';
import { call, job, readers, writeArchive } from '../support/otf2.js';

const archive = await writeArchive(
  job(
    2000,
    [
      '0 100 enter solve "x"',
      call(0, 200, 210, 'MPI_Send', 'send 1 0 7 1000'),
      call(0, 400, 410, 'MPI_Send', 'send 1 0 7 6000'),
      '0 600 leave solve "x"',
      call(0, 1000, 1300, 'MPI_Barrier', 'barrier 0'),
    ],
    [
      call(1, 100, 300, 'MPI_Recv', 'recv 0 0 7 1000'),
      call(1, 500, 600, 'MPI_Recv', 'recv 0 0 7 6000'),
      call(1, 1200, 1300, 'MPI_Barrier', 'barrier 0'),
    ],
  ),
);
const lines = ({ stdout }) => stdout.trimEnd().split('\n');
const cli = (args, options) =>
  run([`${stage}/bin/traceanalyzer`, '--cli', ...args, archive], options);

test('the function profile has MPI and Application, for all and for each process', async () => {
  assert.deepEqual(lines(await cli(['--functionprofile'])), [
    '"All_Processes";"MPI";10;1120000;1120000;0',
    '"All_Processes";"Application";3;3080000;4200000;0',
    '"Process 0";"MPI";5;520000;520000;0',
    '"Process 0";"Application";2;1580000;2100000;0',
    '"Process 1";"MPI";5;600000;600000;0',
    '"Process 1";"Application";1;1500000;2100000;0',
  ]);
});

test('groups, fields, an interval and an output file can be chosen', async () => {
  const file = `${scratch()}/profile.txt`;
  const options = '-t All_Nodes -f All_Functions --funcformat=TFGNeI -s 150000 -e 550000';
  await cli(['--functionprofile', ...options.split(' '), '-o', file]);
  assert.deepEqual(
    fs
      .readFileSync(file, 'utf8')
      .match(/^"Node.*/gm)
      .sort(),
    [
      '"Node n1";"Application";2;2;0.000200000;800000',
      '"Node n1";"MPI_Recv";1;2;0.000200000;200000',
      '"Node n1";"MPI_Send";1;2;0.000020000;20000',
      '"Node n1";"solve ""x""";1;1;0.000380000;400000',
    ],
  );
});

test('messages last from the start of the send to the end of the receive', async () => {
  assert.deepEqual(lines(await cli(['--messageprofile'])), [
    '"Process 0";"Process 1";300000;0.000300000;0.01;1e+07;200000;0.000200000;0.03;3e+07;0.000100000;100000;2',
  ]);
  assert.deepEqual(lines(await cli(['--messageprofile', '--messageformat=vkl'])), [
    '7000;1000;6000',
  ]);
  assert.deepEqual(lines(await cli(['--collopprofile', '--collopformat=12Dn'])), [
    '"Process 0";"MPI_Barrier";300000;1',
    '"Process 1";"MPI_Barrier";100000;1',
  ]);
});

test('mistakes are explained', async () => {
  for (const [args, message] of [
    [[], /needs --functionprofile/],
    [['--functionprofile', '--funcformat=TQ'], /only have the letters/],
    [['--functionprofile', '-t', '3'], /All_Nodes/],
    [['--ideal'], /itac report/],
  ]) {
    const { status, stderr } = await cli(args, { check: false });
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test('stftool prints statistics, dumps in order of time, and converts', async () => {
  const statistics = lines(await run([`${stage}/bin/stftool`, archive, '--print-statistics']));
  assert.ok(statistics.includes('DEFGROUP All_Processes NMEMBS 2 0 1'));
  assert.ok(statistics.includes('DURATION 0 2100000'));
  assert.ok(
    statistics.includes(
      'FUNCSTAT CPU 0:0 "MPI:MPI_Send" CALLS 2 SELF 20000 TOTAL 20000 BYTES 7000',
    ),
  );

  const events = lines(await run([`${stage}/bin/xstftool`, archive, '--convert'])).filter((line) =>
    /^\d/.test(line),
  );
  assert.equal(events.length, 2 * 11 + 4 + 2);
  assert.deepEqual(
    events.filter((line) => /^[23]\d{5} /.test(line)),
    [
      '200000 EXCHEXT CPU 0:0 DOWNTO "MPI:MPI_Send"',
      '200000 SENDMSG 1 TAG 7 FROM 0:0 TO 0:1 LEN 1000 FUNCTION "MPI_Send"',
      '210000 EXCHEXT CPU 0:0 UPFROM "MPI:MPI_Send"',
      '300000 RECVMSG 1 TAG 7 BY 0:1 FROM 0:0 LEN 1000 FUNCTION "MPI_Recv"',
      '300000 EXCHEXT CPU 0:1 UPFROM "MPI:MPI_Recv"',
    ],
  );

  const output = `${scratch()}/out`;
  await run([`${stage}/bin/stftool`, archive, '--convert', output, '--logfile-format', 'OTF2']);
  assert.deepEqual((await readers.otf2(`${output}/traces.otf2`)).messages, { 1000: 1, 6000: 1 });
});
