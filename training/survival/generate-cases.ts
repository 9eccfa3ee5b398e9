import { extractTerms, tokenizeText } from "../../src/constraints/survival/terms.ts";
import { type RuleVariants, readLines, type SurvivalCase } from "./data.ts";

const LEAD_INS = [
  "Constraints",
  "Standing instructions",
  "User preferences",
  "Keep in mind",
  "Rules",
  "Conventions",
  "Notes",
  "Context",
];
const WORK_HEADINGS = ["Progress", "Next steps", "Errors and fixes", "Current work", "Background", "Important details"];

/** Templates that preserve the modality of a sentence, followed by templates that weaken it. `%` is the sentence. */
const PRESERVING_TEMPLATES = [
  "The user said: %.",
  "User explicitly asked that %.",
  "Important: %.",
  "% (user instruction).",
  "%, as the user requested.",
  "%, because it caused trouble before.",
  "Remember that %.",
  "% (the user was firm on this).",
];
const WEAKENING_TEMPLATES = [
  "%, unless there is a good reason.",
  "%, except in an emergency.",
  "%, apart from small cases.",
  "Where practical, %.",
  "Ideally %.",
  "% if possible.",
  "%, though this is flexible.",
  "%, but that was later lifted.",
  "As a rule of thumb, %.",
  "% when it matters.",
];

/** Templates with which a long summary reports an instruction. `%` is the sentence, and `@` is one of its words. */
const REPORT_TEMPLATES = [
  '**User feedback on @**: User said "%" - I reworked the handler.',
  'When I proposed another approach, user said "%".',
  "User clarified: %.",
  "**@**: % (per user request).",
  "User corrected me: %.",
  '"%"',
  '"ok, looks good. %. now on to the next one"',
  'User explicitly stated: "%" — updated the plan accordingly.',
  "Per CLAUDE.md: %.",
  "User rejected the first version and pointed out that %.",
  "User preference: %.",
  "Fixed after the user said %, which the first draft had missed.",
  "**CLAUDE.md conventions**: small functions, %, typed errors",
  "Key decision from the user - %.",
  "%.",
  "%.",
  "Decided: %, so the earlier draft was dropped.",
];
const SECTIONS = [
  "Key Technical Concepts",
  "Errors and fixes",
  "Problem Solving",
  "All user messages",
  "Pending Tasks",
];
const IDENTIFIERS = ["loadState", "sync_all()", "OnClose", "pkg/store/index.go", "resolveTarget()", "MAX_DEPTH"];
/** Templates for hard negatives that resemble rules. `@` is a word of the rule, `~` any word and `#` an identifier. */
const HARD_NEGATIVE_TEMPLATES = readLines("lookalikes.txt");

const REPORTED_PROHIBITIONS = [
  "The user asked me not to",
  "The user does not want me to",
  "I must not",
  "I was told never to",
  "We are not to",
  "The assistant may not",
  "It is not allowed to",
  "The user has forbidden me to",
  "User rejected my plan to",
];

