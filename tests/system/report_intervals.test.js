// An interval's totals come from events, and a whole run's from the collector: two independent
// counts, which must agree when the interval is the whole run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { functionOf } from '../support/index.js';
import { traceScenario } from '../support/mpis.js';
import { assertNear, reportJson } from '../support/synthetic.js';

for (const scenario of ['completions', 'failed_polls', 'files', 'paused']) {
  test(scenario, async () => {
    const { folder, summary } = await traceScenario(scenario);
    const fromEvents = await reportJson(folder, '--from=1ns');
    const counts = ({ functions }) => functions.map(({ name, calls, bytes }) => `${name} ${calls} ${bytes}`).sort();
    assert.deepEqual(counts(fromEvents), counts(summary));
    assert.deepEqual(fromEvents.messages.sizes, summary.messages.sizes);
    for (const { name, seconds, calls } of summary.functions)
      assertNear(functionOf(fromEvents, name).seconds, seconds, 1e-6 + 2e-8 * calls);
  });
}
