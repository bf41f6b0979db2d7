// The report's own page, for the interval and ranks in view. Whatever sections it has are shown.
import { address, awaitReport, messageOf } from '../api.js';
import { button, fill, make } from '../dom.js';

const SETTLED_MS = 300;

/** @param {HTMLIFrameElement} frame */
function sectionLinks({ contentDocument }) {
  return [...(contentDocument?.querySelectorAll('h2') ?? [])].map((heading) =>
    button(heading.textContent, () => heading.parentElement?.scrollIntoView(), '', 'link'),
  );
}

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
        const contents = make('nav', 'contents');
        const frame = make('iframe', { src: url, title: 'Report' });
        frame.onload = () => fill(contents, ...sectionLinks(frame), make('a', { href: url, target: '_blank' }, 'Open in a new tab'));
        fill(element, contents, frame);
      } catch (error) {
        if (shown === url) fill(element, make('p', 'empty', messageOf(error)));
      }
    }, pause);
  });
  return element;
}
