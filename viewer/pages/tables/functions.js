// The function profile: flat, as a call tree, and by caller.
import { button, chooser, fill, make, sum } from '../dom.js';
import { count, duration, share, unitName } from '../format.js';
import { ACTIVITIES, MISSING, swatched } from '../palette.js';
import { plainTable, sortedTable } from './table.js';

/** @import { Pane } from '../pane.js' */
/** @import { Profile, Spread } from '../types.js' */
/** @import { Tab } from './tabs.js' */

/** Each node's time with all below it. Parents come before their children. @param {Profile} profile */
function totalTimes({ nodes }) {
  const totals = nodes.map((node) => node[3]);
  for (let node = nodes.length - 1; node > 0; node--) totals[nodes[node][0]] += totals[node];
  return totals;
}

/** @param {Profile} profile @param {number} node */
const siteOf = ({ nodes, sites }, node) => sites[nodes[node][1]];

/** A name's time with all that it called, counting recursion once. @param {Profile} profile */
function totalsByName(profile) {
  const totals = totalTimes(profile);
  /** @type {Map<string, number>} */
  const byName = new Map();
  for (let node = 1; node < totals.length; node++) {
    const { name } = siteOf(profile, node);
    let outer = profile.nodes[node][0];
    while (outer && siteOf(profile, outer).name !== name) outer = profile.nodes[outer][0];
    if (!outer) byName.set(name, (byName.get(name) ?? 0) + totals[node]);
  }
  return byName;
}

/**
 * An interval's ends cut calls in two, so their mean means something only if they are many.
 * @param {Pane} pane @param {Profile} profile @param {{calls: number, ns: number}} usage
 */
function perCall(pane, { from, to, rows }, { calls, ns }) {
  const [begin, end] = pane.info.run;
  const many = calls >= 20 * sum(rows.map((row) => row.threads));
  return many || (from <= begin && to >= end) ? ns / calls : NaN;
}

/** @param {Pane} pane @param {string} name */
const onlyButton = (pane, name) =>
  button(
    'only',
    () => pane.set({ functions: name.replaceAll(',', '?') }),
    'Show only this in all charts',
    'only',
  );

/** @param {Pane} pane @returns {Tab<Profile>} */
export function flatProfile(pane) {
  const order = { title: 'Self time', falling: true };
  const element = make('div', 'scrolls');
  const groupings = [
    ['function', 'By function'],
    ['group', 'By function group'],
  ];
  /** @param {Profile} profile */
  function show(profile) {
    const all = sum(profile.functions.map((spread) => spread.ns));
    const totals = totalsByName(profile);
    /** @param {Spread} spread */
    const nameOf = ({ name, activity }) => name ?? ACTIVITIES[activity].name;
    /** @param {Spread} spread */
    const total = ({ name, ns }) => totals.get(name ?? '') ?? ns;
    const nested = profile.functions.some((spread) => total(spread) > spread.ns * 1.001);
    /** @param {Spread} spread */
    const nameCell = (spread) => {
      const label = swatched(spread.activity, nameOf(spread));
      const { name } = spread;
      if (!name || !totals.has(name)) return label;
      const open = button(
        label,
        () => pane.set({ tab: 'callers', callee: name }),
        'Show its callers',
        'link',
      );
      return make('span', 'named', open, onlyButton(pane, name));
    };
    const table = sortedTable(order, profile.functions, [
      { title: 'Function', text: nameOf, cell: nameCell },
      {
        title: 'Self time',
        value: (spread) => spread.ns,
        format: duration,
        bar: (spread) => spread.activity,
      },
      { title: 'Share', value: (spread) => spread.ns / all, format: share },
      ...(nested ? [{ title: 'Total time', value: total, format: duration }] : []),
      { title: 'Calls', value: (spread) => spread.calls || NaN, format: count },
      {
        title: 'Per call',
        value: (spread) => perCall(pane, profile, spread),
        format: duration,
        className: 'minor',
      },
      {
        title: `Min per ${pane.unit}`,
        value: (spread) => spread.least,
        format: duration,
        className: 'minor',
      },
      {
        title: `Max per ${pane.unit}`,
        value: (spread) => spread.most,
        format: duration,
        className: 'minor',
      },
      {
        title: 'Max on',
        text: (spread) => unitName(spread.mostOn, pane.view.by),
        className: 'minor short',
      },
    ]);
    const missing = sum(profile.balance.map((times) => times[MISSING]));
    fill(
      element,
      profile.functions.length ? table : make('p', 'empty', 'Nothing here passes the filter.'),
      missing > 0 && make('p', 'note', `A further ${duration(missing)} were not recorded.`),
    );
  }
  const control = () =>
    chooser(groupings, pane.view.names, (names) => pane.set({ names }), 'Grouping');
  return { element, show, control };
}

/** @typedef {{key: string, name: string, place: string, site: number, activity: number, depth: number, calls: number, self: number, total: number, children: Map<string, Branch>}} Branch */

