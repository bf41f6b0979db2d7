// The report's own page, for the interval and ranks in view. Whatever sections it has are shown.
import { address, awaitReport, messageOf } from '../api.js';
import { fill, make } from '../dom.js';

const SETTLED_MS = 300;

/** @param {import('../pane.js').Pane} pane @param {() => boolean} isShown */
export function reportTab(pane, isShown) {
  const element = make('div', 'column');
  let shown = '';
  let timer = 0;
  pane.follow(() => {
    const { trace, from, to, ranks } = pane.question;
    const isWhole = from <= pane.info.run[0] && to >= pane.info.run[1];
    const question = { trace, ranks, pane: pane.index, ...(!isWhole && { from, to }) };
    const url = isShown() && !pane.closed ? address('report.html', question) : '';
    if (url === shown) return;
    const pause = shown ? SETTLED_MS : 0;
    shown = url;
    clearTimeout(timer);
    fill(element, make('p', 'empty', `Analysing ${isWhole ? 'the run' : 'this interval'}…`));
    timer = setTimeout(async () => {
      try {
        if (!url || !(await awaitReport(question, () => shown === url))) return;
        fill(element, make('iframe', { src: url, title: 'Report' }));
      } catch (error) {
        if (shown === url) fill(element, make('p', 'empty', messageOf(error)));
      }
    }, pause);
  });
  return element;
}
