// From a job's summary to real servers, all on loopback.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import os from 'node:os';
import { test } from 'node:test';
import { compile, itac, run, scratch, start, startCluster, waitFor, writeFile } from '../support/index.js';
import { lines } from '../support/site.js';

const me = os.userInfo().username;
const awkwardName = 'a "b", c=d\\\nnext: é';
const printableName = awkwardName.replace('\n', '?'); // as a real summary.json has it

function summary(runId, { accounting, job } = {}) {
  const command = 'app --password=sesame';
  return {
    schema: 1,
    job: { id: '7', step: '0', run_id: runId, user: me, start: 1_700_000_000, ranks: 2, command, ...job },
    accounting: { program: 'app', ...accounting },
    efficiency: { parallel: 0.75, transfer: null },
  };
}

class Site {
  dir = scratch();
  spool = `${this.dir}/spool`;

  constructor(endpoints) {
    fs.mkdirSync(this.spool);
    this.configure(endpoints);
  }

  configure(endpoints) {
    const text = JSON.stringify({ state: `${this.dir}/state`, endpoints });
    this.config = writeFile(this.dir, 'publish.yaml', text, 0o600);
  }

  drop(name, content = summary(name)) {
    return writeFile(this.spool, `${name}.itac.json`, JSON.stringify(content));
  }

  publish(check = true) {
    const argv = [itac, 'publish', '--config', this.config, '--spool', this.spool];
    return run(argv, { check, env: { no_proxy: '*' } });
  }
}

const listen = (server) =>
  new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(server.address().port)));

async function freePort() {
  const server = http.createServer();
  const port = await listen(server);
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A webhook that gives the `answers` in turn, and then 200. */
async function webhook(t, { answers = [], tls } = {}) {
  const requests = [];
  const handle = async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    requests.push({ method: request.method, headers: request.headers, body });
    response.writeHead(...(answers.shift() ?? [200])).end();
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  t.after(() => server.close());
  return { requests, url: `http${tls ? 's' : ''}://127.0.0.1:${await listen(server)}/jobs` };
}

async function serve(t, argv, readyUrl, env) {
  const server = start(argv, { env });
  t.after(() => server.child.kill('SIGKILL') && server.done);
  await waitFor(() => fetch(readyUrl).then((answer) => answer.ok, () => false), argv[0]);
}

async function startInfluxdb(t, port) {
  const dir = scratch();
  const config = `reporting-enabled = false\nbind-address = "127.0.0.1:${await freePort()}"
    [meta]\ndir = "${dir}/meta"\n[data]\ndir = "${dir}/data"\nwal-dir = "${dir}/wal"
    [monitor]\nstore-enabled = false\n[http]\nbind-address = "127.0.0.1:${port}"\n`;
  const url = `http://127.0.0.1:${port}`;
  await serve(t, ['influxd', '-config', writeFile(dir, 'influxdb.conf', config)], `${url}/ping`);
  const query = async (q) =>
    (await fetch(`${url}/query?db=itac`, { method: 'POST', body: new URLSearchParams({ q }) })).json();
  await query('CREATE DATABASE itac');
  return async () => {
    const [{ columns, values }] = (await query('SELECT * FROM itac_job')).results[0].series;
    return values.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]])));
  };
}

async function startPushgateway(t, port) {
  const url = `http://127.0.0.1:${port}`;
  const options = [`--web.listen-address=127.0.0.1:${port}`, '--persistence.file='];
  await serve(t, ['prometheus-pushgateway', ...options], `${url}/-/ready`);
  return async () => (await (await fetch(`${url}/api/v1/metrics`)).json()).data;
}