/** Regions nest as they ran. Under them come the functions that made each call. @param {Profile} profile */
function growTree(profile) {
  /** @param {Branch | undefined} parent @param {string} name @param {string} place @returns {Branch} */
  const branch = (parent, name, place = '', site = -1, activity = 0) => {
    const key = `${parent?.key ?? ''}\n${name} ${place}`;
    const depth = parent ? parent.depth + 1 : 0;
    const made = parent?.children.get(key) ?? {
      key,
      name,
      place,
      site,
      activity,
      depth,
      calls: 0,
      self: 0,
      total: 0,
      children: new Map(),
    };
    parent?.children.set(key, made);
    return made;
  };
  const branches = [branch(undefined, 'Application')];
  profile.nodes.forEach(([parent, site, calls, ns], node) => {
    const { name, activity, places } = profile.sites[site];
    let above = branches[parent];
    const callers = activity ? places.map((place) => place.function ?? place.text) : [];
    const inside = callers.indexOf(above.name);
    for (const caller of callers.slice(0, inside < 0 ? undefined : inside).reverse())
      above = branch(above, caller);
    const { file, line } = places[0] ?? {};
    const place = activity && file ? `${file.replace(/.*\//, '')}:${line}` : '';
    if (node) branches[node] = branch(above, name, place, site, activity);
    branches[node].calls += calls;
    branches[node].self += ns;
  });
  /** @param {Branch} top @returns {number} */
  const addUp = (top) => (top.total = top.self + sum([...top.children.values()].map(addUp)));
  addUp(branches[0]);
  return branches[0];
}

/** @param {Pane} pane @returns {Tab<Profile>} */
export function callTree(pane) {
  const element = make('div', 'scrolls');
  /** What the user opened or closed. @type {Map<string, boolean>} */
  const chosen = new Map();
  /** @param {Profile} profile */
  function show(profile) {
    const root = growTree(profile);
    /** @param {Branch} branch */
    const isOpen = (branch) => chosen.get(branch.key) ?? branch.total >= root.total / 50;
    /** @param {Branch} branch @returns {Branch[]} */
    const visible = (branch) => [
      branch,
      ...(isOpen(branch) ? [...branch.children.values()] : [])
        .sort((a, b) => b.total - a.total)
        .flatMap(visible),
    ];
    /** @param {Branch} branch */
    const nameCell = (branch) => {
      const toggle = button(
        isOpen(branch) ? '▾' : '▸',
        () => {
          chosen.set(branch.key, !isOpen(branch));
          show(profile);
        },
        `Open or close ${branch.name}`,
        'plain twisty',
      );
      toggle.style.marginLeft = `${16 * branch.depth}px`;
      toggle.style.visibility = branch.children.size ? '' : 'hidden';
      const label = branch.site < 0 ? branch.name : swatched(branch.activity, branch.name);
      const { site, place } = branch;
      return make(
        'span',
        'named',
        toggle,
        label,
        place && button(place, () => pane.select({ site }), 'Show the source', 'link place'),
      );
    };
    fill(
      element,
      plainTable(visible(root), [
        { title: 'Function', text: (branch) => branch.name, cell: nameCell, className: 'wide' },
        {
          title: 'Total time',
          value: (branch) => branch.total,
          format: duration,
          bar: (branch) => branch.activity,
        },
        { title: 'Share', value: (branch) => branch.total / root.total, format: share },
        {
          title: 'Self time',
          value: (branch) => branch.self || NaN,
          format: duration,
          className: 'minor',
        },
        { title: 'Calls', value: (branch) => branch.calls || NaN, format: count },
      ]),
    );
  }
  return { element, show };
}

/** @param {Pane} pane @returns {Tab<Profile>} */
export function callers(pane) {
  const element = make('div', 'scrolls');
  const order = { title: 'Total time', falling: true };
  /** @param {Profile} profile */
  const namesOf = (profile) =>
    [...totalsByName(profile)].sort((a, b) => b[1] - a[1]).map(([name]) => name);
  /** @param {string[]} names */
  const calleeAmong = (names) => (names.includes(pane.view.callee) ? pane.view.callee : names[0]);
  /** @param {Profile} profile */
  function show(profile) {
    const callee = calleeAmong(namesOf(profile));
    const totals = totalTimes(profile);
    const all = profile.nodes
      .map(([parent, site, calls], node) => ({
        ...profile.sites[site],
        site,
        calls,
        ns: totals[node],
        outer: parent ? siteOf(profile, parent).name : '',
      }))
      .slice(1);
    /** @param {typeof all} items @param {string} title @param {(item: typeof all[0]) => string} text */
    const table = (items, title, text) => {
      const whole = sum(items.map((item) => item.ns));
      return (
        items.length > 0 &&
        sortedTable(order, items, [
          {
            title,
            text,
            className: 'wide',
            cell: (item) =>
              button(text(item), () => pane.select({ site: item.site }), 'Show the source', 'link'),
          },
          {
            title: 'Total time',
            value: (item) => item.ns,
            format: duration,
            bar: (item) => item.activity,
          },
          { title: 'Share', value: (item) => item.ns / whole, format: share },
          { title: 'Calls', value: (item) => item.calls, format: count },
          {
            title: 'Per call',
            value: (item) => perCall(pane, profile, item),
            format: duration,
            className: 'minor',
          },
        ])
      );
    };
    fill(
      element,
      !callee && make('p', 'empty', 'There are no calls here.'),
      table(
        all.filter(({ name }) => name === callee),
        `${callee} is called from`,
        ({ places, outer }) =>
          (places.map(({ text }) => text).join(' ← ') || 'unknown code') +
          (outer && `, in ${outer}`),
      ),
      table(
        all.filter(({ outer }) => outer === callee),
        'It calls',
        ({ name, places }) => name + (places.length ? `, from ${places[0].text}` : ''),
      ),
    );
  }
  /** @param {Profile} profile */
  function control(profile) {
    const names = namesOf(profile);
    return (
      names.length > 0 &&
      chooser(
        names.map((name) => [name, name]),
        calleeAmong(names),
        (callee) => pane.set({ callee }),
        'Function',
      )
    );
  }
  return { element, show, control };
}
