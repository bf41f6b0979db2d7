// The message matrix with its busiest pairs and message sizes, and the collective profile.
import { block, labelStride, Surface, write } from '../canvas.js';
import { chooser, explainOnHover, fill, make, sum } from '../dom.js';
import { bytes, count, counted, duration, rowLabel, rowName, share } from '../format.js';
import { colour, heat } from '../palette.js';
import { plainTable, sortedTable } from './table.js';

/** @import { Pane } from '../pane.js' */
/** @import { Tally, Traffic } from '../types.js' */
/** @import { Tab } from './tabs.js' */

/** @typedef {{key: string, name: string, of: (tally: Tally) => number, format: (value: number) => string}} Metric */

/** @type {Metric[]} */
const MESSAGE_METRICS = [
  { key: 'bytes', name: 'Bytes', of: (tally) => tally[2], format: bytes },
  { key: 'count', name: 'Messages', of: (tally) => tally[1], format: count },
  { key: 'size', name: 'Mean size', of: (tally) => tally[2] / (tally[1] || 1), format: bytes },
  { key: 'send', name: 'Time sending', of: (tally) => tally[3], format: duration },
  { key: 'receive', name: 'Time receiving', of: (tally) => tally[4], format: duration },
];

/** @type {Metric[]} */
const COLLECTIVE_METRICS = [
  { key: 'time', name: 'Time', of: (tally) => tally[3], format: duration },
  { key: 'calls', name: 'Calls', of: (tally) => tally[1], format: count },
  { key: 'bytes', name: 'Bytes', of: (tally) => tally[2], format: bytes },
];

const [POINT_TO_POINT, COLLECTIVE] = [1, 2];
const [LEFT, TOP, KEY_WIDTH, WIDEST_CELL] = [62, 34, 84, 72];

/** @param {Metric[]} metrics @param {string} key */
const metricOf = (metrics, key) => metrics.find((metric) => metric.key === key) ?? metrics[0];

/** @param {Pane} pane @param {Metric[]} metrics @param {'matrix' | 'operations'} key */
const metricChooser = (pane, metrics, key) =>
  chooser(
    metrics.map((metric) => [metric.key, metric.name]),
    metricOf(metrics, pane.view[key]).key,
    (value) => pane.set({ [key]: value }),
    'Measure',
  );

/** @param {Metric[]} metrics @param {Tally} tally */
const describeTally = (metrics, tally) =>
  metrics.map(({ name, of, format }) => `${name}: ${format(of(tally))}`);

/** Colours from 0 up, or by logarithm where small values would otherwise all look alike. @param {number[]} values */
function heatScale(values) {
  const most = values.reduce((a, b) => Math.max(a, b), 0);
  const least = values.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), most);
  const logarithmic = most > 100 * least;
  /** @param {number} value */
  const paint = (value) =>
    heat(
      logarithmic
        ? Math.log(Math.max(value / least, 1)) / Math.log(most / least)
        : value / (most || 1),
    );
  return { least: logarithmic ? least : 0, most, logarithmic, paint };
}

/** @param {Traffic} traffic */
function sizeTable({ sizes }) {
  const all = sum(sizes.map(([messages]) => messages));
  const classes = sizes.map(([messages, volume], power) => ({ messages, volume, power }));
  return plainTable(
    classes.filter(({ messages }) => messages),
    [
      {
        title: 'Message size',
        text: ({ power }) => (power ? `from ${bytes(2 ** (power - 1))}` : 'empty'),
        className: 'short',
      },
      {
        title: 'Messages',
        value: (size) => size.messages,
        format: count,
        bar: () => POINT_TO_POINT,
      },
      { title: 'Share', value: (size) => size.messages / all, format: share, className: 'minor' },
      { title: 'Bytes', value: (size) => size.volume, format: bytes },
    ],
  );
}

