// traceanalyzer's pages, as a user works them in Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { compile, root, scratch, trace, waitFor, writeFile } from '../support/index.js';
import { meltInput } from '../support/lammps.js';
import {
  launchBrowser,
  makeTrace,
  openPage,
  serve,
  settled,
  sourceLine,
} from './viewer-support.js';

const [GUTTER, MARGIN] = [88, 12];
const TABS = ['Functions', 'Load balance', 'Call tree', 'Callers', 'Messages', 'Collectives'];

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Runs `use` on a page that shows the traces, and fails on any fault in it. */
async function withViewer(traces, use, options) {
  const server = await serve(traces, options);
  try {
    const page = await openPage(browser, server.url);
    if (traces.length) await settled(page);
    await use(page, server);
    assert.deepEqual(page.faults, []);
    await page.close();
  } finally {
    await server.stop();
  }
}

/** The interval that a timeline has drawn. */
async function shown(page, pane = 0) {
  await settled(page);
  const text = await page.locator('.timeline').nth(pane).getAttribute('data-shown');
  const [from, to] = text.split(' ').map(Number);
  return { from, to, span: to - from };
}

/** Where a time is on the screen, in the middle of one of `rows` rows. */
async function pointAt(page, time, row, rows) {
  const { from, span } = await shown(page);
  const box = await page.locator('.timeline').first().boundingBox();
  const pitch = (box.height - 2) / rows;
  return [
    box.x + GUTTER + ((time - from) / span) * (box.width - GUTTER - MARGIN),
    box.y + pitch * (row + 0.5),
  ];
}

async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up();
}

async function type(page, field, text) {
  await page.locator(field).first().fill(text);
  await page.keyboard.press('Enter');
  await page.locator(field).first().blur();
  await settled(page);
}

async function chooseInterval(page, from, to) {
  await type(page, '[aria-label=From]', `${from} ns`);
  await type(page, '[aria-label=To]', `${to} ns`);
}

async function openTab(page, name) {
  await page.getByRole('tab', { name }).first().click();
  await settled(page);
}

/** "#rrggbb" of the timeline at a point of the screen. */
const colourAt = (page, [x, y]) =>
  page
    .locator('.timeline canvas')
    .first()
    .evaluate(
      (canvas, [left, top]) => {
        const box = canvas.getBoundingClientRect();
        const { data } = canvas.getContext('2d').getImageData(left - box.x, top - box.y, 1, 1);
        return `#${[...data.slice(0, 3)].map((value) => value.toString(16).padStart(2, '0')).join('')}`;
      },
      [x, y],
    );

const rowText = async (page, name) =>
  (await page.locator('.panel tr', { hasText: name }).first().innerText()).replace(/\s+/g, ' ');
const near = (actual, expected, slack) =>
  assert.ok(Math.abs(actual - expected) <= slack, `${actual} is not ${expected}`);
const hashHas = (page, text) =>
  waitFor(() => page.evaluate((wanted) => location.hash.includes(wanted), text), text);

test('in LAMMPS, a message leads to its partner and source line, and a finding to its worst case', async () => {
  const program = await compile('viewer_lammps.c', { flags: ['-l:liblammps.so.0'] });
  // The first rank gets most of the atoms, so that there is something to find.
  const uneven = meltInput(30).replace('run ', 'balance 1.0 x 0.9\nrun ');
  const input = writeFile(scratch(), 'in.melt', `processors 2 1 1\n${uneven}`);
  const { folder } = await trace(program, { args: [input], options: ['--stack-depth=15'] });
  await withViewer([folder], async (page, server) => {
    const { messages } = await server.ask('timeline', { rows: 2, size: '10k-' });
    const [sender, sent, receiver, received] = messages.reduce((quickest, message) =>
      message[3] - message[1] < quickest[3] - quickest[1] ? message : quickest,
    );
    const middle = (sent + received) / 2;

    // The wheel zooms in on it.
    while ((await shown(page)).span > 8 * (received - sent)) {
      const [x, y] = await pointAt(page, middle, 0, 2);
      await page.mouse.move(Math.ceil(x), y);
      const { span } = await shown(page);
      await page.mouse.wheel(0, -400);
      await waitFor(async () => (await shown(page)).span < span);
    }
    const close = await shown(page);
    await drag(
      page,
      await pointAt(page, middle, 0, 2),
      await pointAt(page, close.from + close.span / 2, 1, 2),
    );
    await page.mouse.click(
      ...(await pointAt(page, sent + (received - sent) / 4, sender + (receiver - sender) / 4, 2)),
    );
    const selection = page.locator('.selection');
    await selection.getByText(new RegExp(`Sends .* KiB to rank ${receiver}`)).waitFor();
    assert.match(
      await selection.locator('.marked').innerText(),
      /lammps_file\(lammps, argv\[1\]\)/,
    );
    await selection.getByRole('button', { name: /Received by .* in LAMMPS_NS::CommBrick/ }).click();
    await selection.getByText(new RegExp(`Receives .* KiB from rank ${sender}`)).waitFor();

    const { findings } = await server.ask('report');
    const index = findings.findIndex((finding) => finding.worst);
    assert.ok(index >= 0, JSON.stringify(findings));
    await page.locator('.finding > button').nth(index).click();
    const { from, to } = await shown(page);
    const { worst } = findings[index];
    assert.ok(from <= worst.begin && worst.end <= to && to - from <= 3 * (worst.end - worst.begin));
  });
});

