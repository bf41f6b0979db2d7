// Functions, files and lines of real programs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { compile, root, run, scratch, trace } from '../support/index.js';
import { reportJson, reportText } from '../support/synthetic.js';

const source = path.join(root, 'tests/programs/report/names.cpp');
const lines = fs.readFileSync(source, 'utf8').split('\n');
const lineOf = (comment) => lines.findIndex((line) => line.endsWith(comment)) + 1;
const built = await compile(source, { flags: ['-O2'] });

function placeOf(summary, name) {
  const site = summary.sites.find((candidate) => candidate.name === name);
  return [site.function, site.file, site.line];
}

function assertLines(summary) {
  const share = 'physics::Grid<double>::share';
  assert.deepEqual(placeOf(summary, 'MPI_Bcast'), [share, source, lineOf('the broadcast')]);
  assert.deepEqual(placeOf(summary, 'MPI_Barrier'), ['physics::settle', source, lineOf('the barrier')]);
}

function copyOfProgram() {
  const program = path.join(scratch(), 'names');
  fs.copyFileSync(built, program);
  return program;
}

test('names outlive a rebuild, and a different build is never read', async () => {
  const program = copyOfProgram();
  const { summary, folder } = await trace(program);
  assertLines(summary);
  fs.copyFileSync(await compile(source, { flags: ['-O0'] }), program);
  assertLines(await reportJson(folder, '--recompute'));

  fs.rmSync(`${folder}/symbols.json`);
  assert.deepEqual(placeOf(await reportJson(folder, '--recompute'), 'MPI_Bcast'), [null, null, null]);
  assert.match(await reportText(folder, '--recompute'), /rebuilt\s+or\s+removed/);
});

test('without -g there are function names, and a note', async () => {
  const program = copyOfProgram();
  await run(['objcopy', '--strip-debug', program]);
  const { summary, report } = await trace(program);
  assert.deepEqual(placeOf(summary, 'MPI_Barrier'), ['physics::settle', null, null]);
  assert.match(report, /with\s+-g\s+would\s+add/);
});

test('debug data is found in a file beside the program', async () => {
  const program = copyOfProgram();
  await run(['objcopy', '--only-keep-debug', program, `${program}.debug`]);
  await run(['objcopy', '--strip-all', `--add-gnu-debuglink=${program}.debug`, program]);
  assertLines((await trace(program)).summary);
});
