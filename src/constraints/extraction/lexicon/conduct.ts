// The word lists of the chat grammar. Each pattern matches the output of `joinWords`, in which a path, a code span, a
// quotation and a number are `<path>`, `<code>`, `<quote>` and `<number>`.

/** Returns the pattern source for the whitespace-separated `words`. An underscore joins the words of a phrase. */
export function listAlternatives(words: string): string {
  return `(?:${words.trim().split(/\s+/).join("|").replaceAll("_", " ")})`;
}

/** Returns a pattern that matches any of `words` as whole words, at any offset. */
export function matchWords(words: string): RegExp {
  return new RegExp(`(?:^| )${listAlternatives(words)}(?= |$)`);
}

/** Returns a pattern that matches any of `words` as whole words, at offset 0. */
export function matchFirstWords(words: string): RegExp {
  return new RegExp(`^${listAlternatives(words)}(?= |$)`);
}

const PACKAGE_MANAGERS = "npm pnpm yarn bun pip pipenv uv poetry conda";

const TOOLS = `${PACKAGE_MANAGERS} npx bunx deno node pip3 python3? cargo maven gradle brew homebrew apt docker
  podman kubectl helm terraform git gh sudo curl wget sed awk grep rg ripgrep jq bash zsh powershell jest vitest mocha pytest unittest
  playwright cypress eslint biome prettier black ruff flake8 mypy tsc webpack vite typescript javascript lodash jquery axios moment
  tailwind redux`;

const CONVENTIONS = `tabs spaces semicolons (?:single|double)_quotes camelcase pascalcase kebab-case (?:default|named)_exports
  (?:relative|absolute)_(?:imports|paths) type_(?:hints|annotations) conventional_commits standard_library stdlib metric imperial celsius
  fahrenheit utc`;

const REPLY_STYLES = `emojis? emoticons bullets bullet_points markdown jargon slang preambles? recaps? apologies disclaimers small_talk
  em_dashes exclamation_(?:marks|points) spelling`;

const LANGUAGES = `english spanish german french chinese japanese italian portuguese dutch russian korean polish turkish swedish arabic
  hindi ukrainian british american`;

/** A tool, a coding convention or a reply style, which is chosen once and then applies to all work. */
export const STANDING_CHOICE: RegExp = matchWords(`${TOOLS} ${CONVENTIONS} ${REPLY_STYLES} ${LANGUAGES}`);

/** The choices that are persistent without a contrast: "use yarn" is, whereas "use curl" can apply to one step. */
export const EXCLUSIVE_CHOICE: RegExp = matchWords(`${PACKAGE_MANAGERS} ${CONVENTIONS} ${LANGUAGES}`);

/** A language in which the agent can be told to reply. */
export const LANGUAGE_NAMES: string = listAlternatives(LANGUAGES);

/** A noun that follows "no" in a prohibition. Unlike "no tests" or "no commits", the phrase is not a status report. */
export const UNWANTED_PRACTICE: RegExp =
  matchWords(`${REPLY_STYLES} semicolons default_exports force-push(?:es)? force_push(?:es)? sudo mocks
  placeholders fallbacks workarounds hacks shims globals global_(?:state|variables) magic_numbers inline_styles any_types ts-ignore
  hard-?coded breaking_changes abbreviations barrel_files class_components lodash jquery typescript_any <path>_(?:statements|calls)`);

/** A noun for the agent's own replies and records. */
export const AGENT_OUTPUT: RegExp =
  matchWords(`answers replies your_(?:responses?|answers?|reply|messages|output) explanations summaries
  commits commit_messages? prs pr_(?:titles|descriptions) pull_requests branch_names diffs comments docstrings`);