test('wheel, drag and keyboard move the view, and the URL keeps it', async () => {
  await withViewer([await makeTrace(6, 100, 'er')], async (page) => {
    const whole = await shown(page);
    const at = (ms, row = 0) => pointAt(page, whole.from + ms * 1e6, row, 6);
    await page.mouse.move(...(await at(20)));
    await page.mouse.wheel(0, -200);
    await waitFor(async () => (await shown(page)).span === 50e6);
    near((await shown(page)).from, whole.from + 10e6, 1e5);
    await drag(page, await at(40), await at(30));
    near((await shown(page)).from, whole.from + 20e6, 2e5);
    await page.keyboard.down('Shift');
    await drag(page, await at(30), await at(40));
    await page.keyboard.up('Shift');
    near((await shown(page)).span, 10e6, 2e5);
    await page.keyboard.press('ArrowRight');
    near((await shown(page)).from, whole.from + 32e6, 3e5);
    await page.keyboard.press('-');
    near((await shown(page)).span, 15e6, 3e5);

    await chooseInterval(page, whole.from + 39e6, whole.from + 40e6);
    assert.match(await rowText(page, 'MPI_Allreduce'), /1\.20 ms .* 6 50\.0 µs 350 µs rank 0/);
    await page.mouse.click(...(await at(39.7, 4)));
    await page.locator('.selection h3', { hasText: 'MPI_Allreduce' }).waitFor();
    await page.keyboard.press('n');
    await page.locator('.selection h3', { hasText: 'MPI_File_write' }).waitFor();
    await type(page, 'input.ranks', '2-5');
    await openTab(page, 'Call tree');
    await hashHas(page, 'tab=tree');

    const before = [await shown(page), await page.locator('.panel').innerText()];
    await page.reload();
    assert.deepEqual([await shown(page), await page.locator('.panel').innerText()], before);
    await page.locator('.selection .marked', { hasText: sourceLine(70) }).waitFor();
    await page.keyboard.press('0');
    assert.deepEqual(await shown(page), whole);
    await waitFor(() => !page.url().includes('from='));
    await page.goBack();
    await waitFor(async () => (await shown(page)).span === 1e6);
  });
});

test("calls have the report's colours, and filters, layers and tabs change what is shown", async () => {
  const sheet = fs.readFileSync(path.join(root, 'summarizer/report/report.css'), 'utf8');
  const colour = (kind) => new RegExp(`\\.k${kind} { --kind: (#\\w+)`).exec(sheet)[1];
  await withViewer([await makeTrace(6, 100, 'e')], async (page) => {
    const { from } = await shown(page);
    await chooseInterval(page, from + 9e6, from + 10e6);
    const colourIn = async (us, row) =>
      colourAt(page, await pointAt(page, from + 9e6 + us * 1e3, row - 0.3, 6));
    const colours = [
      await colourIn(300, 1),
      await colourIn(560, 1),
      await colourIn(700, 5),
      await colourIn(970, 5),
    ];
    assert.deepEqual(colours, [0, 1, 2, 4].map(colour));

    const picture = () =>
      settled(page).then(() =>
        page.locator('.timeline canvas').evaluate((canvas) => canvas.toDataURL()),
      );
    const pictures = new Set([await picture()]);
    for (const name of ['Messages', 'Collectives', 'Critical path']) {
      await page.getByRole('checkbox', { name }).click();
      pictures.add(await picture());
    }
    assert.equal(pictures.size, 4);

    await type(page, 'input.size', 'big');
    assert.match(await page.getByRole('alert').innerText(), /Size: expected/);
    await type(page, 'input.size', '1k-8k');
    assert.notEqual(await colourIn(700, 5), colour(2));
    await openTab(page, 'Messages');
    assert.match(await rowText(page, 'from 8 KiB'), /6 100\.0% 48 KiB/);
    await page.getByRole('button', { name: 'Clear' }).click();
    await openTab(page, 'Collectives');
    assert.match(await rowText(page, 'MPI_Allreduce'), /1\.20 ms 6 48 B/);
    await openTab(page, 'Load balance');
    assert.match(await page.locator('.caption').innerText(), /most 834 µs on rank 2/);
    await openTab(page, 'Functions');
    await page.getByRole('button', { name: 'MPI_Isend' }).click();
    await page.getByRole('button', { name: 'exchange (heat.c:40)' }).click();
    await page.locator('.selection .marked', { hasText: sourceLine(40) }).waitFor();

    await openTab(page, 'Report');
    const report = page.frameLocator('iframe');
    await report
      .locator('tr', { hasText: /MPI_Allreduce.*1\.20 ms/s })
      .first()
      .waitFor();
  });
});

