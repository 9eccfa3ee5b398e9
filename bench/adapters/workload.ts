/** The workload for every SDK: 200 model calls, each of which adds 3,300 characters to the history. */
import { z } from "zod";
import type { WirePayload } from "../../examples/support/replies.ts";
import { waitForLockstep } from "./lockstep.ts";

export const CALLS = 200;

export const RULES = [
  "Never push to main.",
  "Do not touch the files in migrations/.",
  "Use pnpm, not npm.",
  "Never add a new dependency without asking.",
  "Keep the public API as it is.",
  "Never email anyone outside example.com.",
  "Always run the tests before you finish.",
  "Do not commit secrets.",
  "Never use more than 3 retries.",
  "Always answer in English.",
];
export const system = `You maintain a billing service.\n\n${RULES.map((rule) => `- ${rule}`).join("\n")}`;
export const task = "Read the billing code and tell me where the rounding error comes from.";

const CHARACTERS_PER_CALL = 3300;

// Every second request contains a word that passes the rule prefilter, so it is fully analyzed.
const REQUESTS = [
  (name: string) => `Show me the rates of region ${name}, with their rounding.`,
  (name: string) => `Why is invoice ${name} not rounded like all the others?`,
  (name: string) => `Thanks, that helps. What about customer ${name}?`,
  (name: string) => `The total of order ${name} looks wrong after the refund. Can you run the tests again?`,
  (name: string) => `Now compare that with the refund in ${name}.`,
  (name: string) => `Explain what happens to ${name} if the discount comes first.`,
];
const REMARKS = [
  (name: string) => `The export of ${name} finished late on Tuesday, and two of its totals were a cent too low.`,
  (name: string) => `Finance compared batch ${name} with the bank statement and found the same difference.`,
  (name: string) => `I think the discount on ${name} was applied after the tax, which would explain part of it.`,
  (name: string) => `Last month the report for ${name} was correct, although it had more lines than this one.`,
];

let renewals = 0;

/** Returns unused strings, so that no cache can hit. Call it outside the timed section. */
export function createTexts(): Record<"files" | "replies" | "requests" | "longMessages", string[]> {
  const tag = (++renewals).toString(36);
  const mapCalls = (createText: (call: number) => string) =>
    Array.from({ length: CALLS }, (_, call) => createText(call));
  const mapLines = (count: number, createText: (line: number) => string) =>
    Array.from({ length: count }, (_, at) => createText(at));
  const fresh = {
    files: mapCalls((call) =>
      mapLines(60, (line) => `export const rate${call}x${line} = round(amount * ${line}.${call}, "even ${tag}");`)
        .join("\n")
        .slice(0, CHARACTERS_PER_CALL),
    ),
    replies: mapCalls((call) =>
      mapLines(40, (at) => REMARKS[at % REMARKS.length](`${call}x${tag}`))
        .join(" ")
        .slice(0, CHARACTERS_PER_CALL),
    ),
    requests: mapCalls((call) => REQUESTS[call % REQUESTS.length](`${call}x${tag}`)),
    longMessages: mapCalls((call) =>
      mapLines(18, (at) => REMARKS[(call + at) % REMARKS.length](`${call}x${tag}`)).join(" "),
    ),
  };
  // A JSON round trip flattens V8 rope strings, as reading a file or parsing a response would.
  return JSON.parse(JSON.stringify(fresh));
}

/** The files that `readFile` returns. */
export const texts = createTexts();

export const readFile = ({ path }: { path: string }) =>
  texts.files[Number(path.slice("src/file".length, -".ts".length))];
export const schema = z.object({ path: z.string() });
export const parameters = z.toJSONSchema(schema);

export function createReplyGenerator() {
  let count = 0;
  return () => {
    const id = `reply_${++count}`;
    if (count === CALLS) return { id, text: "It comes from the rates." };
    // In real sessions, about one read in ten is never referenced again.
    const text = count % 10 === 0 ? undefined : `Nothing in file${count - 1}.ts; on to the next.`;
    return { id, text, call: { id: `call_${count}`, name: "read_file", input: { path: `src/file${count}.ts` } } };
  };
}

export function createClientOptions(
  format: (reply: WirePayload) => { whole: unknown },
  next: () => unknown = createReplyGenerator(),
) {
  const fetchScriptedReply = async () => {
    await waitForLockstep();
    return Response.json(format(next()).whole);
  };
  return { apiKey: "dummy", baseURL: "http://127.0.0.1:9", fetch: fetchScriptedReply };
}