test('summaries reach InfluxDB and a Pushgateway after an outage, once each', async (t) => {
  const [influxPort, gatewayPort] = [await freePort(), await freePort()];
  const influx = { type: 'influxdb', url: `http://127.0.0.1:${influxPort}/write?db=itac` };
  const gateway = { type: 'pushgateway', url: `http://127.0.0.1:${gatewayPort}/` };
  const site = new Site({ influx, gateway });

  const cluster = await startCluster({ nodes: 1, share: [site.dir] });
  t.after(cluster.stop);
  fs.chmodSync(site.spool, 0o3733);
  cluster.setSiteFile(`every-job: profile\nspool: ${site.spool}\n`);
  await cluster.srun([`--job-name=${awkwardName}`, '-n2', await compile('site_ring.c')]);
  const [dropped] = fs.readdirSync(site.spool);
  assert.equal(fs.statSync(`${site.spool}/${dropped}`).mode & 0o777, 0o640);
  // Only the cluster knows the job's user.
  const publish = ['publish', '--config', site.config, '--spool', site.spool];
  const outage = await cluster.runAsRoot('login', [itac, ...publish], { check: false });
  assert.equal(outage.status, 1);
  assert.match(outage.stderr, /influx: .*the next run tries again/);

  // These two start in the same second, with the same tags.
  for (const name of ['twin1', 'twin2'])
    site.drop(name, summary(name, { job: { name: awkwardName, account: 'a b,c=d\\' } }));
  const points = await startInfluxdb(t, influxPort);
  const groups = await startPushgateway(t, gatewayPort);
  assert.equal((await site.publish()).stdout, 'influx: sent 3\ngateway: sent 3\n');
  site.drop('twin1');
  assert.equal((await site.publish()).stdout, '');

  const rows = await points();
  assert.deepEqual(rows.map((row) => row.user), [me, me, 'tester']);
  assert.deepEqual([rows[0].parallel_efficiency, rows[0].account], [0.75, 'a b,c=d?']);
  assert.equal(rows[0].job_name, awkwardName.replace('\n', '\\n'));
  const { job_name, ranks, messages, program, partition, command } = rows[2];
  assert.deepEqual(
    [job_name, ranks, messages, program, partition, command],
    [printableName, 2, 20, 'site_ring', 'all', undefined],
  );
  const gauges = (await groups()).map((group) => group.itac_job_ranks.metrics[0]);
  assert.deepEqual(gauges.map((gauge) => gauge.value), ['2', '2', '2']);
  const names = gauges.map((gauge) => gauge.labels.job_name);
  assert.deepEqual(names.sort(), [awkwardName, awkwardName, printableName]);

  site.configure({ gateway: { ...gateway, keep: '0s' } });
  await site.publish();
  await waitFor(async () => (await groups()).length === 0);
});

test('a webhook gets its method and headers, and no command line unless asked', async (t) => {
  const { url, requests } = await webhook(t);
  const site = new Site({
    plain: { type: 'webhook', url, token: 'abc' },
    full: { type: 'webhook', url, method: 'PATCH', headers: { 'X-Auth-Token': 'xyz' }, 'command-lines': true },
  });
  site.drop('one');
  await site.publish();
  const [plain, full] = requests;
  assert.deepEqual([plain.method, plain.headers.authorization], ['POST', 'Bearer abc']);
  assert.doesNotMatch(JSON.stringify(plain.body), /sesame/);
  assert.deepEqual([full.method, full.headers['x-auth-token'], full.body], ['PATCH', 'xyz', summary('one')]);
});

test('a failed send is retried under the same key, and a refused one is set aside', async (t) => {
  const answers = [[503], [401], [400], [200], [429, { 'Retry-After': '600' }]];
  const { url, requests } = await webhook(t, { answers });
  const site = new Site({ hook: { type: 'webhook', url } });
  for (const name of ['one', 'two', 'three']) site.drop(name);
  for (let round = 0; round < 3; round++) assert.equal((await site.publish(false)).status, 1);
  assert.match((await site.publish()).stdout, /asked us to wait/);
  const keys = requests.map((request) => request.headers['idempotency-key']);
  assert.deepEqual(keys.map((key) => keys.indexOf(key)), [0, 0, 0, 3, 4]);
  const state = `${site.dir}/state/endpoints/hook`;
  assert.deepEqual(fs.readdirSync(`${state}/refused`), [`${keys[0]}.itac.json`]);
  assert.ok(fs.existsSync(`${state}/queue/${keys[4]}.itac.json`));
});

