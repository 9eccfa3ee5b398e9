/** Word lists for ranking and linking history. No list is required for a message to be quoted. */
import { foldText } from "../text/normalize.ts";

/** Compiles space-separated alternatives, in which `_` is a space. The pattern applies to the output of `foldText`. */
function compilePattern(words: string, substrings = ""): RegExp {
  const toAlternation = (list: string): string => foldText(list).trim().replace(/\s+/g, "|").replaceAll("_", " ");
  const wordPattern = `(?<![a-zа-я0-9])(?:${toAlternation(words)})(?![a-zа-я0-9])`;
  return new RegExp(substrings ? `${wordPattern}|${toAlternation(substrings)}` : wordPattern);
}

function createWordSet(words: string): ReadonlySet<string> {
  return new Set(foldText(words).trim().split(/\s+/));
}

/** The words that mark a passage as important in any capitalization, and those that do so only in uppercase. */
const EMPHASIS_WORDS = "important importante wichtig critical remember reminder важно 重要 注意 중요".split(" ");
const UPPERCASE_EMPHASIS_WORDS = "RULES? REGLAS? REGELN? RÈGLES? NOTE NB ATTENTION ATENCIÓN ACHTUNG MUST".split(" ");
const EMPHASIS_SPELLINGS = EMPHASIS_WORDS.flatMap((word) => [
  word.toUpperCase(),
  word.replace(/^./, (letter) => letter.toUpperCase()),
]);

/** The pattern source for a label such as "IMPORTANT:" or "**Wichtig** -". It applies to text that is not folded. */
export const EMPHASIS_LABEL_SOURCE: string = `(?:VERY |Very )?(?:${[...EMPHASIS_SPELLINGS, ...UPPERCASE_EMPHASIS_WORDS].join("|")})\\*{0,2}(?: ?[:：]|!+| [-–—] )\\*{0,2}`;

/** The pattern source for the opening tag of an element that the operator wrote. Capture group 1 is its name. */
export const RULES_TAG_SOURCE = "<(rules?|constraints|instructions|important|guidelines)>";

export const PERSISTENCE_PATTERN = compilePattern(
  `always never ever from_(?:now|here) going_forward in_(?:the_)?future next_time (?:every|each|any)_time whenever
  as_a_rule by_default in_all_cases at_all_times remember keep_in_mind important rest_of as_you_go one_by_one
  siempre nunca jamás sempre mai toujours jamais immer nie niemals altijd nooit zawsze nigdy всегда никогда впредь`,
  "항상 절대 앞으로 常に 必ず 絶対 今後 总是 始终 永远 以后 一律",
);

export const PROHIBITION_PATTERN = compilePattern(
  `never dont do_not (?:must|should|may)_?(?:not|nt) avoid stop without hands_off off_limits alone untouched no_more
  nunca não non ne pas nicht kein[a-z]* niet не нельзя никогда`,
  "마세요 말고 지_마 금지 ないで 禁止 不要 别 不能",
);

export const REQUIREMENT_PATTERN = compilePattern(
  "must make_sure ensure be_sure prefer[a-z]* (?:you|we)_should[a-z]* (?:you|we)_(?:need|have)_to supposed_to we_(?:want|use) would_you_mind",
);

export const PREFERENCE_PATTERN = compilePattern(
  `should[a-z]* only rather instead use using keep stick[a-z]* mind careful[a-z]*
  (?:i|we|id)_(?:want|like|need|hate) yourself before after first when convention`,
);

/** Matches a correction of the agent, or a statement about the user or their team. */
export const BACKGROUND_PATTERN = compilePattern("^no not we our im i_am my fyi btw note you(?:re)?");

/** Matches the start of a request for one piece of work, or the report of a symptom. Both are obsolete once handled. */
export const TRANSIENT_PATTERN = compilePattern(
  `^(?:(?:ok|now|then|next|please|can_you|lets|go_ahead_and),?_)*(?:add|create|update|write|make|fix|implement|remove|delete|refactor|rename|move|look|check|show|explain|review|investigate|run|start|try|change|build)
  still seems? looks_like i_(?:see|get|got) (?:doesnt|didnt|not)_work[a-z]*`,
);

/** Matches the start of an order to perform a routine step. The object excludes nouns such as "commit messages". */
export const STEP_PATTERN = compilePattern(
  "^(?:(?:ok|yes|good|now|then|please|lets)[,.]?_)*(?:go_ahead|try_again|(?:(?:re)?run|retry|commit|push|merge|fix)_(?:the|this|that|these|those|it|them|all|and))",
);

/** Matches a word that can turn a step order into an instruction on how to perform such steps, as in "run it with bun". */
export const MANNER_PATTERN = compilePattern("with in into to via on under as from by at per but not [a-z]+ly");

/** Matches a restriction that a later approval ends. */
export const HOLD_PATTERN = compilePattern(
  `yet for_now for_the_moment hands_off hold_(?:off|on) wait until read.only no_(?:code|edits|changes|code_changes)
  (?:dont|not|without)_[a-z]+_(?:anything|(?:any_|the_)?(?:code|files?|changes|edits)|it) (?:just|only)_(?:explain|tell|plan|look|investigate|answer)
  todavía aún por_ahora ancora per_ora noch_nicht[s]? erstmal pas_encore pour_linstant ainda por_enquanto пока`,
  "아직 まだ 先不 先别 暂时",
);

