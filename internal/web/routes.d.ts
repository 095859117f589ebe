// What the JSON routes return, for checking the page: tsgo -p internal/web
declare namespace Api {
  type Page<T> = { total: number; from: number; items: T[] };
  type Used = { laps: number; steps: number; seconds: number; tokens: number; cost_usd: number; effects: number };
  type Standing = { id: string; state: string; cause: string | null; used: Used };
  type Listing = Standing & { title: string; workspace: string; created: string; flow: string; laps_beneath?: number };
  type Runs = Page<Listing> & { states: Record<string, number> };
  type Request = {
    run: string; title: string; id: string; kind: string; text: string; tool?: string; args_text?: string; list_text?: string; shown: string;
  };
  type Inbox = { requests: Request[]; more: boolean; stopped: Listing[]; problems: string[] };
  type Decided = { signed_by: string; warning?: string };

  type Meter = { name: string; used: string; max?: string; share: number };
  type Tally = { tool: string; calls: number; failed: number; tokens: number; cost_usd: number };
  type Overview = {
    state: string; cause: string; detail: string; wake?: string; workspace?: string; next: string[]; dry_run?: boolean; paused?: boolean;
    title: string; flow: string; parent?: string; created: string; elsewhere?: string; output_text?: string;
    budget: Meter[]; laps: Lap[]; tools: Tally[]; counts: Record<string, number>;
    work?: string; snapshot?: string; doing?: Activity; steerable: boolean; steers: Steer[];
  };
  type Activity = { lap: number; step: string; since: string };
  type Steer = { run: string; title?: string; text: string; at?: string; seen: boolean };
  type Steered = { signed_by: string; when: string; warning?: string };

  type Names = { heading: string; names: string[]; supports?: boolean; alarming?: boolean };
  type Opinion = { run: string; title: string; lap: number; verdict: "sound" | "refuted" | "none"; words: string };
  type Review = {
    evidence: Names[]; tree?: string; commit?: string; pull_request?: string; red: Check[]; reviews: Opinion[]; words?: string; dry_run?: string;
    effects: { status: string; count: number; first: { tool: string; args: string; words?: string; detail?: string }[] }[];
    unseen_steers: Steer[];
  };
  type Task = {
    number: number; title: string; state: string; cause?: string; why?: string; run?: string; commit?: string; after?: number[];
    doing?: Activity; last?: Lap; latest?: Said; laps: number; seconds: number; tokens: number; cost_usd: number;
  };
  type Tasks = { tasks: Task[]; queue: number[] | null };
  type Said = {
    seq: number; lap: number; attempt: number; role: "agent" | "reviewer"; at: number;
    kind: "words" | "tool_call" | "tool_result" | "output" | "gap"; tool?: string; text: string; input?: string; failed?: boolean;
  };
  type Transcript = { entries: Said[]; next: string; more: boolean };

  type Lap = {
    n: number; agent?: string; response?: string; changed?: string; put_back?: string; snapshot?: string;
    gate?: { green: boolean; red: number; tests: number; failing: number }; decided?: { words: string; tone: string };
    seconds: number; tokens: number; cost_usd: number;
  };
  type Check = { run: string; green: boolean; hidden: boolean; waiting: boolean; why: string; output: string };
  type LapDetail = Lap & {
    prompt: string; child?: string; words: string; errors: string; notes: string; checks: Check[]; failing: string[];
    findings: string[]; evidence: Names[]; reviews: Opinion[]; more_output?: boolean;
  };
  type Hunk = { old: number; new: number; lines: string[] };
  type FileDiff = {
    path: string; kind: "added" | "modified" | "deleted"; side?: "test" | "setup"; note?: string;
    added: number; removed: number; hunks?: Hunk[]; deferred?: boolean;
  };
  type Changes = { files: FileDiff[]; problem?: string; warning?: string };

  type Call = {
    run: string; call: string; tool: string; class?: string; state: string; at: string; seconds: number;
    child?: string; args: string; result: string; error?: string; first: number; last: number;
  };
  type Entry = { kind: string; error?: string; payload_text: string };
  type Denial = {
    run: string; call: string; tool: string; at: string;
    rule?: string; sentence: string; file?: string; line?: number; detail?: string; ask?: boolean;
  };
  type Event = { seq: number; at: string; kind: string; what: string; detail?: string };
}
