// report.html and the page of `itac compare`, in Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { itac, readSummary, run, scratch, writeFile } from '../support/index.js';
import { syntheticJob } from '../support/synthetic.js';
import { launchBrowser } from './viewer-support.js';

const MARKUP = `"'><img src=x onerror=alert(1)><b id=injected>&amp;`;
const browser = await launchBrowser();
after(() => browser.close());

/** Fails if the page asks for anything but itself, or logs an error. */
async function open(file, options = {}) {
  const page = await browser.newPage({ offline: true, ...options });
  const url = pathToFileURL(file).href;
  const trouble = [];
  page.on('request', (request) => request.url() !== url && trouble.push(request.url()));
  page.on('console', (message) => trouble.push(message.text()));
  await page.goto(url);
  assert.deepEqual(trouble, []);
  assert.equal(await page.locator('img, script, #injected').count(), 0);
  return page;
}

async function reportOf(settings) {
  const folder = await syntheticJob(settings);
  await run([itac, 'finish', folder, '--seconds=100']);
  return { folder, file: `${folder}/report.html` };
}

const code = Array.from({ length: 99 }, (_, i) => `line(${i + 1}); // </pre>${MARKUP}\n`).join('');
const source = writeFile(scratch(), `${MARKUP}.c`, code);
const marked = await reportOf({ name: MARKUP, source, host: '<i>', nodes: 2, extra_us: 5000, write_us: 200 });

test('the verdict comes first, then each part, and names stay text', async () => {
  const page = await open(marked.file);
  assert.equal(await page.locator('h1').innerText(), readSummary(marked.folder).verdict);
  const ids = await page.locator('section').evaluateAll((all) => all.map(({ id }) => id));
  const wanted = ['time', 'findings', 'activity', 'balance', 'messages', 'collectives', 'io', 'regions'];
  assert.deepEqual(ids.filter((id) => wanted.includes(id)), wanted);
  assert.ok((await page.title()).startsWith(`"'><img`));
  for (const part of ['.facts', '[data-table=files]', '[data-table=regions]', '[data-table=sites]', '.source'])
    assert.ok((await page.locator(part).first().innerText()).includes(MARKUP), part);
  assert.match(await page.locator('.source .here').first().innerText(), /^(\d+)\s*line\(\1\);/);
});

test('charts show the data', async () => {
  const page = await open(marked.file);
  const cells = await page.locator('svg[aria-label="Bytes sent"] title').allTextContents();
  assert.deepEqual(cells, [0, 1, 2, 3, 4, 5, 6, 7].map((rank) => `${rank} to ${(rank + 1) % 8}: 97.7 KiB`));
  const [slow, other] = await page
    .locator('svg[aria-label="Time by rank"] rect.k0')
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().height));
  assert.ok(Math.abs(slow / other - 1.49 / 0.99) < 0.01);
});

test('it fits a phone, and prints', async () => {
  const page = await open(marked.file, { viewport: { width: 390, height: 800 } });
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 390);
  const pages = (await page.pdf({ format: 'A4' })).toString('latin1').match(/\/Type \/Page\b/g);
  assert.ok(pages.length >= 2 && pages.length <= 8, `${pages.length} pages`);
});

test('a large job has a small page, whose long tables unfold', async () => {
  const { file } = await reportOf({ nodes: 128, per_node: 32, steps: 5, extra_us: 5000 });
  assert.ok(fs.statSync(file).size < 2e6);
  const page = await open(file);
  const rows = page.locator('[data-table=nodes] tbody tr:visible');
  assert.equal(await rows.count(), 8);
  await page.locator('[data-table=nodes] + details summary').click();
  assert.equal(await rows.count(), 100);
});

test('a comparison is a page too', async () => {
  const file = path.join(scratch(), 'compare.html');
  await run([itac, 'compare', marked.folder, await syntheticJob({}, MARKUP), '-o', file]);
  const page = await open(file);
  assert.match(await page.locator('h1').innerText(), /^B takes .* less time than A/);
  assert.ok((await page.locator('.facts').innerText()).includes(MARKUP));
  assert.equal(await page.locator('#scaling polyline').count(), 3);
});