test('among 4,096 ranks, a click opens a row and a finding leads to the late rank', async () => {
  await withViewer([await makeTrace(4096, 10, 'e')], async (page) => {
    await page.getByText('Each row is 32 ranks').waitFor();
    await page.locator('.timeline').click();
    await hashHas(page, 'count=96');
    await page.locator('.finding > button').first().click();
    await hashHas(page, 'count=16');
    const first = Number(/first=(\d+)/.exec(page.url())[1]);
    assert.ok(first <= 1365 && 1365 < first + 16, page.url());
    assert.ok((await shown(page)).span < 2e6);
  });
});

test('a run that kept only totals opens on its report', async () => {
  const { folder } = await trace(await compile('site_ring.c'), { options: ['--mode=profile'] });
  const server = await serve([folder]);
  const page = await openPage(browser, server.url);
  await page
    .frameLocator('iframe')
    .getByText('Where the time went')
    .first()
    .waitFor()
    .finally(server.stop);
  assert.deepEqual(await page.getByRole('tab').allInnerTexts(), ['Report']);
  assert.deepEqual(page.faults, []);
});

test('two traces or two intervals stand side by side, and can move together', async () => {
  await withViewer([await makeTrace(2, 50), await makeTrace(4, 100)], async (page) => {
    const spans = async () => [(await shown(page, 0)).span, (await shown(page, 1)).span];
    assert.deepEqual(await spans(), [50e6, 100e6]);
    await page.getByLabel('Same time scale').check();
    assert.deepEqual(await spans(), [100e6, 100e6]);
    await page.getByTitle('Zoom in (+)').last().click();
    assert.deepEqual(await spans(), [50e6, 50e6]);
    await page.getByLabel('Same time scale').uncheck();
    await page.getByTitle('Close this side').first().click();
    await page.getByRole('button', { name: 'Compare' }).click();
    await page.getByTitle('Zoom in (+)').nth(1).click();
    assert.deepEqual(await spans(), [50e6, 25e6]);
  });
});

test('the traces below the folder are offered, and no name in one becomes markup', async () => {
  const cwd = scratch();
  const name = 'runs/<i>a&b #1%.itac';
  await makeTrace(2, 20, '', cwd, 'plain.itac');
  await makeTrace(40, 20, 'mr', cwd, name);
  fs.symlinkSync(path.dirname(await makeTrace(2, 3)), path.join(cwd, 'elsewhere'));
  const use = async (page) => {
    await page.getByRole('link', { name }).waitFor();
    assert.deepEqual((await page.locator('td a').allInnerTexts()).sort(), ['plain.itac', name]);
    await page.getByRole('link', { name }).click();
    await page.mouse.click(...(await pointAt(page, 5.87e6, 3, 40)));
    await page.locator('.selection').getByText('<img src=x').first().waitFor();
    await page.locator('.finding > button').first().click();
    await page.getByLabel('Rows').selectOption('node');
    for (const tab of TABS) {
      await openTab(page, tab);
      await page.locator('.panel').hover({ position: { x: 120, y: 70 } });
      assert.equal(
        await page.locator('main img, .tip img, header .title img, option i').count(),
        0,
        tab,
      );
    }
    await openTab(page, 'Report');
    await page.frameLocator('iframe').getByText('<img src=x').first().waitFor();
    assert.equal(await page.evaluate(() => window.injected), undefined);
  };
  await withViewer([], use, { cwd });
});
