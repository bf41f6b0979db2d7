import { make } from '../dom.js';

const DEEPEST_INDENT = 12;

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
  // The sidebar is narrow, so the indentation that the nearest lines share is left out.
  const nearest = lines.slice(Math.max(0, line - first - 3), line - first + 4);
  const shared = Math.min(
    ...nearest.map((code) => code.search(/\S/)).filter((depth) => depth >= 0),
  );
  const rows = lines.map((code, index) => {
    const depth = Math.min(Math.max(0, code.search(/\S/) - shared), DEEPEST_INDENT);
    const text = make('span', '', code.trim());
    text.style.paddingLeft = `${depth + 2}ch`;
    return make(
      'div',
      first + index === line ? 'marked' : '',
      make('i', '', String(first + index)),
      text,
    );
  });
  const listing = make('pre', { tabIndex: 0 }, make('code', '', ...rows));
  // It can be scrolled to its line only once it is on the screen.
  const observer = new ResizeObserver(() => {
    const marked = rows[line - first];
    if (!listing.clientHeight || !marked) return;
    listing.scrollTop = marked.offsetTop - (listing.clientHeight - marked.offsetHeight) / 2;
    observer.disconnect();
  });
  observer.observe(listing);
  return make('div', 'source', heading, listing);
}