/** @param {Pane} pane @returns {Tab<Traffic>} */
export function messageMatrix(pane) {
  /** @type {Traffic | undefined} */
  let traffic;
  const metric = () => metricOf(MESSAGE_METRICS, pane.view.matrix);
  const pitchFor = (side = 1) =>
    Math.min(
      WIDEST_CELL,
      (surface.height - TOP - 8) / side,
      (surface.width - LEFT - KEY_WIDTH) / side,
    );
  /** @param {Traffic} answer @param {Tally} tally */
  const endsOf = ({ rows }, [index]) => [
    rows[Math.floor(index / rows.length)],
    rows[index % rows.length],
  ];

  const surface = new Surface(
    'matrix',
    'Message matrix',
    (pen) => {
      if (!traffic) return;
      const { rows, matrix } = traffic;
      const { of, format } = metric();
      const scale = heatScale(matrix.map(of));
      const pitch = pitchFor(rows.length);
      /** @param {number} index */
      const edge = (index) => Math.round(index * pitch);
      const side = edge(rows.length);
      const gap = pitch >= 10 ? 1 : 0;
      block(pen, 'shade', LEFT, TOP, side, side);
      for (const tally of matrix) {
        const [row, column] = [Math.floor(tally[0] / rows.length), tally[0] % rows.length];
        pen.fillStyle = scale.paint(of(tally));
        pen.fillRect(
          LEFT + edge(column),
          TOP + edge(row),
          edge(column + 1) - edge(column) - gap,
          edge(row + 1) - edge(row) - gap,
        );
      }
      const across = labelStride(
        pitch,
        12 + Math.min(80, pen.measureText(rows[rows.length - 1].labels[0]).width),
      );
      const down = labelStride(pitch, 20);
      rows.forEach(({ labels: [label] }, index) => {
        const at = (index + 0.5) * pitch;
        if (index % across === 0)
          write(pen, label, LEFT + at, TOP - 8, { align: 'center', room: 80 });
        if (index % down === 0)
          write(pen, label, LEFT - 5, TOP + at, { align: 'right', room: LEFT - 22 });
      });
      const x = LEFT + side + 10;
      for (let y = 0; y < side; y++) {
        pen.fillStyle = heat(1 - y / side);
        pen.fillRect(x, TOP + y, 10, 1);
      }
      write(pen, format(scale.most), x + 14, TOP + 5);
      write(pen, format(scale.least), x + 14, TOP + side - 5);
      if (scale.logarithmic) write(pen, 'log scale', x + 14, TOP + side / 2);
      write(pen, 'Receiver', LEFT + side / 2, 10, { align: 'center', ink: colour('ink') });
      pen.rotate(-Math.PI / 2);
      write(pen, 'Sender', -TOP - side / 2, 12, { align: 'center', ink: colour('ink') });
    },
    () => (surface.element.style.width = `${surface.height + LEFT + KEY_WIDTH - TOP}px`),
  );

  /** @param {MouseEvent} event */
  function tallyAt(event) {
    const side = traffic?.rows.length ?? 1;
    const { x, y } = surface.locate(event);
    const [row, column] = [y - TOP, x - LEFT].map((at) => Math.floor(at / pitchFor(side)));
    return column >= 0 && column < side
      ? traffic?.matrix.find(([index]) => index === row * side + column)
      : undefined;
  }
  explainOnHover(surface.element, (event) => {
    const tally = tallyAt(event);
    if (!traffic || !tally) return [];
    const names = endsOf(traffic, tally).map((row) => rowName(row, pane.view.by));
    return [
      names.join(' → '),
      ...describeTally(MESSAGE_METRICS, tally),
      make('i', '', 'Click to show only these'),
    ];
  });
  surface.element.onclick = (event) => {
    const tally = tallyAt(event);
    if (traffic && tally) pane.showOnly(endsOf(traffic, tally));
  };

  const tables = make('div', 'scrolls beside');
  const empty = make('p', 'empty', 'No messages were sent here.');
  /** @param {Traffic} answer */
  function show(answer) {
    traffic = answer;
    const { name, of, format } = metric();
    const busiest = answer.matrix.toSorted((a, b) => of(b) - of(a)).slice(0, 20);
    const pairs = plainTable(busiest, [
      {
        title: 'Busiest pairs',
        text: (tally) => endsOf(answer, tally).map(rowLabel).join(' → '),
        className: 'short',
      },
      { title: name, value: of, format, bar: () => POINT_TO_POINT },
    ]);
    surface.element.hidden = tables.hidden = !busiest.length;
    empty.hidden = busiest.length > 0 || answer.done < 1;
    fill(tables, sizeTable(answer), pairs);
    surface.redraw();
  }
  const control = () => metricChooser(pane, MESSAGE_METRICS, 'matrix');
  return { element: make('div', 'row', surface.element, tables, empty), show, control };
}

/** @param {Pane} pane @returns {Tab<Traffic>} */
export function collectiveProfile(pane) {
  const element = make('div', 'scrolls');
  const order = { title: 'Time', falling: true };
  /** @param {Traffic} traffic */
  function show({ rows, collectives, done, unitsPerRow }) {
    const metric = metricOf(COLLECTIVE_METRICS, pane.view.operations);
    /** @param {Tally} tally */
    const perUnit = (tally) => metric.of(tally) / rows[tally[0]].units;
    /** @param {Traffic['collectives'][0]} operation */
    const strip = (operation) => {
      const most = Math.max(...operation.rows.map(perUnit));
      const bars = rows.map(() => make('span'));
      for (const tally of operation.rows) {
        const bar = make('i', 'collective');
        bar.style.height = `${(100 * perUnit(tally)) / (most || 1)}%`;
        bars[tally[0]].append(bar);
        explainOnHover(bars[tally[0]], () => [
          `${operation.name}: ${rowName(rows[tally[0]], pane.view.by)}`,
          ...describeTally(COLLECTIVE_METRICS, tally),
        ]);
      }
      return make('div', 'strip', ...bars);
    };
    const used = collectives.filter((operation) => operation.rows.length);
    const unit = pane.view.by === 'node' ? 'node' : 'rank';
    const range = `${rows[0].labels[0]} to ${rows[rows.length - 1].labels[1]}`;
    const table = sortedTable(order, used, [
      { title: 'Operation', text: ({ name }) => name, className: 'short' },
      ...COLLECTIVE_METRICS.map(({ name, of, format }) => ({
        title: name,
        value: (/** @type {typeof used[0]} */ operation) => sum(operation.rows.map(of)),
        format,
        bar: name === 'Time' ? () => COLLECTIVE : undefined,
      })),
      {
        title: `${metric.name} by ${unit}, ${range}${unitsPerRow > 1 ? `, ${counted(unitsPerRow, unit)} a bar` : ''}`,
        cell: strip,
        className: 'strips',
      },
    ]);
    fill(
      element,
      used.length
        ? table
        : done === 1 && make('p', 'empty', 'There are no collective operations here.'),
    );
  }
  return { element, show, control: () => metricChooser(pane, COLLECTIVE_METRICS, 'operations') };
}
