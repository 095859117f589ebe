// What the routes for deciding return, beyond routes.d.ts.
declare namespace Api {
  type Subject = { summary?: string };
  type OpenRequest = Request & { args?: unknown; subject?: Subject };
  type WaitingRun = Listing & { requests: number };
  type FullInbox = Inbox & { waiting: WaitingRun[] };

  type EffectRow = { tool: string; args: [name: string, value: string][]; note?: string; amounts?: Record<string, string> };
  type EffectTable = { effects: EffectRow[]; guessed: EffectRow[]; later?: string; denied: EffectRow[]; unknown: string[] };
  type SubjectChange = { in_question: FileDiff[]; rest: FileDiff[] };
  type AskingLap = { n: number; words: string; checks: { run: string; green: boolean; why?: string; output?: string }[] };
  type RequestDetails = {
    task?: string; change?: SubjectChange; no_change?: string; list?: EffectTable; calls?: EffectRow[]; lap?: AskingLap; result_like?: string;
  };
}
