// Usage: `npm run bench -- DIRECTORY`. For each subdirectory, counts the rules of original.md that compacted.md
// retains, with and without a pin.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { scoreConformance } from "../src/constraints/conformance.ts";
import { findRules } from "../src/constraints/extract.ts";
import { buildPin } from "../src/constraints/pin.ts";
import { findVerbatimRules } from "../src/constraints/survival/evaluate.ts";
import { Session } from "../src/engine/session.ts";
import type { Rule } from "../src/events.ts";
import { createOfflineWorkspace } from "../src/project/offline-workspace.ts";
import { createReadError, readTextFile } from "../src/system/files.ts";
import { estimateTokens } from "../src/tokens.ts";

/** The approximate context size, in tokens, at which a harness compacts. */
const CONTEXT_TOKENS = 150_000;
const formatPercent = (part: number, whole: number, digits = 0): string => `${((100 * part) / whole).toFixed(digits)}%`;

function scorePair(directory: string) {
  const [original, compacted] = ["original.md", "compacted.md"].map((name) => readTextFile(join(directory, name)));
  const { total, survived, verdicts = [] } = scoreConformance(original, compacted, { explain: true });
  if (total === 0) throw new Error(`${join(directory, "original.md")} declares no rules`);
  const rules = findRules(original, { kind: "document" }).map(
    (rule): Rule => ({ ...rule, origin: "user", status: "active" }),
  );
  const pin = buildPin(
    rules.filter((_, index) => verdicts[index].verdict !== "kept"),
    { maxTokens: 2000 },
  );
  const restored = new Set(findVerbatimRules(rules, `${compacted}\n\n${pin.text}`));
  const pinned = rules.filter(
    (rule, index) => restored.has(rule) || ["kept", "reworded"].includes(verdicts[index].verdict),
  ).length;
  return { total, survived, pinned, pinTokens: pin.tokens, originalTokens: estimateTokens(original) };
}

function printRetention(directory: string): void {
  if (!existsSync(directory)) throw createReadError(directory, new Error("no such directory"));
  const names = readdirSync(directory, { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() ? entry.name : []))
    .sort();
  if (names.length === 0) throw new Error(`${directory} has no subdirectories with an original.md and a compacted.md`);
  const pairs = names.map((name) => ({ name, ...scorePair(join(directory, name)) }));
  const sumColumn = (key: keyof ReturnType<typeof scorePair>): number =>
    pairs.reduce((all, pair) => all + pair[key], 0);
  const all = {
    name: "TOTAL",
    total: sumColumn("total"),
    survived: sumColumn("survived"),
    pinned: sumColumn("pinned"),
    pinTokens: sumColumn("pinTokens"),
  };
  console.table(
    [...pairs, all].map(({ name, total, survived, pinned, pinTokens }) => ({
      session: name,
      rules: total,
      survived,
      dropped: total - survived,
      retention: formatPercent(survived, total),
      "with pinning": formatPercent(pinned, total),
      "pin tokens": pinTokens,
    })),
  );
  const mean = all.pinTokens / pairs.length;
  console.log(
    `A pin costs ${Math.round(mean)} tokens on average (characters over 4): ${formatPercent(mean, CONTEXT_TOKENS, 2)} of a context of ` +
      `${CONTEXT_TOKENS} tokens, and ${formatPercent(all.pinTokens, sumColumn("originalTokens"))} of these originals.`,
  );
  if (all.survived === all.total) throw new Error("no rule was dropped, so these pairs show nothing about pinning");
}

/**
 * Simulates 11 compactions. Each summary quotes the latest message, paraphrases one older rule and omits the others.
 */
function printElevenCompactions(): void {
  const prompts = [
    "Always ask before creating files.",
    "Never push to main.",
    "Don't touch the legacy/ folder.",
    "Use pnpm, not npm.",
    "Never log access tokens.",
    "Don't add new dependencies.",
  ];
  const session = new Session({ workspace: createOfflineWorkspace("/project") });
  console.table(
    Array.from({ length: 11 }, (_, round) => {
      const prompt = prompts[round] ?? "Go on with the next module.";
      const paraphrase = round > 1 ? " The main branch must not be pushed to." : "";
      const summary = `The user is porting a service, and module ${round + 1} is done.${paraphrase} The user said: "${prompt}"`;
      session.handleEvent({ type: "prompt", time: round, text: prompt });
      session.handleEvent({ type: "compaction", time: round, trigger: "auto", summary });
      let request = summary;
      // A second `getPendingPin` call must not return the same pin again.
      for (const _ of [1, 2]) {
        const text = session.getPendingPin()?.text;
        if (text) session.handleEvent({ type: "context", time: round, text });
        request += text ?? "";
      }
      session.handleEvent({ type: "turn_end", time: round });
      const declared = prompts.slice(0, round + 1).map((text) => text.replace(/\.$/, ""));
      const countSingleOccurrences = (context: string): number =>
        declared.filter((text) => context.split(text).length === 2).length;
      if (countSingleOccurrences(request) !== declared.length) process.exitCode = 1;
      return {
        compaction: round + 1,
        "active rules": declared.length,
        "word for word without pins": countSingleOccurrences(summary),
        "exactly once with pins": countSingleOccurrences(request),
        "pin tokens": estimateTokens(request.slice(summary.length)),
      };
    }),
  );
}

try {
  // npm sets the working directory to the package root, so resolve the argument against INIT_CWD.
  const pairsDirectory = process.argv[2] && resolve(process.env.INIT_CWD ?? "", process.argv[2]);
  printRetention(pairsDirectory || join(import.meta.dirname, "samples/retention"));
  printElevenCompactions();
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}
