// A running traceanalyzer, traces with known contents, and a page that shows them.
import http from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { build, run, scratch, stage, start, waitFor, writeFile } from '../support/index.js';

export const traceanalyzer = path.join(stage, 'bin/traceanalyzer');

/** Line n of the source that a made trace names. */
export const sourceLine = (n) => `statement_${n}(); /* <b>&amp;</b> */`;

/** See viewer_trace.c for what it holds. Gives its path. */
export async function makeTrace(
  ranks,
  steps,
  features = '',
  folder = scratch(),
  name = 'heat.itac',
) {
  const lines = Array.from({ length: 130 }, (_, index) => `\t${sourceLine(index + 1)}\r\n`);
  const source = writeFile(folder, 'heat.c', lines.join(''));
  const trace = path.join(folder, name);
  await run([path.join(build, 'tests/viewer_trace'), trace, ranks, steps, source, features], {
    timeout: 900_000,
  });
  return trace;
}

/** Starts a server, and gives {url, token, port, running, request, ask, stop}. */
export async function serve(args, { socketPath, ...options } = {}) {
  const running = start([traceanalyzer, ...args], { timeout: 900_000, ...options });
  const ended = () => running.child.exitCode !== null;
  await waitFor(() => running.stdout.includes('Ctrl-C') || ended());
  if (ended()) throw new Error((await running.done).stderr);
  const [url, port, token] = /http:\/\/127\.0\.0\.1:(\d+)\/(\w+)\//.exec(running.stdout);
  const where = socketPath ? { socketPath } : { host: '127.0.0.1', port };

  /** Sends `target` exactly as it is. */
  const request = (target, more = {}) =>
    new Promise((resolve, reject) => {
      const read = (response) => {
        let body = '';
        response.setEncoding('utf8').on('data', (text) => (body += text));
        response.on('end', () =>
          resolve({ status: response.statusCode, headers: response.headers, body }),
        );
      };
      http
        .request({ ...where, path: target, agent: false, ...more }, read)
        .on('error', reject)
        .end();
    });

  /** The whole answer about the first trace, however many requests that takes. */
  async function ask(name, parameters = {}) {
    const target = `/${token}/api/${name}?${new URLSearchParams({ trace: args.at(-1), ...parameters })}`;
    for (let requests = 1; ; requests++) {
      const { status, body } = await request(target);
      if (status !== 200) throw new Error(`${status} ${body}`);
      const answer = JSON.parse(body);
      if (!(answer.done < 1)) return { ...answer, requests };
      if (answer.waiting) await sleep(25);
    }
  }

  function stop() {
    running.child.kill();
    return running.done;
  }
  return { url, token, port, running, request, ask, stop };
}

/** A page on which any error, refused resource or request to elsewhere is kept in `page.faults`. */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  page.setDefaultTimeout(60_000);
  page.faults = [];
  page.on('pageerror', (error) => page.faults.push(error.stack));
  page.on('console', (message) => {
    if (message.type() === 'error' && !/status of 40[04]/.test(message.text()))
      page.faults.push(message.text());
  });
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) page.faults.push(request.url());
  });
  await page.goto(url);
  return page;
}

/** Waits until every chart has its whole answer and is drawn. */
export async function settled(page) {
  await page.locator('.timeline[data-shown]').first().waitFor({ state: 'attached' });
  await page.evaluate(async () => {
    for (let calm = 0; calm < 3; calm = document.body.ariaBusy === 'false' ? calm + 1 : 0)
      await new Promise(requestAnimationFrame);
  });
}

/** Chromium from PATH, or from ITAC_TEST_BROWSER, kept off the network. */
export async function launchBrowser() {
  const find = 'command -v chromium || command -v chromium-browser';
  return chromium.launch({
    executablePath: process.env.ITAC_TEST_BROWSER ?? (await run(['sh', '-c', find])).stdout.trim(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
}
