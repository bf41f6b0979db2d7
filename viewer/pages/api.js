// The server works on one request at a time, and answers each within moments with what it has so
// far. Feeds take turns at it, the most urgent first, and ask again until their answer is whole.

/** @typedef {Record<string, string | number | undefined>} Parameters */

/** @param {string} name @param {Parameters} parameters */
export function address(name, parameters = {}) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters))
    if (value !== undefined && value !== '') query.set(key, String(value));
  return `api/${name}?${query}`;
}

/** Rejects with a message for the user. @param {string} url */
export async function get(url) {
  const response = await fetch(url).catch(() => {
    throw new Error('traceanalyzer does not answer. Is it still running, and the ssh tunnel too?');
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** How long the server may work on a request, and so how long a new one may have to wait. */
const TURN_MS = 20;
/** Between partial answers after the first few, only the progress is asked for. */
const PARTIAL_EVERY_MS = 250;

/** @type {Set<Feed<any>>} */
const unfinished = new Set();
let working = false;
let alarm = 0;

async function work() {
  if (working) return;
  working = true;
  clearTimeout(alarm);
  while (unfinished.size) {
    const ready = [...unfinished].filter((feed) => feed.notBefore <= performance.now());
    if (!ready.length) {
      alarm = setTimeout(work, 20);
      break;
    }
    await ready.reduce((best, feed) => (feed.rank < best.rank ? feed : best)).advance();
  }
  working = false;
  document.body.ariaBusy = String(unfinished.size > 0);
}

/** @template {{done: number}} Answer */
export class Feed {
  url = '';
  answers = 0;
  notBefore = 0;
  /** The latest answer, perhaps to an earlier question. @type {Answer | undefined} */
  answer;
  error = '';
  #answeredAt = 0;

  /**
   * @param {string} name
   * @param {() => void} changed
   * @param {number} delay in ms; charts that need not follow a gesture wait for it to end
   */
  constructor(name, changed, delay = 0) {
    this.name = name;
    this.changed = changed;
    this.delay = delay;
  }

  /** Lower goes first: the timeline, then first answers, then whoever has had the fewest. */
  get rank() {
    return this.delay ? 2 + this.answers : Math.min(this.answers, 1);
  }

  /** How much of the present question is answered, from 0 to 1. */
  get done() {
    return this.error || !this.url ? 1 : this.answers ? (this.answer?.done ?? 0) : 0;
  }

  /** @param {Parameters | undefined} parameters none to stop asking */
  ask(parameters, again = false) {
    const url = parameters ? address(this.name, parameters) : '';
    if (url === this.url && !again) return;
    this.url = url;
    this.answers = 0;
    this.notBefore = performance.now() + (this.answer ? this.delay : 0);
    unfinished.delete(this);
    if (!url) return;
    unfinished.add(this);
    document.body.ariaBusy = 'true';
    queueMicrotask(work);
  }

  async advance() {
    const { url } = this;
    try {
      const brief = this.answers > 3 && performance.now() - this.#answeredAt < PARTIAL_EVERY_MS;
      const answer = await get(`${url}&ms=${TURN_MS}${brief ? '&brief=1' : ''}`);
      if (brief && answer.done < 1) {
        if (url === this.url && this.answers) this.answers++;
        return;
      }
      this.answer = answer;
      this.#answeredAt = performance.now();
      this.error = '';
    } catch (error) {
      this.error = messageOf(error);
    }
    if (url === this.url) {
      this.answers++;
      if (this.done === 1) unfinished.delete(this);
    }
    queueMicrotask(this.changed);
  }
}

/**
 * Asks until the report is there, or `wanted` says no more.
 * @param {Parameters} parameters @param {() => boolean} wanted
 * @returns {Promise<import('./types.js').Report | undefined>}
 */
export async function awaitReport(parameters, wanted) {
  for (let pause = 30; wanted(); pause = Math.min(pause * 1.5, 1000)) {
    const answer = await get(address('report', parameters));
    if (answer.done && wanted()) return answer;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  return undefined;
}
