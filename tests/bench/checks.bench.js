// The time that checking adds to a small message, against the same loop with no tool.
import { compileLoad, discard, loadFigures, median, printTarget, runPair } from './measure.js';

const STEPS = 200_000; // two messages each, and two calls on each rank
const program = await compileLoad();
const added = [];
for (let round = 0; round < 5; round++) {
  const argv = [program, 'pingpong', STEPS];
  const plain = await runPair('untraced', argv);
  const checked = await runPair('check', argv);
  added.push(loadFigures(checked).ns_per_call - loadFigures(plain).ns_per_call);
  [plain, checked].forEach(discard);
}
printTarget('checking, added to a message', median(added), 1000, ' ns');
