import { statSync } from "node:fs";
import { type Command, Option } from "commander";
import {
  type ConformanceResult,
  MATCH_MODES,
  type MatchMode,
  scoreConformance,
  scoreRules,
  summarizeVerdicts,
} from "../../constraints/conformance.ts";
import { RULE_MODES, type RuleMode } from "../../constraints/extract.ts";
import { ConstraintGuardError } from "../../errors.ts";
import type { RuleVerdict } from "../../events.ts";
import type { CompactionFinding } from "../../findings.ts";
import { blankJsonExtensions } from "../../system/json.ts";
import { parseConstraintSet } from "../constraint-set.ts";
import { createNumberParser, getInputName, readInput } from "../input.ts";
import { EXIT_GATE_FAILED, printJson, printLine, printNote, printWarning } from "../output.ts";
import { endProgress, startProgress } from "../progress.ts";

/** The length of the prefix that identifies a JSON constraint set, including any leading comments. */
const MAX_JSON_PREFIX_LENGTH = 4096;

export interface ConformanceFlags {
  match?: MatchMode;
  rules?: RuleMode;
  strict?: boolean;
  explain?: boolean;
}

interface ScoredCompaction extends Omit<ConformanceResult, "score"> {
  index: number;
  turn: number;
  /** Null if no rule has a known verdict at this compaction. */
  score: number | null;
  unknown: number;
  /** The number of rules that the harness sent again. They were not at risk, so `total` excludes them. */
  resent: number;
  verdicts: RuleVerdict[];
}

/** For a transcript, `compactions` is set and the totals count each rule once per compaction. */
export type ConformanceReport = ConformanceResult & { compactions?: ScoredCompaction[] };

export function addConformanceArguments(command: Command): Command {
  return command
    .argument(
      "<original>",
      "the text before compaction, a JSON constraint set, a project directory or a transcript; - for stdin",
    )
    .argument("[compacted]", "the text after compaction; omit it to score each compaction of a transcript")
    .addOption(
      new Option(
        "--match <mode>",
        "auto is exact for a block rule when both documents contain a block, otherwise meaning",
      )
        .choices(MATCH_MODES)
        .default("auto"),
    )
    .addOption(
      new Option("--rules <mode>", "how rules are extracted from the original (default: all)").choices(RULE_MODES),
    )
    .option("--strict", "fail on a malformed line or an id conflict in a block");
}

function createInputError(message: string): ConstraintGuardError {
  return new ConstraintGuardError("invalid_input", message);
}

/** Imports the transcript readers only if the extension of `path` is not that of a text document. */
async function isTranscriptPath(path: string): Promise<boolean> {
  return !/\.(?:mdc?|txt)$/i.test(path) && (await (await import("../../transcripts/transcript.ts")).isTranscript(path));
}