test('TLS is verified', async (t) => {
  const cwd = scratch();
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert';
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await run(['openssl', ...request.split(' '), ...subject], { cwd });
  const tls = { key: fs.readFileSync(`${cwd}/key`), cert: fs.readFileSync(`${cwd}/cert`) };
  const { url, requests } = await webhook(t, { tls });
  const site = new Site({ hook: { type: 'webhook', url } });
  site.drop('one');
  assert.match((await site.publish(false)).stderr, /certificate/);
  assert.equal(requests.length, 0);
  site.configure({ hook: { type: 'webhook', url, 'ca-file': `${cwd}/cert` } });
  await site.publish();
  assert.equal(requests.length, 1);
});

test('tokens are not left open to users or to the network', async () => {
  // The spool is empty, so nothing could be sent even if a check failed.
  const site = new Site({ hook: { type: 'webhook', url: 'http://hook.invalid/', token: 'sesame' } });
  const { stderr } = await site.publish(false);
  assert.match(stderr, /would send its credentials unencrypted/);
  assert.doesNotMatch(stderr, /sesame/);
  site.configure({});
  fs.chmodSync(site.config, 0o644);
  assert.match((await site.publish(false)).stderr, /open to all users: chmod o=/);
});

test('only a plain summary of the file’s own owner is sent', async (t) => {
  const { url, requests } = await webhook(t);
  const site = new Site({ hook: { type: 'webhook', url } });
  const outside = writeFile(site.dir, 'outside', JSON.stringify(summary('outside')));
  site.drop('forged', summary('forged', { job: { user: 'somebody' } }));
  site.drop('huge', { ...summary('huge'), padding: 'x'.repeat(300_000) });
  site.drop('wrong', [1]);
  fs.symlinkSync(outside, `${site.spool}/soft.itac.json`);
  fs.linkSync(outside, `${site.spool}/hard.itac.json`);
  await run(['mkfifo', `${site.spool}/pipe.itac.json`]);
  site.drop('sound');
  assert.equal((await site.publish(false)).stderr.match(/is rejected/g).length, 6);
  assert.deepEqual(requests.map((request) => request.body.job.run_id), ['sound']);
  await site.publish();
});

test('itac jobs puts the worst waste first, and counts each run once', async () => {
  const cwd = scratch();
  const add = (file, id, user, core_hours, wasted_core_hours, program = 'app') => {
    const accounting = { core_hours, wasted_core_hours, program };
    writeFile(cwd, file, JSON.stringify(summary(id, { accounting, job: { id, user } })));
  };
  add('a/app.1.0.itac/summary.json', '1', 'ann', 100, 10);
  add('archive/1.itac.json', '1', 'ann', 100, 10);
  add('archive/2.itac.json', '2', 'bob', 40, 30, '=cmd,"x"\x1b');
  add('archive/3.itac.json', '3', 'ann', 100, 40);
  add('archive/4.itac.json', '4', 'cy', 5, null);
  const jobs = async (...options) => (await run([itac, 'jobs', ...options], { cwd })).stdout;
  assert.deepEqual((await jobs()).match(/\b\d\.0\b(?= +[a-z])/g), ['3.0', '2.0', '1.0', '4.0']);
  assert.deepEqual(lines((await jobs('--by=user', '--format=csv')).replaceAll('\r', '')), [
    'jobs,User,Steps,Core-hours,Wasted,Efficiency',
    'jobs,ann,2,200,50,0.75',
    'jobs,bob,1,40,30,0.25',
    'jobs,cy,1,,,',
  ]);
  assert.match(await jobs('--format=csv'), /,"'=cmd,""x""\??"/);
});
