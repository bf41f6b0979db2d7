// Elements are built from nodes and text alone, so nothing in a trace can become markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties a class, or properties
 * @param {...Child} children
 */
export function make(tag, properties = '', ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== 'string') Object.assign(element, properties);
  else if (properties) element.className = properties;
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** @param {Child} label @param {() => void} onclick */
export function button(label, onclick, title = '', className = '') {
  return make('button', { type: 'button', onclick, title, className }, label);
}

/** @param {string[][]} options as [value, label] @param {string} value @param {(value: string) => void} choose */
export function chooser(options, value, choose, ariaLabel = '') {
  const select = make(
    'select',
    { onchange: () => choose(select.value), ariaLabel },
    ...options.map(([key, label]) => make('option', { value: key }, label)),
  );
  select.value = value;
  return select;
}

const tip = make('div', { className: 'tip', role: 'tooltip', hidden: true });

/** @param {MouseEvent} event @param {...Child} lines the first is the heading; none hides it */
export function showTip(event, ...lines) {
  tip.hidden = !lines.length;
  if (tip.hidden) return;
  fill(tip, ...lines.map((line) => line && make('div', '', line)));
  if (!tip.isConnected) document.body.append(tip);
  const { offsetWidth: width, offsetHeight: height } = tip;
  const { clientX: x, clientY: y } = event;
  tip.style.left = `${x + width + 20 > innerWidth ? x - width - 12 : x + 14}px`;
  tip.style.top = `${y + height + 24 > innerHeight ? y - height - 10 : y + 16}px`;
}

export function hideTip() {
  tip.hidden = true;
}

/** @param {HTMLElement} element @param {(event: MouseEvent) => Child[]} describe */
export function explainOnHover(element, describe) {
  element.onmousemove = (event) => showTip(event, ...(event.buttons ? [] : describe(event)));
  element.onmouseleave = hideTip;
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
