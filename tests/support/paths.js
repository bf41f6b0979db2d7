import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fs.realpathSync(fileURLToPath(new URL('../..', import.meta.url)));
export const build = fs.realpathSync(path.resolve(root, process.env.ITAC_TEST_BUILD ?? 'build'));
/** A complete installed tree. */
export const stage = path.join(build, 'stage');
export const itac = path.join(stage, 'bin/itac');
export const libVT = path.join(stage, 'slib/libVT.so');

let scratchRoot;

/** A new empty folder. It goes when the process exits, unless ITAC_TEST_KEEP is set. */
export function scratch() {
  if (!scratchRoot) {
    scratchRoot = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'itac-test.')));
    fs.chmodSync(scratchRoot, 0o755);
    process.on('exit', () => {
      if (process.env.ITAC_TEST_KEEP) console.error(`kept ${scratchRoot}`);
      else fs.rmSync(scratchRoot, { recursive: true, force: true, maxRetries: 3 });
    });
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  }
  const folder = fs.mkdtempSync(`${scratchRoot}/`);
  fs.chmodSync(folder, 0o755);
  return folder;
}

/** Writes `text` to a file in `folder`, making folders on the way, and gives its path. */
export function writeFile(folder, name, text, mode = 0o644) {
  const file = path.join(folder, name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text, { mode });
  return file;
}