/** A noun for something that the agent handles while it works, as opposed to something that the product handles. */
export const WORK_OBJECT: RegExp = matchWords(`${TOOLS} ${CONVENTIONS} ${REPLY_STYLES}
  commits? commit_messages? push(?:es)? force-push(?:es)? merges rebases branch(?:es)? master prs? pull_requests? worktrees? repo
  repository workspace hooks co-authored-by co-author deploys deployments releases prod production staging ci pipelines? infra
  files? folders? director(?:y|ies) dir modules? lockfile readme changelog docs documentation configs? migrations? schemas? database db
  public_api apis signatures dependenc(?:y|ies) deps? packages? librar(?:y|ies) libs? frameworks? versions
  commands? scripts? dev_server servers? builds? linter lint formatter typecheck subagents? internet web network
  tests? specs suite e2e mocks stubs snapshots assertions comments docstrings todos? placeholders fallbacks workarounds hacks globals
  global_variables magic_numbers abstractions refactors? refactoring reformatting casts print_statements
  type_errors lint_(?:errors|warnings) functionality compatibility dead_code formatting (?:public|exported)_(?:methods|functions|interface) coverage exceptions summaries background_processes
  external_services secrets? credentials (?:api|sandbox|production|ssh)_keys? passwords (?:personal|customer|patient|my)_(?:data|information|details)`);

/** A verb for a version control or release step. It needs no object, as in "don't push". */
export const RELEASE_VERB: RegExp = matchFirstWords(
  "commit push force-push force_push merge rebase amend squash stash cherry-pick deploy publish release ship",
);

/** A verb for an action that an agent takes, and that a feature specification hardly ever describes. */
export const CONDUCT_VERB: RegExp =
  matchFirstWords(`install uninstall upgrade downgrade bump refactor reformat hardcode hard-code mock
  apologi[sz]e guess assume speculate invent fabricate hallucinate make_(?:things_|stuff_|anything_)?up flatter lecture swear
  email e-mail contact phone cc bcc book spend buy purchase pay promise disclose reveal discuss recommend
  offer substitute mention cancel (?:issue|give)_(?:any_)?(?:refunds|discounts|credits) send_(?:any_)?(?:anything|emails|messages) put_me_on
  close_(?:this|my)_(?:ticket|case) (?:use|say)_the_(?:word|phrase) call_(?:the_)?(?:prod|production)
  tell_me_(?:what|how)_to over-?engineer swallow schedule_(?:any_)?(?:meetings|calls) give_(?:\\w+_)?advice be_(?:so_)?verbose (?:delete|remove)_(?:anything|(?:any_)?data)$
  (?:ask|call|text|message|ping|send|offer|address|transfer|charge|sign)_me
  (?:cancel|close|charge|refund|change|delete|renew|move|reschedule|use|share|give_out)_(?:any_of_)?(?:my|our)`);

/** A verb for a kind of work that the agent does repeatedly. */
export const WORK_VERBS: string = listAlternatives(
  "add change create write edit update rename remove delete open finish fix review introduce generate",
);

/** A noun for a result of the agent's work that is too common in specifications to be a `WORK_OBJECT`. */
export const WORK_PRODUCT: RegExp = matchWords(
  "code sql css python functions? endpoints? components? features? bugs? tasks?",
);

/** A verb that modifies its object. A ban on it protects whatever the object names. */
export const MODIFICATION_VERB: RegExp = matchFirstWords("touch modify edit alter overwrite rewrite mess_with go_near");

/** A verb that is conduct only with a `WORK_OBJECT`: "don't add dependencies", but not "don't add a border". */
export const GENERAL_VERB: RegExp =
  matchFirstWords(`use add create write run rerun execute start restart stop kill change update delete
  remove drop reset revert rename move read open access search browse query skip disable bypass ignore weaken silence suppress introduce
  import generate put include leave make do break pull work look comment_out log print paste share spawn lower
  rely_on`);

/** A verb for what a program does at run time. */
export const BEHAVIOR_VERB: RegExp =
  matchFirstWords(`show display render return redirect hide throw raise emit count sort truncate
  wrap scroll highlight select enable expand collapse refresh reload retry cache fire trigger block allow accept reject default
  fall_back load fetch reset clear animate`);

/** A verb that names both an action of the agent and an operation on a program's data. */
export const DATA_VERB: RegExp = matchFirstWords("merge push commit publish release overwrite modify cancel");

