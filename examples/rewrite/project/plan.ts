// Puts every sentence of wordy.txt in plain English. Code keeps count, so none is skipped.
import { audit, files, infer, map, type Audited } from "lapwing";
export const uses = ["files"];

async function rewrite(sentence: string): Promise<Audited<string>> {
  const task = `Rewrite this in plain English: ${sentence}`;
  return audit(await infer(task), {
    criteria: `It keeps every fact of the original: ${sentence}`,
    revise: (draft, objections) => infer(`${task}\n\nYour draft: ${draft}\nIt was sent back: ${objections.join(" ")}`),
    reviewers: 1,
  });
}

interface Report {
  sentences: number;
  sentBack: number;
  disputed: string[];
}

export default async function (): Promise<Report> {
  const sentences = (await files.read("wordy.txt")).trim().split("\n");
  const results = await map(sentences, rewrite, { concurrency: 32 });
  await files.write("plain.txt", results.map((result) => result.value + "\n").join(""));
  return {
    sentences: results.length,
    sentBack: results.filter((result) => result.rounds > 1).length,
    disputed: results.filter((result) => !result.agreed).map((result) => result.value),
  };
}

export const verify = (report: Report): boolean => report.disputed.length === 0;
