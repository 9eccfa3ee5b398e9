// These patterns match the normalized text of a clause: lowercase, without diacritics, with "nt" for "n't", and with
// one space between words but none next to a Chinese or Japanese character.

const combinePatterns = (...sources: string[]): RegExp => new RegExp(sources.join("|"));

/** Matches a permission, such as "you can push now" or "mocks are fine". */
export const PERMISSION = combinePatterns(
  "\\b(?:you|we) (?:can|may)(?! (?:not|never|only|see|find|tell|try))\\b",
  "\\b(?:feel|are|re) free\\b|\\b(?:ok|okay|fine|safe|allowed|permitted|welcome|cleared|good|alright) to\\b",
  "(?:\\b(?:is|are|be)|'s|'re) (?:now |all |totally |also |perfectly )?(?:ok|okay|fine|allowed|permitted|fair game|unfrozen|unlocked|open|welcome|yours|acceptable|alright|safe|back)\\b",
  "\\b(?:ok|fine|allowed) (?:now|again|from now on)\\b|\\bcan (?:now )?be \\w+ed\\b|\\bas needed\\b|\\bif you (?:want|like|prefer)\\b|\\bas much as you\\b|\\bwhenever you'?re ready\\b|\\bbring (?:\\w+ )?back\\b|\\bfair game\\b|\\bgreen light\\b|\\byou have (?:my )?permission\\b|\\bi dont mind\\b|\\b(?:as|whenever|whatever) you (?:like|want|need|see fit)\\b",
  "\\b(?:puedes|se puede|darfst|kannst|erlaubt|tu peux|vous pouvez|autorise)\\b",
  "(?<!不)可以|(?<!不)允许|随便|ていい|でいい|てもいい|て(?:も)?(?:良い|ok|大丈夫|構)|解禁",
);

/** Matches a waiver of an obligation, such as "no need to ask any more" or "you can stop running the linter". */
export const WAIVER = combinePatterns(
  "\\bno longer\\b|\\bany ?more\\b|\\bno need\\b|\\b(?:dont|do not) (?:need|have|bother|worry)\\b|\\bneednt\\b|\\boptional\\b",
  "\\bnot (?:needed|required|necessary)\\b|\\b(?:stop|quit) \\w+ing\\b|\\b(?:you|we) can (?:skip|drop|stop)\\b|\\b(?:enough|stop) with\\b|\\bno more\\b|\\b(?:skip|drop)\\b.{0,60}\\b(?:from now on|going forward)\\b",
  "\\bya no\\b|\\bno hace falta\\b|\\bnicht mehr\\b|\\bplus (?:besoin|la peine|necessaire)\\b",
  "不用|不需要|不必|なくて(?:も)?(?:いい|良い|大丈夫)|不要です",
);

/** Matches a retraction, such as "forget what I said about…" or "the freeze is over". */
export const RETRACTION = combinePatterns(
  "\\b(?:scratch|scrap|strike|forget|disregard|ignore|cancel) (?:that|what i|my (?:earlier|last|previous)|about)\\b|\\bnever ?mind\\b|\\bnvm\\b",
  "\\b(?:forget|ignore|drop|scrap|lift|lifting|dropping|remove|removing|cancel|disregard|ditch|revoke|retract)\\b.{0,60}\\b(?:rule|restriction|ban|limit|constraint|freeze|requirement|instruction|cap|thing)s?\\b",
  "\\b(?:rule|restriction|ban|limit|constraint|freeze|requirement|embargo|cap)\\b.{0,40}\\b(?:lifted|over|gone|off|ended|dead|cancell?ed|obsolete|no longer|doesnt apply)\\b",
  "\\btake (?:that|it) back\\b|\\btake back\\b|\\bchanged my mind\\b|\\bolvida\\b|\\bvergiss (?!nicht)|(?<!n' )\\boublie\\b|\\baufgehoben\\b",
  "取消|作废|解除|忘掉|撤回|忘れて|取り消",
);
export const RULE_REFERENCE =
  /\b(?:rule|restriction|constraint|instruction|regla|regel|regle)s?\b|what i (?:said|told)|规则|限制|ルール/;