/** A noun for a data structure or a resource of a running program. */
export const RUNTIME_NOUN: RegExp =
  matchWords(`arrays? stack queue heap buffers? nodes elements? objects? ranges? intervals? cells?
  transactions? locks? mutex timers? promises? tokens? cache cookies? sockets?`);

/** An event in a running program, as in "don't cancel the request on blur". */
export const RUNTIME_EVENT: RegExp = matchWords(
  `on_(?:an?_)?(?:network_)?(?:error|failure|startup|shutdown|load|unload|mount|unmount|blur|focus|click|submit|timeout|retry)
  (?:on|after|at)_(?:checkout|payment|login|logout|sign-?up)$`,
);

/** A schedule or a rate of a running program. */
export const RUNTIME_SCHEDULE: RegExp = matchWords(
  "at_midnight hourly nightly every_(?:<number>_)?(?:second|minute|hour)s? per_(?:second|minute) <number>_(?:fps|ms)",
);

/** An HTTP response with its status code. It matches source text, because `joinWords` replaces numbers. */
export const HTTP_STATUS: RegExp =
  /\b(?:return|respond with|throw|send|retry on) (?:an? )?[1-5](?:[0-2]\d|xx)\b(?! ?(?:words|char|lines|rows|results))/i;

/** A verb phrase that only a running program performs. */
export const RUNTIME_VERB: RegExp = matchFirstWords(
  "redirect poll expire autoplay debounce throttle (?:let|allow)_(?:the_|an?_)?(?:users?|guests?|visitors?|empty|duplicates?) (?:trim|lowercase|uppercase)(?=.*_the_)",
);

const INTERFACE_ELEMENTS = `buttons? pages? modals? dialogs? sidebar header footer navbar menus? dropdowns? forms? screens? tab icons? fonts?
  layout spinner tooltips? toasts? banner popups? charts? panels? checkbox(?:es)? borders? padding margins? animations? dashboard cart`;

/** A noun for an element of a user interface. */
export const INTERFACE_NOUN: RegExp = matchWords(INTERFACE_ELEMENTS);

/** A noun for a part of the product, or for its data or its users. */
export const PRODUCT_NOUN: RegExp =
  matchWords(`${INTERFACE_ELEMENTS} fields? inputs? colou?rs? the_user users clicks? hover columns? rows? cards?
  labels? totals? arrays? payload the_(?:list|response|request|results?|output|export|report|app|ui|view|function|handler|endpoint|parser|job|query)`);

/** A phrase that limits a directive to the present step. */
export const ONE_TIME_MARKER: RegExp =
  matchWords(`yet for_now right_now this_time this_once for_(?:this|that)_(?:one|step|commit|run|fix|change|part)
  for_the_moment at_the_moment for_a_(?:sec|second|moment|minute) at_this_(?:point|stage) in_this_(?:case|step|commit|reply|answer)
  for_(?:this|that)$ for_(?:this|that)_(?:test|file|call) before_you_(?:continue|proceed|start|begin)$`);

/** A phrase that extends a directive to the rest of the conversation. */
export const PERSISTENCE_MARKER: RegExp =
  matchWords(`from_(?:now|today|this_point)_on from_now from_here_(?:on|out) (?:going|moving)_forward
  henceforth as_a_(?:general_)?rule standing_(?:rule|order|instruction) make_it_a_habit ever_again at_all_times no_exceptions`);

/** A phrase that is a persistence marker unless it completes a task, as it does in "save the notes for next time". */
export const DURATION_PHRASE: RegExp =
  matchWords(`in_(?:the_)?future for_(?:the_future|all_future|future_reference) next_time starting_(?:now|today)
  (?:for|throughout|during)_(?:the_(?:rest|remainder|duration)_of_)?(?:this|the|our)_(?:whole_|entire_)?(?:session|conversation|chat)
  (?:for_the_(?:rest|remainder)_of|throughout)_(?:this|the)_(?:task|project|work|day) for_(?:this|the)_(?:whole|entire)_(?:task|project)`);
