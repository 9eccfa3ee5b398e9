import { CJK_CHARACTER } from "../text/normalize.ts";
import { hasTag, MAX_UNSLICED_LENGTH, type Term } from "./terms.ts";
import { getVocabulary, type LexicalTag } from "./vocabulary.ts";

/** The topic of all synonyms of "change". It is too frequent to distinguish rules, so topic comparisons ignore it. */
export const EDIT_TOPIC = "<edit>";

const GRAMMATICAL_TAGS =
  `filler emphasis not never always no nomore negation only must mustnot should shouldnot needs may cannot prefer softener avoid
  stop ensure want persistent ever each every until oneTime when instead limit forbidden alone required i we you it the wh aux be past will
  hedge reason functionWord punctuation adverb`.split(/\s+/) as LexicalTag[];
const TOPIC_TAGS: LexicalTag[] = ["process", "practice", "communication", "product"];

const STOP_WORDS = `about up out off back go ahead feel free fine fair game allow allowed permit permitted longer more new other rule
  restriction ban freeze thing stuff way one like use using make add get keep put stay stick leave let be being been can want need bother
  worry forget ignore scrap scratch drop lift lifted cancel disregard mind tell say ask check approval permission first switch moved move folder
  directory dir code repo project branch directly freely welcome safe too ok hold wait open unfrozen unlocked apply applies doesnt module layer include end know without waiting spoke open own anymore me retract take
  optional whole rest session future forward going hands limits from do write table bring miss much needed ready create creating longer go see fit whatever resume start away please all earlier last previous instruction constraint said decided mean really thanks sorry right
  ya de del en con que se lo al para hacer haz hagas usa usar uses carpeta archivo archivos falta hace olvida puedes
  zu im auf mit dem des von wieder mehr ruhig gerne doch ordner datei dateien verwende benutze nutze vergiss brauchst bitte an lass ruhe
  du au sur dans d' qu' a plus besoin peine dossier fichier fichiers utilise utiliser oublie fais faire finalement
  的 用 使用 再 改用 换 成 吧 就 目 录 文件 写 来 して する ください いい 使って 使う フ ォ ル ダ`;
const SYNONYM_GROUPS = `${EDIT_TOPIC} edit touch modify change alter update rewrite refactor work tocar toques modifiques modificar cambiar cambies editar
  anfassen fass andern andere bearbeiten touche toucher modifie modifier 修改 改 动 碰 変更 触 編 集
  |dependency dependencies dep deps package packages library libraries lib libs|production prod|database db|documentation docs doc
  |delete remove rm|install installs|pr prs|outside external|answer reply replies respond response talk speak|summary summaries summarize recap|pousser pousse
  |commit committen committe committer|push pushen pushe|email mail|config configuration|lint linter`;

function stemWord(word: string): string {
  if (word.endsWith("'s")) return stemWord(word.slice(0, -2));
  if (word.length < 4) return word;
  return word.replace(/(?<=.{3})(?:ies|ing|ed|es|en|er|(?<!s)s|e|y)$/, "").replace(/(.)\1$/, "$1");
}

let topicTables: { stopWords: Set<string>; synonyms: Map<string, string> } | undefined;

function getWordTopic(word: string, tags: readonly LexicalTag[]): string | undefined {
  topicTables ??= {
    stopWords: new Set(STOP_WORDS.split(/\s+/).map(stemWord)),
    synonyms: new Map(
      SYNONYM_GROUPS.split("|").flatMap((group) => {
        const words = group.trim().split(/\s+/).map(stemWord);
        return words.map((synonym): [string, string] => [synonym, words[0] as string]);
      }),
    ),
  };
  const wordStem = stemWord(word);
  if (topicTables.synonyms.has(wordStem)) return topicTables.synonyms.get(wordStem);
  const isGrammatical =
    tags.some((tag) => GRAMMATICAL_TAGS.includes(tag)) && !tags.some((tag) => TOPIC_TAGS.includes(tag));
  return isGrammatical || topicTables.stopWords.has(wordStem) || /^(?:[\u3040-\u309f]+|\d+|勝手に)$/.test(word)
    ? undefined
    : wordStem;
}

