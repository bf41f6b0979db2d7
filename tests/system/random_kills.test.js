// Kills at seeded random moments. KILL_RUNS says how many; `make test-kills` does 200.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as faults from '../support/faults.js';
import { compile, itac, readResults, run, startCluster } from '../support/index.js';

const subject = await compile('fault_subject.c');
const cluster = await startCluster();
after(cluster.stop);

describe('a kill at a random moment', { concurrency: 2 }, () => {
  for (let seed = 0; seed < Number(process.env.KILL_RUNS ?? 3); seed++) {
    const victim = ['a rank', 'the aggregator', 'both'][seed % 3];
    const random = Math.imul(seed + 1, 0x9e3779b1) >>> 8;
    test(`of ${victim}, seed ${seed}`, async () => {
      const job = await faults.startSubject(cluster, ['-K', '-N2', '-n2', subject, 'until-told', 10]);
      const processes = await faults.processesIn(cluster, job.cwd);
      await sleep(random % 1200);
      await faults.signal(cluster, 'KILL', [
        ...(victim === 'a rank' ? [] : [processes.filter(faults.isAggregator)[(random >> 12) % 2]]),
        ...(victim === 'the aggregator' ? [] : [processes.filter(faults.isRank)[(random >> 13) % 2]]),
      ]);
      const result = readResults(await job.stop());
      // The other rank may fail on the broken link before anyone has seen the first one die.
      assert.match(result.summary.job.ending, victim === 'the aggregator' ? /completed/ : /killed|failed/);
      assert.equal(result.status === 0, victim === 'the aggregator');
      faults.assertAccounted(result);
      const again = await run([itac, 'report', result.folder, '--recompute', '--format', 'json']);
      assert.deepEqual(JSON.parse(again.stdout).functions, result.summary.functions);
      await faults.assertTidy(cluster, result);
    });
  }
});
