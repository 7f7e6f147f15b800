// The API's questions and answers, as far as the page uses them. openapi.yaml has the whole.

type Arguments = Record<string, string | string[]>;

interface Question { job: string; kind: "top" | "series" | "trending" | "dump" | "sources" | "rejects"; parameters: Arguments }

/** A text is a time stamp, or a number with more digits than a double has. */
type Value = number | string | null;

interface Records { read: number; counted: number; skipped: number; rejected: number }

/** Each measure is a member too, under its own name. In key, a lone surrogate stands for a byte that is not UTF-8. */
interface Row { key: string[]; count: number; time?: string; [measure: string]: Value | string[] | undefined }

interface Period { since: string | null; until: string | null; undated?: number; expired?: boolean }

interface Totals {
  complete: boolean;
  records: Records;
  keys: number;
  fields: string[];
  measures: string[];
  approximate?: string[];
  window?: Period;
  rows: Row[];
}

interface Job {
  name: string;
  format?: string;
  split?: string;
  where?: string[];
  measure?: string[];
  timezone?: string;
  bucket?: string;
  builtin: boolean;
  stored: boolean;
  complete: boolean;
  sources: number;
  records: Records;
}

interface Source { id: string; name: string; host: string; kind: string; bytes: number; complete: boolean; gone: boolean; records: Records }

interface Reject { source: string; line: number; reason: string }

interface Followed { name: string; last_line: string | null; behind: number; refused?: string; waits?: string }

interface Follower { host: string; pid: number; jobs: string[]; inputs: number; refused: number; behind: number; sources: Followed[] }

interface Backlog { messages: number; bytes: number; limit: number }

interface Status {
  cluster: boolean;
  problems: string[];
  workers: { role: string; jobs: string[] }[];
  followers: Follower[];
  ended_followers: { job: string }[];
  partitions: { partition: number; reducer?: string; behind: number }[];
  queue: Backlog;
  log: Backlog;
}
