// Decides whether a directive in a message concerns the agent's conduct.
import type { Directive } from "./directives.ts";
import * as lexicon from "./lexicon/conduct.ts";
import { getVocabulary } from "./vocabulary.ts";

const NOUN_PHRASE_END =
  / (?:for|when|if|because|since|so|that|which|while|until|unless|but|instead|rather|as|by|with)\b.*/;
const REPLY_COMMAND =
  lexicon.matchFirstWords(`(?:answer|reply|respond|speak|talk|write)_(?:to_me_)?(?:only_)?(?:in_)?(?:\\w+_)?(?:${lexicon.LANGUAGE_NAMES})
  (?:answer|reply|respond)_in_.*_only$ only_(?:contact|email|call)_me (?:sign|end|start|begin)_(?:every|each|all)_(?:message|repl(?:y|ie)|answer|response|email)s?
  be_(?:more_)?(?:brief|concise|terse) address_me_as call_me_(?!back|at|on|when|if|tomorrow|later)\\w+$`);
/** A condition on the product's data or users, as in "don't create a file if the list is empty". */
const RUNTIME_CONDITION = / (?:(?:if|when) (?!you|i |we |\w+ing )|who )/;
/** The subject of an obligation that only the agent can meet, such as "every PR" or "commit messages". */
const AGENT_WORK_SUBJECT =
  /^(?:(?:all|every|each|any) )?(?:your \w+|answers|commits?|commit messages?|prs?|pr \w+|pull requests?|branch names|new (?:\w+ )?(?:code|functions?|files?)|bug ?fix(?:es)?|(?:everything|anything|\w+) you \w+)$/;
/** An obligation that is a coding practice whatever its subject, such as "every function needs a docstring". */
const PRACTICE_OBLIGATION =
  /^(?:all|every|each) .*\b(?:needs?|have|gets?|requires?) (?:an? )?(?:docstrings?|doc comments?|type (?:hints|annotations)|(?:unit )?tests?)$| (?:not|mustnt|shouldnt|never) be (?:committed|checked in|force-pushed)$|^nothing (?:gets|goes) .* without my /;

const FILE_RESTRICTION =
  /^(?:only (?:touch|edit|modify|change|work)|(?:work|edit) only|stay (?:on|in|inside|within)|(?:restrict|limit) your) /;
/** The other noun phrases that are a ban after "no". */
const UNWANTED_CHANGE =
  /^(?:new (?:dependencies|deps|packages|libraries|libs)|direct (?:commits|pushes))\b|^new files(?: unless|$)|^(?:commits|pushes) (?:to (?:main|master)$|without )|^(?:changes|edits) outside /;
/** A command that states how to work, and that makes no sense for a single step. */
const PRACTICE_COMMAND =
  lexicon.matchFirstWords(`(?:follow|stick_to|stick_with|match)_(?:\\S+_){0,3}(?:(?:code|coding)_style|style_guide|conventions|pep_?(?:8|<number>))
  keep_(?:your_|all_)?(?:changes|edits)_(?:minimal|small|focused) (?:keep|maintain|preserve)_backwards?_compatibility keep_the_public_api_stable
  (?:prefix|name|sign|tag)_(?:all|every|each)_(?:your_|new_)?(?:branch(?:es)?|commits?|prs?)
  leave_(?:the_|all_)?(?:commits|committing|pushing|merging|deploys|deploying|git)_to_me (?:limit|restrict)_(?:your_)?(?:changes|edits)_to
  cite_(?:\\S+_){1,2}for_(?:every|each|all) use_(?:\\w+_)?(?:components|imports|exports|queries|units)_only$`);
/** A convention with no verb, such as "max 80 chars per line" or "one commit per task". */
const RATIO_CONVENTION =
  /^(?:max \S+ \w+ per (?:line|file|function)|one (?:commit|pr|branch) per \w+|one \w+ per (?:commit|pr))$/;
const CHOICE_CONTRAST = lexicon.matchWords("not never only exclusively over for_(?:all|every|everything)");
const SIZE_LIMIT = /\b(?:under|below|within|max|maximum|at most|no more than|to) <number>/;
const CODE_UNIT = lexicon.matchWords(
  "functions methods files classes lines modules commits prs per_(?:file|function|commit|pr|line)",
);

export function getObject(verbPhrase: string): string {
  return verbPhrase.replace(NOUN_PHRASE_END, "").replace(/^(?:mess with|go near|\S+) ?/, "");
}

export function namesWorkObject(words: string): boolean {
  return words.includes("<path>") || lexicon.WORK_OBJECT.test(words);
}