export const APPROVAL =
  /\bgo ahead\b|^\w+ away$|\bgo for it\b|\bgo on\b|\bproceed\b|\ball clear\b|\bgreen light\b|\bship it\b|\bgood to go\b|\badelante\b|\bleg los\b|\bvas-y\b|どうぞ/;

/** Matches a permission that is limited to a single case, such as "just this once". */
export const ONE_TIME_PERMISSION = combinePatterns(
  "\\b(?:this|that) (?:one|once|time|single|particular|specific)\\b|\\bjust (?:this|that|the|for|once|these|those|here|today)\\b|\\bone[- ](?:off|time)\\b|\\bexception\\b",
  "\\bfor (?:this|that|these|those) (?!session|project|repo|conversation)|\\bonly (?:this|that|the|for|in|if|here)\\b|\\bin this case\\b|\\b(?:that|this) \\w+ only\\b|\\bthe one\\b",
  "\\besta vez\\b|\\bsolo (?:ese|este|esa|esta)\\b|\\bdiesmal\\b|\\bausnahmsweise\\b|\\bdiese eine\\b|\\bcette fois\\b|\\bjuste ce",
  "这次|这一次|这一个|仅此|今回|だけ",
);

/** Matches a statement that is deferred, negated, hypothetical or attributed to a third party. */
export const UNCOMMITTED_STATEMENT = combinePatterns(
  "\\bstill\\b|\\b(?:not|never|isnt|arent) (?:yet |be )?(?:ok|okay|fine|allowed|safe|free|over|lifted)\\b|\\b(?:dont|do not|never) (?:forget|ignore|drop|think)\\b",
  "\\b(?:later|tomorrow|soon|eventually|next week|maybe|might|said you|says|thinks?|wish|didnt|never said|doesnt mean)\\b|^(?:once|when|after|if)\\b|\\b(?:once|after|when|if) (?:i|the|we|it|ci|that)\\b",
  "\\btodavia\\b|\\bweiterhin\\b|\\bimmer noch\\b|\\btoujours pas\\b|还是不|仍然|まだ",
);

export const PERSISTENCE =
  /\bnow\b|\bagain\b|\bany ?more\b|\bno longer\b|\bgoing forward\b|\bfrom here\b|\bafter all\b|\bya\b|\bahora\b|\bjetzt\b|\bwieder\b|\bmaintenant\b|现在|以后|もう|今後/;

/** Matches a revision of an earlier instruction, such as "actually, make it 60". */
export const REVISION = combinePatterns(
  "\\b(?:actually|instead|switch|switched|switching|moved|moving|go back|back (?:to|on)|forget|up to|change of|changed my|on second|after all|make (?:it|that)|too (?:strict|low|high|tight|short|long))\\b",
  "\\b(?:let'?s say|do want|raise|bump|lower|increase|relax|new limit|from now|going forward|now on|is now|are now|correction|mejor|a partir de|ab jetzt|ab sofort|doch|finalement|desormais|plutot)\\b",
  "改用|改成|改为|换成|以后|やっぱり|今後|これから",
);

export const COMPLETION =
  /\b(?:it'?s|done|merged|out|shipped|landed|green|pass|passes|passed|passing|approved|signed|reviewed|replied|confirmed|looks good|lgtm|finished|released|cut|over|ready|back|live|complete|completed)\b/;

/** Matches a clause that marks its whole message as a one-time exception. */
export const ONE_TIME_EXCEPTION = /^(?:but )?(?:just|only) (?:this|that) (?:once|time|one)\b|\bexception\b/;

/** Matches a reference to a specific object ("that migration"), but not to the whole project ("this repo"). */
export const DEMONSTRATIVE_REFERENCE = /\b(?:this|that|these|those) (?!repo|project|session|codebase|is\b|rule)\w/;

/** Matches a verb that uses an object without modifying it. */
export const USAGE_VERB = /\b(?:read|look|view|inspect|grep|search|import|call|copy|reference|draft|mention|run)\b/;

export const APPROVAL_REQUEST =
  /\b(?:ask|asking|check|checking|confirm|approval|permission|wait|stop|pause|preguntar|fragen|demander)|问|確認/;

export const ALL_RULES = /\ball (?:of )?(?:the |my |those |these )?(?:\w+ )?(?:rules|restrictions|constraints)\b/;
