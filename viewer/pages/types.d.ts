// What the server answers. Times are nanoseconds from the start of the job.

export type Pair = [number, number];

export interface Listing {
  given: boolean;
  incomplete: boolean;
  traces: {
    name: string;
    modified: number;
    job: { command?: string; ranks?: number; seconds?: number; ending?: string } | null;
  }[];
}

export interface TraceInfo {
  command: string | null;
  job: string | null;
  nodes: number;
  ranks: number;
  threads: number;
  events: number;
  whole: Pair;
  run: Pair;
  counters: boolean;
  filtered: boolean;
  comms: [number, string][];
}

export interface Row {
  labels: [string, string];
  stream: number;
  ranks: string;
  threads: number;
  units: number;
}

export interface Scan {
  done: number;
  from: number;
  to: number;
  rows: Row[];
  units: number;
  firstUnit: number;
  unitsPerRow: number;
}

export type Message = [
  sendRow: number,
  sent: number,
  receiveRow: number,
  received: number,
  bytes: number,
  tag: number,
  id: string,
];

export interface Picture extends Scan {
  columns: number;
  planes: (string | null)[];
  activity: (number[] | null)[];
  labels: [row: number, begin: number, end: number, name: number, activity: number][];
  names: string[];
  path: [row: number, begin: number, end: number][];
  messages?: Message[] | null;
  collectives?: number[][] | null;
}

export interface Counters extends Scan {
  counters: { name: string; values: ([least: number, mean: number, most: number] | null)[] }[];
  more: boolean;
}

export interface Place {
  function: string | null;
  file: string | null;
  line: number;
  text: string;
  role?: string;
  first?: number;
  lines?: string[];
}

export interface Site {
  name: string;
  activity: number;
  places: Place[];
  source?: Place;
}

export interface Spread {
  name: string | null;
  activity: number;
  calls: number;
  ns: number;
  least: number;
  most: number;
  mostOn: string;
}

export interface Profile extends Scan {
  functions: Spread[];
  nodes: [parent: number, site: number, calls: number, ns: number][];
  sites: Record<number, Site>;
  balance: number[][];
  peaks: number[][];
}

export type Tally = [index: number, count: number, bytes: number, ns: number, receiveNs: number];

export interface Traffic extends Scan {
  matrix: Tally[];
  sizes: Pair[];
  collectives: { name: string; rows: Tally[] }[];
}

export interface Partner {
  id: string;
  stream: number;
  thread: string;
  begin: number;
  end: number;
  site: Site;
}

export interface CallEvent {
  kind: string;
  comm: string | null;
  peer: string | null;
  tag: number;
  bytes?: number;
  request: number;
  partner?: Partner;
}

export interface Call extends Partner {
  kind: 'call' | 'code' | 'missing' | 'unfinished';
  host: string | null;
  calls: number;
  share: number;
  regions: string[];
  events: CallEvent[];
  unlisted: number;
  after?: Site;
  before?: Site;
}

export interface Finding {
  kind: string;
  title: string | null;
  text: string | null;
  advice: string | null;
  fatal: boolean;
  seconds: number | null;
  gain_seconds: number | null;
  ranks: string | null;
  locations: Place[];
  worst: { stream: number; begin: number; end: number } | null;
}

export interface Report {
  verdict: string | null;
  caveats: string[];
  findings: Finding[];
  hasPath: boolean;
  pathStep: number;
}