/** Returns true if the action in `verbPhrase` is the agent's own, so that a ban on it needs no persistence marker. */
export function isAgentConduct(verbPhrase: string): boolean {
  if (/^(?:touch|edit)\b/.test(verbPhrase)) return true;
  if (lexicon.RELEASE_VERB.test(verbPhrase))
    return !/^\S+ the /.test(verbPhrase) || namesWorkObject(getObject(verbPhrase));
  if (RUNTIME_CONDITION.test(verbPhrase) || lexicon.RUNTIME_EVENT.test(verbPhrase)) return false;
  // "Don't rewrite the whole function" limits the size of one edit.
  if (/^\S+ the (?:whole|entire) /.test(verbPhrase)) return namesWorkObject(verbPhrase);
  if (lexicon.MODIFICATION_VERB.test(verbPhrase)) return true;
  if (verbPhrase.startsWith("go outside ")) return namesWorkObject(verbPhrase);
  // "Don't hardcode the port" corrects one value.
  if (/^(?:assume|guess|hard-?code|swallow|mock) (?:the|that) /.test(verbPhrase)) return namesWorkObject(verbPhrase);
  if (lexicon.CONDUCT_VERB.test(verbPhrase)) return true;
  if (!lexicon.GENERAL_VERB.test(verbPhrase)) return false;
  const object = getObject(verbPhrase);
  return (
    namesWorkObject(object) ||
    lexicon.UNWANTED_PRACTICE.test(object) ||
    /^(?:use|run) (?:<code>|[\w-]+$)/.test(verbPhrase)
  );
}

/** Returns true for a choice between two names, such as "zod not yup". A word of the lexicon is not a name. */
function isNamedContrast(words: string): boolean {
  const [, name] = /^([a-z]\S+|<code>|<path>(?= not \w+s$)) (?:not|never) \S{2,}$/.exec(words) ?? [];
  return name !== undefined && !getVocabulary().entries.has(name);
}

/** Returns true if the command in `words` selects a tool, a convention, a reply style or the files to work on. */
function isConductPreference(words: string): boolean {
  if (
    REPLY_COMMAND.test(words) ||
    PRACTICE_COMMAND.test(words) ||
    /^(?:write|use) .*\bcommit messages\b|^use \S+ for (?:\w+ )?names$/.test(words)
  )
    return true;
  if (/^(?:use|prefer|stick (?:to|with)|only (?:use|write)|indent with) /.test(words)) {
    const object = words.replace(/^(?:only )?\S+ (?:to |with )?/, "");
    if (/^(?:only use|prefer(?! the)) /.test(words) && namesWorkObject(object)) return true;
    if (/^prefer [\w -]+ (?:over|to) /.test(words) && !/\b(?:the|a|an|when|if)\b/.test(object)) return true;
    if (words.startsWith("use ") && isNamedContrast(object)) return true;
    // "Use jq to count them" and "use docker instead" select a tool for one step.
    const isUnqualified =
      !words.startsWith("use ") ||
      /^\S+(?: \S+)? (?:instead of \S+|for \w+(?:ing|ion)|where(?:ver)? .+)$/.test(object) ||
      (/^\S+(?: \S+)?$/.test(object) && lexicon.EXCLUSIVE_CHOICE.test(object));
    return (
      lexicon.STANDING_CHOICE.test(object.split(" ", 3).join(" ")) &&
      (CHOICE_CONTRAST.test(object) || (isUnqualified && !object.endsWith("instead")))
    );
  }
  if (/^keep (?:secrets|credentials|keys|passwords) out of /.test(words)) return true;
  if (/^(?:keep|limit) /.test(words) && !/^keep (?:the|both|this|that) /.test(words))
    return (
      lexicon.AGENT_OUTPUT.test(words.split(" ", 4).join(" ")) || (CODE_UNIT.test(words) && SIZE_LIMIT.test(words))
    );
  if (/^write (?:all|your) /.test(words)) return lexicon.STANDING_CHOICE.test(words);
  return FILE_RESTRICTION.test(words) && namesWorkObject(words);
}

/** Returns true if `directive` bans or selects something in the agent's own conduct. */
export function isConductDirective({ form, content, isAbsolute }: Directive): boolean {
  const firstWords = content.split(" ", 3).join(" ");
  switch (form) {
    case "prohibition":
      return isAgentConduct(content);
    case "protection":
      // "Leave the description unchanged" is part of an edit, so these forms must name what the agent works on.
      return (
        namesWorkObject(content) ||
        (!/ (?:unchanged|intact|is|as-is|are|compatible)$/.test(content) &&
          !/^(?:the rest|everything else)/.test(content))
      );
    case "exclusion":
      return (
        lexicon.UNWANTED_PRACTICE.test(firstWords) || (!/^the |\bto be\b/.test(content) && namesWorkObject(firstWords))
      );
    case "absence":
      return (
        (lexicon.UNWANTED_PRACTICE.test(firstWords) &&
          (content === firstWords ||
            namesWorkObject(content.slice(firstWords.length)) ||
            /^\S+(?: \S+)? in (?:your |the )?(?:replies|answers|commit|code)/.test(content))) ||
        UNWANTED_CHANGE.test(content)
      );
    case "command":
      return isConductPreference(content);
    case "obligation": {
      const subject = content.replace(/ (?:must|should|shall|ha(?:s|ve) to|need|require|go|get|stay).*/, "");
      return (
        AGENT_WORK_SUBJECT.test(subject) ||
        PRACTICE_OBLIGATION.test(content) ||
        (isAbsolute && /<path>|secrets|credentials/.test(subject))
      );
    }
    case "phrase":
      return (
        RATIO_CONVENTION.test(content) ||
        (/^\S+(?: \S+)? (?:only|not \S+)$/.test(content) &&
          lexicon.STANDING_CHOICE.test(content.split(" ", 2).join(" ")))
      );
  }
}
