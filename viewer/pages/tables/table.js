import { button, fill, make } from '../dom.js';
import { counted } from '../format.js';
import { ACTIVITIES } from '../palette.js';

/**
 * A column has `text`, or a `value` and its `format`; `cell` replaces what it shows. With `bar`,
 * which gives an activity, the value is drawn too.
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => string} [text]
 * @property {(item: Item) => number} [value]
 * @property {(value: number) => string} [format]
 * @property {(item: Item) => import('../dom.js').Child} [cell]
 * @property {(item: Item) => number} [bar]
 * @property {string} [className]
 */

/** The column that a table is sorted by. Its owner keeps it. @typedef {{title: string, falling: boolean}} Order */

const MOST_ROWS = 500;

/** @template Item @param {Item[]} items @param {Column<Item>[]} columns */
function body(items, columns) {
  const greatest = columns.map(({ value, bar }) =>
    value && bar ? items.reduce((most, item) => Math.max(most, value(item)), 0) : 0,
  );
  const rows = items.slice(0, MOST_ROWS).map((item) => {
    const cells = columns.flatMap(
      ({ text, value, format = String, cell, bar, className = '' }, index) => {
        const amount = value?.(item) ?? NaN;
        const content = cell?.(item) ?? text?.(item) ?? (Number.isFinite(amount) && format(amount));
        const shown = make(
          'td',
          { className: `${value ? 'number' : 'text'} ${className}`, title: text?.(item) ?? '' },
          content,
        );
        if (!bar) return [shown];
        const drawn = make('div', ACTIVITIES[bar(item)].key);
        drawn.style.width = `${(100 * amount) / (greatest[index] || 1)}%`;
        return [shown, make('td', 'bar', drawn)];
      },
    );
    return make('tr', '', ...cells);
  });
  const more = items.length - MOST_ROWS;
  if (more > 0)
    rows.push(
      make(
        'tr',
        '',
        make('td', { className: 'note', colSpan: 99 }, `${counted(more, 'more row')}`),
      ),
    );
  return make('tbody', '', ...rows);
}

/** @template Item @param {Column<Item>[]} columns @param {(column: Column<Item>) => import('../dom.js').Child} title */
function head(columns, title) {
  const cells = columns.flatMap((column) => [
    make('th', `${column.value ? 'number' : 'text'} ${column.className ?? ''}`, title(column)),
    column.bar && make('th', 'bar'),
  ]);
  return make('thead', '', make('tr', '', ...cells));
}

/** @template Item @param {Item[]} items @param {Column<Item>[]} columns */
export function plainTable(items, columns) {
  return make(
    'table',
    '',
    head(columns, ({ title }) => title),
    body(items, columns),
  );
}

/** Empty columns are left out. @template Item @param {Order} order @param {Item[]} items @param {Column<Item>[]} columns */
export function sortedTable(order, items, columns) {
  const table = make('table');
  columns = columns.filter(
    ({ text, value }) =>
      (!text && !value) || items.some((item) => text?.(item) || Number.isFinite(value?.(item))),
  );
  /** @param {Column<Item>} column */
  const title = (column) => {
    if (!column.value && !column.text) return column.title;
    const chosen = column.title === order.title;
    const choose = () => {
      order.falling = chosen ? !order.falling : Boolean(column.value);
      order.title = column.title;
      show();
    };
    return button(
      column.title + (chosen ? (order.falling ? ' ↓' : ' ↑') : ''),
      choose,
      'Sort',
      'plain',
    );
  };
  const show = () => {
    const { value, text } = columns.find((column) => column.title === order.title) ?? {};
    const sorted = items.toSorted((a, b) => {
      const rising = value
        ? (value(a) || 0) - (value(b) || 0)
        : (text?.(a).localeCompare(text(b), 'en', { numeric: true }) ?? 0);
      return order.falling ? -rising : rising;
    });
    fill(table, head(columns, title), body(sorted, columns));
  };
  show();
  return table;
}