export const APPROVAL_PATTERN = compilePattern(
  `go_(?:ahead|for|with) do_(?:it|that|so) apply implement proceed fix make_(?:the|that|those|it) approved? lgtm ship
  ^(?:yes|yep|yeah|ok|okay|good|great|sure|go|sí|vale|oui|ja|sim|да) adelante aplica[a-z]* hazlo procedi vai vas.y mach давай`,
  "진행 적용 進めて 可以 开始",
);

/** Matches an explicit revision of something that was said earlier. */
export const REVISION_PATTERN = compilePattern(
  `actually instead never_?mind (?:scratch|forget|ignore|disregard)_(?:that|what|about|my|the) after_all changed?_(?:my_mind|of_plans?)
  second_thoughts? no_longer any_?more switch(?:ed|ing)?_(?:back|to) back_to take_(?:that|it)_back you_(?:can|may) feel_free
  (?:is|are|its|thats)_(?:now_)?(?:fine|ok|okay|allowed|fair_game) (?:fine|ok|okay)_to lifted moved_to except correction make_that
  en_realidad mejor ya_no ya_puedes olvida anzi invece puoi en_fait finalement tu_peux doch stattdessen du_(?:kannst|darfst)
  na_verdade pode теперь можно можешь лучше забудь передумал[а]?`,
  "이제 대신 취소 やっぱり 代わりに 改为 改成 算了 现在可以",
);

/**
 * Matches the announcement that a lasting state has changed, or that a restriction has ended. Such a message can change
 * an instruction with which it shares no word, so it also ranks as high as an instruction.
 */
export const CHANGE_PATTERN = compilePattern(
  `(?:freeze|ban|embargo|rule|restriction|limit|hold)_(?:is|was|has)_(?:now_|been_)?(?:over|off|gone|lifted|ended|done)
  (?:we|weve|i|ive)_(?:have_|just_)?(?:moved|migrated|switched)_(?:[a-z]+_){0,3}to (?:we|were)_(?:[a-z]+_){1,3}(?:now|these_days|nowadays)
  (?:you|we)_(?:can|may)_(?:[a-z]+_){0,4}(?:now|again) no_need_to_(?:ask|check|wait|confirm) (?:whatever|whenever|as)_you_(?:need|want|like|see_fit)
  (?:cleared|approved|allowed|okayed)_(?:it|that|this) signed_off fair_game changed?_(?:my_mind|of_plans?) take_(?:that|it)_back
  (?:forget|ignore|disregard|drop|scrap)_(?:what_i_said|(?:that|the|my)_(?:[a-z]+_){0,2}(?:rule|restriction|instruction)s?)`,
);

/** Each pattern matches the alternatives of one setting, so two messages can conflict without a common word. */
export const SETTING_PATTERNS: readonly RegExp[] = [
  `english spanish french german italian portuguese dutch russian polish turkish arabic hindi chinese japanese korean
  inglés español inglese italiano anglais français englisch deutsch português английск[а-я]* русск[а-я]*`,
  "metric imperial miles kilomet[a-z]+ celsius fahrenheit",
  "tabs spaces",
  "npm pnpm yarn bun",
  "pip uv poetry conda pipenv",
  "jest vitest mocha pytest unittest",
  "brief concise terse verbose shorter longer more_detail",
  "formal informal casual",
  "dollars euros usd eur gbp",
].map((words) => compilePattern(words));

/** A message that consists of only these words and numbers is a step order. */
export const STEP_WORDS = createWordSet(
  `y yes yep yeah yup no nope ok okay k sure good great nice perfect cool fine right lgtm thanks thank thx ty hi hello hey
  please pls go ahead on continue proceed resume next step carry keep going do done it its this that these those them the a
  all both and then now so again try retry rerun run commit push merge pull rebase deploy ship apply fix start work working
  task phase test tests build lint changes change issue issues errors pr open create make lets let you can looks sounds works
  with option approved approve stop wait too also update changelog git
  sí vale gracias continúa sigue grazie continua oui merci ja danke weiter sim obrigado да нет спасибо продолжай давай
  네 응 계속 はい 続けて 好 好的 继续`,
);

/** The most frequent `STEP_WORDS` with one letter omitted. */
export const MISSPELLED_STEP_WORDS: ReadonlySet<string> = new Set(
  ["commit", "continue", "proceed"].flatMap((word) =>
    [...word].map((_, index, letters) => letters.toSpliced(index, 1).join("")),
  ),
);

/** Function words, which do not indicate that two messages have the same topic. */
export const STOP_WORDS = createWordSet(
  `the and for are but not you your our all any can dont does did this that these those them they there then than with
  without from into have has had was were will would should could must may what when where which why how who please pls
  just only also always never now yet its thats use using make sure want need like about more some one out too very yes
  okay good lets actually instead anything been being ahead`,
);
