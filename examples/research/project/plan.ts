// Answers a question from notes/. The model chooses each search from what the last ones
// found, and code checks that every quotation in its answer is real.
import { files, infer, log, map, z } from "lapwing";
export const uses = ["files.read"];

const MAX_SEARCHES = 6;

const Answer = z.object({ answer: z.string(), quotes: z.array(z.object({ file: z.string(), text: z.string().min(10) })).min(1) });
const Step = z.union([z.object({ search: z.string().describe("one word") }), Answer]);
type Answer = z.infer<typeof Answer>;

async function search(word: string): Promise<string[]> {
  const notes = await map(await files.list("notes"), async (file) => `<note file="${file}">\n${await files.read(file)}</note>`);
  return notes.filter((note) => note.toLowerCase().includes(word.toLowerCase()));
}

export default async function (input: { question: string }): Promise<Answer> {
  const found = new Set<string>();
  const searched: string[] = [];
  for (;;) {
    const step = await infer(
      `${input.question}\n\nSearch for more, or answer with quotations. Searched so far: ${searched.join(", ")}\n\n${[...found].join("\n")}`,
      Step,
    );
    if ("answer" in step) return step;
    if (searched.length === MAX_SEARCHES) throw new Error(`no answer after searching for ${searched.join(", ")}`);
    const notes = await search(step.search);
    log(`searched for "${step.search}", and found ${notes.length}`);
    searched.push(step.search);
    for (const note of notes) found.add(note);
  }
}

export async function verify({ quotes }: Answer): Promise<boolean> {
  const real = await map(quotes, async ({ file, text }) => (await files.read(file)).includes(text));
  return real.every(Boolean);
}