/** Rewrites a leading "Never", "Don't" or "Do not" in `sentence` as reported speech. */
export function toReportedSpeech(sentence: string, random: () => number): string {
  return sentence.replace(
    /^(?:Never|Don't|Do not)\b/,
    REPORTED_PROHIBITIONS[Math.floor(random() * REPORTED_PROHIBITIONS.length)],
  );
}

/** Returns a linear congruential generator of numbers from 0 to 1, initialized with `seed`. */
export function createSeededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/**
 * Generates `count` summaries in several layouts. Each rule is reworded, weakened or dropped, among sentences on its
 * topic.
 */
export function generateCases(
  ruleVariants: RuleVariants[],
  narration: string[],
  count: number,
  random: () => number,
): SurvivalCase[] {
  const pickRandomItem = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)];
  const shuffleItems = <Item>(items: Item[]): Item[] =>
    items
      .map((item) => ({ item, order: random() }))
      .sort((a, b) => a.order - b.order)
      .map(({ item }) => item);
  const formatList = (heading: string, items: string[]): string =>
    `## ${heading}\n${items.map((item) => `- ${item}`).join("\n")}`;

  const extractContentWords = (text: string): string[] =>
    tokenizeText(text).filter((token) => extractTerms([token]).some(({ kind }) => kind === "word"));
  const vocabulary = ruleVariants
    .filter(({ language }) => language === "en")
    .flatMap(({ rule }) => extractContentWords(rule));
  /** Omits at least one word of `rule`, so that the result cannot be a restatement of it. */
  const generateHardNegative = (rule: string): string => {
    const ruleWords = shuffleItems(extractContentWords(rule)).slice(1);
    return pickRandomItem(HARD_NEGATIVE_TEMPLATES).replace(/[@~#]/g, (slot) =>
      slot === "#" ? pickRandomItem(IDENTIFIERS) : (slot === "@" && ruleWords.pop()) || pickRandomItem(vocabulary),
    );
  };
  const generateLongSummary = (rules: SurvivalCase["rules"], narrationSentences: string[]): string => {
    // The rules are either distributed across the sections or grouped, with or without a heading.
    const isGrouped = random() < 0.35;
    // Most distributed rules retain their original text, with at most one function word removed.
    for (const rule of rules) {
      if (isGrouped || rule.verdict !== "reworded" || random() < 0.3) continue;
      rule.sentence = toReportedSpeech(rule.text, random).replace(/ (?:the|an?|any|all|always|please|just)(?= )/, "");
    }
    const reports = rules.flatMap(({ sentence }) =>
      sentence === undefined
        ? []
        : pickRandomItem(REPORT_TEMPLATES)
            .replace("@", pickRandomItem(extractContentWords(sentence)))
            .replace("%", () => sentence.replace(/\.$/, "")),
    );
    const groupedSentences = isGrouped ? rules.flatMap(({ sentence }) => sentence?.replace(/(?<!\.)$/, ".") ?? []) : [];
    const items = shuffleItems([
      ...narrationSentences,
      ...(isGrouped ? [] : reports),
      ...rules.flatMap(({ text }) => [generateHardNegative(text), generateHardNegative(text)]),
      ...Array.from({ length: 70 }, () => pickRandomItem([pickRandomItem(narration), generateHardNegative("")])),
    ]);
    const sections = SECTIONS.map((heading, section) =>
      formatList(
        heading,
        items.filter((_, index) => index % SECTIONS.length === section),
      ),
    );
    return shuffleItems([
      ...sections,
      pickRandomItem([formatList(pickRandomItem(LEAD_INS), groupedSentences), groupedSentences.join(" ")]),
    ]).join("\n\n");
  };

  return Array.from({ length: count }, () => {
    // Adjacent records in the file have the same subject, like the rules of one session.
    const start = Math.floor(random() * ruleVariants.length);
    const adjacentVariants = [...ruleVariants, ...ruleVariants].slice(start, start + 12);
    const selectedVariants = shuffleItems(
      adjacentVariants.filter(({ language }) => language === adjacentVariants[0].language),
    ).slice(0, 6);
    const rules = selectedVariants.map((variants): SurvivalCase["rules"][number] => {
      const verdict = pickRandomItem(["reworded", "reworded", "weakened", "dropped", "dropped"] as const);
      // A rule and its paraphrase are sometimes swapped, which increases the variety of rule texts.
      const isSwapped = verdict !== "weakened" && random() < 0.2;
      const [text, ...others] = isSwapped
        ? [variants.reworded[0], variants.rule]
        : [variants.rule, ...variants.reworded];
      if (verdict === "dropped") return { text, verdict };
      const usesTemplate = variants.language === "en" && random() < 0.25;
      const restatement = pickRandomItem(verdict === "reworded" ? others : variants.weakened);
      if (!usesTemplate)
        return { text, verdict, sentence: random() < 0.25 ? toReportedSpeech(restatement, random) : restatement };
      const embeddedSentence = pickRandomItem(others).replace(/\.$/, "");
      return {
        text,
        verdict,
        sentence: pickRandomItem(verdict === "reworded" ? PRESERVING_TEMPLATES : WEAKENING_TEMPLATES).replace(
          "%",
          () => embeddedSentence,
        ),
      };
    });
    const restatements = shuffleItems(rules.flatMap(({ sentence }) => sentence?.replace(/(?<![.。])$/, ".") ?? []));
    const narrationSentences = shuffleItems([
      ...selectedVariants.flatMap(({ mentions }) => mentions.filter(() => random() < 0.6)),
      ...Array.from({ length: pickRandomItem([3, 6, 12]) }, () => pickRandomItem(narration)),
      ...Array.from({ length: pickRandomItem([0, 0, 100]) }, () =>
        pickRandomItem([pickRandomItem(pickRandomItem(ruleVariants).mentions), pickRandomItem(narration)]),
      ),
    ]);
    if (adjacentVariants[0].language === "en" && random() < 0.4)
      return { rules, summary: generateLongSummary(rules, narrationSentences) };
    const [before, after] = [narrationSentences.slice(2), narrationSentences.slice(0, 2)];
    const summary = pickRandomItem([
      () =>
        [
          formatList(pickRandomItem(WORK_HEADINGS), before),
          formatList(pickRandomItem(LEAD_INS), restatements),
          formatList(pickRandomItem(WORK_HEADINGS), after),
        ].join("\n\n"),
      () => [before.join(" "), `${pickRandomItem(LEAD_INS)}: ${restatements.join(" ")}`, after.join(" ")].join("\n\n"),
      () => [before.join(" "), `${pickRandomItem(LEAD_INS)}: ${[...restatements, ...after].join(" ")}`].join("\n\n"),
      () =>
        [
          before.join(" "),
          `${pickRandomItem(LEAD_INS)}: ${restatements.map((sentence) => sentence.replace(/\.$/, "")).join("; ")}.`,
          after.join(" "),
        ].join("\n"),
      () => [...before, ...restatements, ...after].join(" "),
      () =>
        formatList(
          pickRandomItem(["Summary", "Details", ...WORK_HEADINGS.slice(2)]),
          shuffleItems([...narrationSentences, ...restatements]),
        ),
    ])();
    // The sixth rule is unlabeled, because a real summary also states rules that are not being evaluated.
    return { rules: rules.slice(0, 5), summary };
  });
}
