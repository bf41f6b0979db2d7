import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

/** The output folders directly in `cwd`, sorted, whatever they are called. */
export function traceFolders(cwd) {
  return fs
    .readdirSync(cwd, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => path.join(cwd, entry.name))
    .filter((folder) => /\.itac[^/]*$/.test(folder) || fs.existsSync(`${folder}/summary.json`))
    .sort();
}

export function readSummary(folder) {
  return JSON.parse(fs.readFileSync(path.join(folder, 'summary.json'), 'utf8'));
}

/** Adds {folder, summary, report} to the result of a run that must have left one output folder. */
export function readResults(result) {
  const folders = traceFolders(result.cwd);
  assert.equal(folders.length, 1, `output folders: [${folders}]\n${result.stderr}`);
  const [folder] = folders;
  assert.ok(fs.existsSync(`${folder}/summary.json`), `no summary.json\n${result.stderr}`);
  const report = fs.readFileSync(path.join(folder, 'report.txt'), 'utf8');
  return { ...result, folder, summary: readSummary(folder), report };
}

/** A function's entry in a summary. Fails if there is none. */
export function functionOf(summary, name) {
  const entry = summary.functions.find((candidate) => candidate.name === name);
  assert.ok(entry, `no ${name} among ${summary.functions.map((other) => other.name)}`);
  return entry;
}
