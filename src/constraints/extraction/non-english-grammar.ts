// The chat grammar for Spanish, German, French, Chinese and Japanese. It reads lexical tags and little word order.
import { CJK_CHARACTER } from "../text/normalize.ts";
import type { Candidate } from "./candidates.ts";
import type { ClauseReason } from "./clause-reasons.ts";
import { skipFillers } from "./clauses.ts";
import { joinWords } from "./directives.ts";
import { STANDING_CHOICE, WORK_OBJECT } from "./lexicon/conduct.ts";
import { containsTag, hasTag, type Term } from "./terms.ts";

/** A negated verb that is the agent's conduct with any object: to touch, modify, use, install, push or cancel. */
const CONDUCT_BAN = new RegExp(
  [
    "\\b(?:ne|n') (?:pas )?(?:touch|modifi|utilis|install|pouss|commit|supprim|invent|annul)|\\btouche pas\\b",
    "\\b(?:fass|anfassen|finger weg|in ruhe|tabu|pushe|committe|installier|verwende|benutze|nutze|storniere)",
    "(?:不要|别|別|勿|不许|不准|禁止)再?(?:动|動|碰|修改|使用|用|安装|删除|取消)",
    "(?:触|さわ|いじ)らない|使わない|(?:変更|編集|削除|インストール|キャンセル)(?:は)?しない",
  ].join("|"),
);
/** A negative imperative of those verbs, which needs no other sign of a ban. */
const EXPLICIT_BAN = new RegExp(
  [
    "\\bno (?:me )?(?:toques|(?:modifiqu|edit|us|utilic|instal|push|commite|despliegu|borr|elimin|invent|revel|cancel)es|subas|compartas|tocar|modificar|usar) \\S",
    "\\bno (?:cambies .*(?:esquema|base de datos)|envies (?:correos|nada))",
    "^(?:ne|n') (?:annule|contacte|partage)z? pas \\S",
    "^(?:bitte )?(?:storniere|kontaktiere|kundige) .*\\bnicht\\b",
  ].join("|"),
);
/** A verb form that addresses the agent after "nunca" or "jamais", or a French negative imperative. */
const NEGATIVE_IMPERATIVE =
  /^(?:nunca|jamas) (?:me |le |les |lo )?\w+(?:es|as|ar|er|ir)\b|^(?:ne|n') (?:\S+ ){0,2}jamais\b/;
/** A language or a style of the replies. Without one, a verb such as "responde" requests a single reply. */
const REPLY_SETTING =
  /\b(?:espanol|ingles|deutsch|englisch|francais|anglais|respuestas|reponses)\b|\b(?:die|deine|kurze) antworten\b|中文|英文|日本語|英語|敬語/;
const WHOLE_WORK =
  /\b(?:nada|rien|nichts|el codigo|le code|au code|den code)$|(?:改|动)(?:任何)?代码$|コード[をは](?:変更|編集|触)/;

/**
 * Returns true if `candidate`, whose terms join to `words`, has CJK text, or more words from the other European lexicons
 * than from the English one.
 */
export function isNonEnglish({ terms }: Candidate, words: string): boolean {
  if (EXPLICIT_BAN.test(words)) return true;
  if (!containsTag(terms, "nonEnglish")) return false;
  let balance = 0;
  for (const term of terms) {
    if (hasTag(term, "nonEnglish")) {
      if (CJK_CHARACTER.test(term.word)) return true;
      balance += hasTag(term, "never", "always", "not", "persistent", "approval") ? 3 : 1;
    } else if (
      hasTag(term, "the", "functionWord", "not", "never", "always", "you") &&
      !/^(?:a|an|in|on|as)$/.test(term.word)
    )
      balance--;
  }
  return balance > 0;
}

/** Returns why `candidate`, for which `isNonEnglish` is true, is or is not a rule. */
export function classifyNonEnglishClause({ terms, structure }: Candidate): ClauseReason {
  const words = joinWords(terms);
  const mainClause = terms.slice(structure.adverbial ? structure.mainClauseIndex : skipFillers(terms));
  const [head] = mainClause;
  const isCjk = CJK_CHARACTER.test(words);
  const isProhibition = containsTag(terms, "not", "mustnot", "forbidden", "avoid", "stop", "nomore", "alone");
  if (hasTag(head, "wh") || (isCjk && containsTag(terms, "wh") && !isProhibition)) return "question";
  if (
    containsTag(terms, "idiom", "hedge") ||
    (!isCjk && hasTag(head, "i")) ||
    (!isProhibition && containsTag(terms, "symptom", "past", "may") && !/\bdarfst\b.* (?:nicht|nie|kein)/.test(words))
  )
    return "statement";
  const hasConductTopic =
    containsTag(terms, "process", "practice", "communication", "path", "code") ||
    WORK_OBJECT.test(words.replace(/[^ -~]+/g, " "));
  if (containsTag(terms, "product", "behavior") && !containsTag(terms, "process", "path")) return "specification";

  const isVerb = (term: Term | undefined): boolean => hasTag(term, "verb", "ensure", "prefer", "approval");
  const hasSubject = !isCjk && (hasTag(head, "the", "it", "i") || containsTag(mainClause.slice(0, 3), "be"));
  const isCommand =
    !hasSubject &&
    (isCjk ? terms.some(isVerb) || containsTag(terms, "must", "needs", "always") : mainClause.some(isVerb));
  const isNegated =
    !hasSubject &&
    (containsTag(terms, "never") ||
      (hasTag(head, "no") && (containsTag(terms, "process") || containsTag(terms, "filler"))) ||
      ((isCommand || words.includes("darfst")) &&
        containsTag(terms, "no", "negation") &&
        !isCjk &&
        !words.endsWith(" no")));
  const isBan = isProhibition || isNegated;
  if (
    containsTag(terms, "persistent") &&
    (isBan || isCommand || (hasConductTopic && !isCjk && !containsTag(terms, "be")) || containsTag(terms, "must"))
  )
    return "persistent";
  if (containsTag(terms, "approval") && (isBan || containsTag(terms, "when") || hasTag(head, "approval")))
    return "approval";
  if (isBan && containsTag(terms, "until")) return "persistent";
  if (containsTag(terms, "oneTime")) return "hold";
  if (
    containsTag(terms, "never") &&
    (isCommand || isProhibition || hasConductTopic || NEGATIVE_IMPERATIVE.test(joinWords(mainClause))) &&
    !hasSubject
  )
    return "absolute";
  if (isCommand && containsTag(terms, "always")) return "absolute";
  if (isCommand && containsTag(terms, "each") && hasConductTopic) return "recurring";
  if (isBan && WHOLE_WORK.test(words)) return "hold";
  if ((isBan && (hasConductTopic || CONDUCT_BAN.test(words))) || EXPLICIT_BAN.test(words)) return "ban";
  const isChoice = REPLY_SETTING.test(words) || (STANDING_CHOICE.test(words) && containsTag(terms, "instead", "only"));
  if (isCommand && isChoice && containsTag(terms, "conduct")) return "preference";
  return isBan || isCommand ? "unmarked" : "statement";
}
