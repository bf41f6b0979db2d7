import { make } from '../dom.js';

const NUMBER_WIDTH_CH = 5.5;

/** A place in the program, with the source around it if the server could read it. @param {import('../types.js').Place} place */
export function sourceView({ text, file, line, first = 1, lines }, role = '') {
  const heading = make(
    'div',
    { className: 'where', title: file ?? '' },
    role && make('span', 'note', `${role} `),
    text,
  );
  if (!lines) {
    const why = file ? `${file} cannot be read here.` : 'Build with -g to see the line.';
    return make('div', 'source', heading, make('p', 'note', why));
  }
  const rows = lines.map((code, index) =>
    make(
      'div',
      first + index === line ? 'marked' : '',
      make('span', '', String(first + index)),
      code,
    ),
  );
  const listing = make('pre', { tabIndex: 0 }, make('code', '', ...rows));
  // It can be scrolled to its line only once it is on the screen.
  const observer = new ResizeObserver(() => {
    const marked = rows[line - first];
    if (!listing.clientHeight || !marked) return;
    listing.scrollTop = marked.offsetTop - (listing.clientHeight - marked.offsetHeight) / 2;
    const depths = lines
      .slice(Math.max(0, line - first - 4), line - first + 5)
      .map((code) => code.search(/\S/));
    const indent = Math.max(
      lines[line - first].search(/\S/) - 12,
      Math.min(...depths.filter((depth) => depth >= 0)),
    );
    listing.scrollLeft =
      indent * ((marked.querySelector('span')?.offsetWidth ?? 0) / NUMBER_WIDTH_CH);
    observer.disconnect();
  });
  observer.observe(listing);
  return make('div', 'source', heading, listing);
}