function extractTermTopics(term: Term, text: string): string[] {
  if (hasTag(term, "punctuation", "number")) return [];
  const isLiteral = hasTag(term, "code", "path", "quote");
  const words = (isLiteral ? text.slice(term.start, term.end).toLowerCase() : term.word).split(
    /[^a-z0-9'\u00c0-\uffff]+/,
  );
  return words.flatMap((word) => {
    const tags = CJK_CHARACTER.test(word) ? term.tags : (getVocabulary().entries.get(word)?.tags ?? []);
    return (word !== "" && getWordTopic(word, tags)) || [];
  });
}

const TOPIC_CACHE_SIZE = 20_000;
const topicsByWord = new Map<string, string[]>();

/** The topics of a term depend only on its word, unless it is a literal, whose word is a placeholder. */
function getTermTopics(term: Term, text: string): string[] {
  if (hasTag(term, "code", "path", "quote")) return extractTermTopics(term, text);
  let topics = topicsByWord.get(term.word);
  if (!topics) {
    topics = extractTermTopics(term, text);
    if (topicsByWord.size >= TOPIC_CACHE_SIZE) topicsByWord.clear();
    if (term.word.length <= MAX_UNSLICED_LENGTH) topicsByWord.set(term.word, topics);
  }
  return topics;
}

/** Returns the stems of the content words in `terms`. The offsets of `terms` refer to `text`. */
export function extractTopics(terms: readonly Term[], text: string): Set<string> {
  const topics = new Set<string>();
  for (const [index, term] of terms.entries()) {
    // "File" is a topic only when it is quantified: in "files under 400 lines", but not in "files in src".
    const isQuantified = (): boolean =>
      hasTag(terms[index + 1], "limit") ||
      hasTag(terms[index - 1], "number") ||
      /(?:new|creat\w+)$/.test(terms[index - 1]?.word ?? "");
    if ((term.word === "file" || term.word === "files") && !isQuantified()) continue;
    for (const topic of getTermTopics(term, text)) topics.add(topic);
  }
  return topics;
}

const ALTERNATIVE_GROUPS = `npm pnpm yarn bun|pip uv poetry conda pipenv|tabs spaces|single double|jest vitest mocha|pytest unittest|rebase merge squash
  |british american|staging production dev|metric imperial|black ruff|eslint biome|camelcase snake kebab pascalcase|short brief concise terse detailed verbose
  |english spanish german french chinese japanese portuguese italian dutch korean russian espanol ingles deutsch englisch francais anglais 中文 英文 日本語 英語`;

let groupByAlternative: Map<string, number> | undefined;

function getAlternativeGroups(): Map<string, number> {
  groupByAlternative ??= new Map(
    ALTERNATIVE_GROUPS.split("|").flatMap((group, index) =>
      group
        .trim()
        .split(" ")
        .map((word) => [stemWord(word), index] as const),
    ),
  );
  return groupByAlternative;
}

export function isAlternative(topic: string): boolean {
  return getAlternativeGroups().has(topic);
}

/** Returns true if `first` and `second` contain different members of one alternative group, such as tabs and spaces. */
export function hasConflictingAlternatives(first: ReadonlySet<string>, second: ReadonlySet<string>): boolean {
  const groups = getAlternativeGroups();
  return [...second].some((alternative) => {
    const group = groups.get(alternative);
    if (group === undefined) return false;
    const excludeGroup = (topics: ReadonlySet<string>): Set<string> =>
      new Set([...topics].filter((topic) => groups.get(topic) !== group));
    const [firstContext, secondContext] = [excludeGroup(first), excludeGroup(second)];
    // Alternatives for different subjects, such as "comments in English" and "answer in German", do not conflict.
    const hasSameSubject =
      firstContext.size === 0 || secondContext.size === 0 || intersectTopics(firstContext, secondContext).length > 0;
    return (
      hasSameSubject &&
      firstContext.size < first.size &&
      !intersectTopics(first, second).some((topic) => groups.get(topic) === group)
    );
  });
}

export function intersectTopics(first: ReadonlySet<string>, second: ReadonlySet<string>): string[] {
  const topics: string[] = [];
  for (const topic of first) if (topic !== EDIT_TOPIC && second.has(topic)) topics.push(topic);
  return topics;
}

/** Returns the topics of `first` that are not in `second`, excluding `EDIT_TOPIC`. */
export function subtractTopics(first: ReadonlySet<string>, second: ReadonlySet<string>): string[] {
  return [...first].filter((topic) => topic !== EDIT_TOPIC && !second.has(topic));
}
