// The answers of the API, as far as the page reads them. openapi.yaml has the whole.

interface Records { read: number; counted: number; skipped: number; rejected: number }

/** Each measure is a member too, under its own name. */
type Row = { key: string[]; count: number; time?: string } & { [measure: `${string}:${string}`]: number | null };

interface Totals<R = Row> {
  job: string;
  complete: boolean;
  records: Records;
  keys: number;
  fields: string[];
  measures: string[];
  approximate?: string[];
  window?: { since: string | null; until: string | null; undated?: number; expired?: boolean };
  rows: R[];
}

type Trend = Totals<{ key: string[]; count: number; previous: number; change: number }>;

interface Job {
  name: string;
  format?: string;
  key?: string[];
  split?: string;
  where?: string[];
  builtin: boolean;
  stored: boolean;
  records: Records;
}

interface Sources { sources: { name: string; bytes: number; complete: boolean; records: Records }[] }

interface Rejects { records: Records; rejects: { file: string; line: number; reason: string }[] }

interface Backlog { messages: number; bytes: number; limit: number }

interface Status {
  cluster: boolean;
  healthy: boolean;
  workers: { role: string }[];
  partitions: { partition: number; reducer?: string; behind: number }[];
  queue: Backlog;
  log: Backlog;
}
