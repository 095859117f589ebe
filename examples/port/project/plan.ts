// Ports js/*.js to Python, all at once. Two reviewers try to refute each port, and the tests have the last word.
import { audit, files, infer, log, loop, map } from "lapwing";
export const uses = ["files", "loop"];

interface Ported {
  file: string;
  rounds: number;
}

async function port(path: string): Promise<Ported> {
  const source = await files.read(path);
  const task = `Port this to Python. Reply with the code alone.\n\n${source}`;
  const { value, agreed, objections, rounds } = await audit(await infer(task), {
    criteria: `It behaves exactly as this JavaScript does:\n\n${source}`,
    reviewers: 2,
    revise(draft: string, objections: string[]): Promise<string> {
      log(`${path} was sent back: ${objections[0]}`);
      return infer(`${task}\nYour draft:\n\n${draft}\nThe reviewers object: ${objections.join(" ")}`);
    },
  });
  if (!agreed) throw new Error(`${path} is still disputed: ${objections.join(" ")}`);
  const file = path.replace(/^js\/(.*)\.js$/, "$1.py");
  await files.write(file, value);
  return { file, rounds };
}

export default async function (): Promise<{ ported: Ported[]; laps: number }> {
  const ported = await map(await files.list("js/*.js"), port);
  const { laps } = await loop({
    prompt: "The Python files are ports of those in js/. Fix them until the tests pass.",
    until: "python3 -B -m unittest",
    agent: "builtin",
    allow_green: true,
    budget: { laps: 3 },
  });
  return { ported, laps };
}