async function readDocument(file: string): Promise<string> {
  const text = await readInput(file);
  if (/^\s*\{/.test(text) && (await import("../../transcripts/transcript.ts")).detectTranscriptHarness(text)) {
    throw createInputError(
      `${getInputName(file)} is a transcript; to score its compactions, run cg conformance on that file alone`,
    );
  }
  return text;
}

export async function loadConformanceReport(
  original: string,
  compacted: string | undefined,
  flags: ConformanceFlags,
): Promise<ConformanceReport> {
  if (compacted === undefined) return scoreTranscript(original, flags);
  if (original === "-" && compacted === "-")
    throw createInputError("only one of the two documents can come from stdin");
  const documentNames = { original: getInputName(original), compacted: getInputName(compacted) };
  const options = {
    ...flags,
    onWarning: (message: string, document: keyof typeof documentNames): void =>
      printWarning(`${documentNames[document]}: ${message}`),
  };
  try {
    if (statSync(original, { throwIfNoEntry: false })?.isDirectory() || (await isTranscriptPath(original))) {
      const { loadRules } = await import("../../transcripts/load-rules.ts");
      startProgress("Reading", [original]);
      return scoreRules(
        await loadRules(original, { ...flags, onWarning: printWarning }).finally(endProgress),
        await readDocument(compacted),
        options,
      );
    }
    const [originalText, compactedText] = [await readDocument(original), await readDocument(compacted)];
    if (!/^\s*\[\s*\{/.test(blankJsonExtensions(originalText.slice(0, MAX_JSON_PREFIX_LENGTH))))
      return scoreConformance(originalText, compactedText, { ...options, rules: flags.rules ?? "all" });
    const constraints = parseConstraintSet(originalText, original).map((rule) => ({ ...rule, exportId: rule.id }));
    return scoreRules(constraints, compactedText, {
      ...options,
      blockRuleIds: new Set(constraints.map(({ id }) => id)),
    });
  } catch (error) {
    if (!(error instanceof ConstraintGuardError)) throw error;
    const message = error.message.replace(
      /^(?:original|compacted)(?=: line)/,
      (documentKey) => documentNames[documentKey as keyof typeof documentNames],
    );
    throw new ConstraintGuardError(error.code, message, { cause: error });
  }
}

async function scoreTranscript(
  file: string,
  { match = "auto", rules, strict }: ConformanceFlags,
): Promise<ConformanceReport> {
  if (!(await isTranscriptPath(file))) {
    await readInput(file);
    throw createInputError(
      `${getInputName(file)} is not a transcript file; pass the compacted text as the second argument`,
    );
  }
  if (match === "exact" || match === "id" || rules !== undefined || strict) {
    throw createInputError(
      "--match exact, --match id, --rules and --strict compare two documents; a transcript is always matched by meaning",
    );
  }
  const { replayTranscript } = await import("../../audit/replay.ts");
  const findings: CompactionFinding[] = [];
  await replayTranscript(file, {
    onWarning: printWarning,
    onFinding: (finding) => {
      if (finding.type === "compaction") findings.push(finding);
    },
  });
  const totals = summarizeVerdicts(findings.flatMap(({ verdicts }) => verdicts));
  const compactions = findings.map(({ index, turn, verdicts }): ScoredCompaction => {
    const result = summarizeVerdicts(verdicts);
    return {
      index,
      turn,
      ...result,
      score: result.total === 0 ? null : result.score,
      unknown: verdicts.filter(({ verdict }) => verdict === "unknown").length,
      resent: verdicts.filter(({ resent }) => resent).length,
      verdicts: verdicts.map(({ rule, verdict, evidence }) => ({ id: rule.id, verdict, evidence })),
    };
  });
  return { ...totals, compactions };
}

/** Returns true if the compactions had rules, and the harness sent all of them again. */
function isEveryRuleResent({ compactions = [] }: ConformanceReport): boolean {
  return (
    compactions.some(({ resent }) => resent > 0) &&
    compactions.every(({ resent, verdicts }) => resent === verdicts.length)
  );
}

function explainEmptyReport(name: string, report: ConformanceReport): string {
  const { compactions } = report;
  if (isEveryRuleResent(report)) return `${name} has no rule at risk: the harness sent every rule again`;
  if (!compactions) return `no constraints found in ${name}, so there is nothing to score`;
  if (compactions.length === 0) return `${name} has nothing to score: it contains no compaction`;
  return compactions.some(({ verdicts }) => verdicts.length > 0)
    ? `${name} has nothing to score: its summaries are encrypted or missing, so every verdict is unknown`
    : `${name} has nothing to score: no rules were active at any of its compactions`;
}

const collapseWhitespace = (text: string): string => text.replace(/\s+/g, " ");

type PrintedReport = Omit<ConformanceReport, "score"> & Pick<ScoredCompaction, "score">;

function formatScoreLines(title: string, result: PrintedReport | ScoredCompaction, explain?: boolean): string[] {
  const { score, survived, total, dropped, verdicts = [] } = result;
  const unknown = "unknown" in result && result.unknown > 0 ? `, ${result.unknown} unknown` : "";
  const resent = "resent" in result && result.resent > 0 ? `, ${result.resent} not at risk` : "";
  const lines = [
    `${title}: ${score?.toFixed(2) ?? "no score"} (${survived}/${total} constraints survived${unknown}${resent})`,
  ];
  const droppedLines = dropped.map(({ id, text, severity }) => `  - ${severity} [${id}]: ${collapseWhitespace(text)}`);
  const verdictLines = verdicts.map(
    ({ id, verdict, evidence }) => `  - ${verdict} [${id}]${evidence && `: ${collapseWhitespace(evidence)}`}`,
  );
  return lines.concat(
    droppedLines.length > 0 ? [`Dropped (${droppedLines.length}):`, ...droppedLines] : [],
    explain && verdictLines.length > 0 ? ["Verdicts:", ...verdictLines] : [],
  );
}

function formatConformanceReport(report: PrintedReport, explain?: boolean): string {
  if (!report.compactions) return formatScoreLines("Conformance", report, explain).join("\n");
  const sections = report.compactions.map((compaction) =>
    formatScoreLines(`Compaction ${compaction.index}, turn ${compaction.turn}`, compaction, explain),
  );
  return [formatScoreLines("Conformance", { ...report, dropped: [] }), ...sections]
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

export function defineCommand(command: Command): void {
  addConformanceArguments(command)
    .option(
      "--threshold <0..1>",
      "exit 2 when the score, or that of any compaction, is below it",
      createNumberParser(1),
    )
    .option("--explain", "print each rule's verdict and its evidence")
    .option("--json", "print JSON")
    .action(
      async (
        original: string,
        compacted: string | undefined,
        flags: ConformanceFlags & { threshold?: number; json?: boolean },
      ) => {
        const report = await loadConformanceReport(original, compacted, flags);
        const { threshold } = flags;
        if (report.total === 0) {
          const cause = explainEmptyReport(getInputName(original), report);
          if (threshold !== undefined && !isEveryRuleResent(report))
            throw createInputError(`${cause}; cg extract shows what a file declares`);
          printNote(cause);
        }
        const printedReport = { ...report, score: report.compactions && report.total === 0 ? null : report.score };
        if (flags.json) printJson(printedReport);
        else printLine(formatConformanceReport(printedReport, flags.explain));
        const isBelowThreshold = ({ score }: { score: number | null }): boolean =>
          score !== null && score < (threshold ?? 0);
        if ((report.compactions ?? [report]).some(isBelowThreshold)) process.exitCode = EXIT_GATE_FAILED;
      },
    );
}
