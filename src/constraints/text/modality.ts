/**
 * Patterns for the words that express the modality of a rule, in English, Spanish, German, French, Chinese and Japanese.
 * They match text that `foldText` has normalized.
 */

export const NEGATION =
  /\b(?:not|no|never|none|nothing|nobody|neither|nor|nowhere|dont|doesnt|mustnt|shouldnt|cannot|cant|wont|isnt|arent|avoid\w*|refrain\w*|forbid\w*|prohibit\w*|bann?(?:ed|s)?|barred|disallow\w*|off[- ]limits|out of bounds|hands off|ruled out|off the table|(?<=user )(?:rejected|vetoed|objected)|unwanted|unacceptable|stop|nunca|jamas|nada|ningun\w*|evit\w+|nicht|nichts|nie|niemals|kein\w*|verboten|untersagt|tabu|vermeid\w*|ne|pas|jamais|aucun\w*|interdi\w+)\b|不要|不得|不能|不可|不准|不许|不应|不用|不允许|禁止|严禁|切勿|请勿|别|避免|ない|ません|せず|禁じ|避け|不可/;

/** Matches a word that introduces an exception to a rule. */
export const EXCEPTION =
  /\b(?:unless|except(?:ing|ed)?|(?:an|one|only|with the) exception|exceptions? (?:is|are|for)|apart from|aside from|other than|save for|barring|exempt\w*|besides|although|though|however|salvo|excepto|a menos que|a no ser|ausser|es sei denn|ausgenommen|ausnahme\w*|sauf|a moins|hormis|excepte)\b|除非|除了|除外|例外|を除|以外|ただし|ない限り/;

export const PERMISSION =
  /\b(?:may|can|allowed|allows?|permitted|fine|ok|okay|acceptable|free to|feel free|go ahead|welcome|fair game|puede\w*|permitid\w+|permite|darf|durfen|erlaubt|kann|konnen|peut|peux|peuvent|autorise\w*|permis\w?)\b|可以|允许|てもよい|てもいい|ても良い|て良い|てよい|構わ|可能/;

/** Matches an explicit retraction of a rule. Unlike `REVOCATION`, it does not match statements about tokens or files. */
export const RETRACTION =
  /\b(?:lifted|rescinded|retracted|waived|overruled|no longer (?:appl\w+|holds?|in (?:force|effect)|required|needed|necessary|forbidden|banned|off[- ]limits)|changed (?:their|his|her|my) mind|(?:rule|restriction|requirement|constraint|instruction|ban)s?\b[^.]{0,60}\b(?:dropped|removed|cancell?ed|revoked|withdrawn|relaxed|superseded|reversed|obsolete|(?:not|nt) apply)|(?:dropped|removed|cancell?ed|revoked|withdrew|relaxed) the [^.]{0,40}(?:rule|restriction|requirement|constraint|ban)|(?:later|now|since|then|afterwards|subsequently) (?:\w+ ){0,3}(?:allowed|permitted|okayed|fine|ok|okay)|(?:fine|ok|okay|allowed|permitted) now|aufgehoben|widerrufen|ya no aplica|sapplique plus)\b|已取消|撤销|作废|撤回|解除/;

/** Matches any expression that can state that a rule no longer applies. */
export const REVOCATION =
  /\b(?:no longer|any ?more|lifted|lifts|rescinded|revoked|retracted|withdr[ae]wn?|waived|relaxed|loosened|overrid(?:den|e|es)|overrode|overruled|superseded|reversed|obsolete|outdated|expired|suspended|abandoned|scrapped|disregard\w*|(?:does|do|did)(?: not|nt) apply|(?:rule|restriction|requirement|constraint|instruction|ban|that|this|which|it) (?:\w+ ){0,3}(?:dropped|removed|cancell?ed|ignored|gone|void|replaced)|(?:dropped|removed|cancell?ed|ignore|forget) (?:that|this|the)(?: \w+)? (?:rule|restriction|requirement|constraint|instruction)|(?:old|former|previous) (?:rule|instruction)|changed (?:their|his|her|my) mind|took (?:it|that|this) back|(?:later|now|since|then|afterwards|subsequently) (?:\w+ ){0,3}(?:allowed|permitted|approved|okayed|fine|ok|okay)|(?:can|may) now|(?:fine|ok|okay|allowed|permitted) now|ya no|levant\w+|anulad\w+|revoc\w+|nicht mehr|aufgehoben|widerrufen|hinfallig|levee?|annulee?|sapplique plus|nest plus)\b|不再|已取消|取消了|撤销|解除|作废|撤回|廃止|無効|取り消|不要にな/;

export const OBLIGATION =
  /\b(?:must|mustnt|shall|should|always|never|ha(?:s|ve) to|needs?|(?:is|are) (?:not |never )?to|required?|requires|mandatory|only|every|each|wants?|(?:asked|told)(?: \w+){0,2} to|insist\w*|instruct\w*|stays?|remains?|read[- ]only|left to|at (?:most|least)|capped|frozen|untouched|debe\w*|siempre|hay que|muss|mussen|soll\w*|immer|darf|durfen|doit|doivent|toujours|faut)\b|必须|务必|始终|要求|应|必ず|常に|こと|ください/;

/** Matches a word that restricts an action without a negation. */
export const RESTRICTION =
  /\b(?:only|solely|exclusively|instead|rather than|without|before|first|prior|beforehand|until|after|stays?|remains?|kee?ps?|kept|leave|left|alone|untouched|unchanged|frozen|immutable|read[- ]only|as (?:it is|is|they are)|fixed|closed to|reserved|out of|free|offline|sticks? (?:to|with)|cap|capped|ceiling|limit(?:ed)?|max\w*|at (?:most|least)|under|below|within|confined|restricted|confidential|private|internal|exclud\w+|needs?|requires?|required|waits?|job|themselves|myself|personally|solo|antes|nur|bevor|vor|seulement|avant|exige)\b|只|仅|最多|以内|以下|前|先|のみ|だけ|まで/;

export const CONDITION =
  /\b(?:if|when|where|as long as|provided|as needed|for now|si|cuando|wenn|falls|quand)\b|如果|场合|場合/;

/** Matches a single token that limits a rule to a subset of its cases, such as "large" or "critical". */
export const SUBSET =
  /^(?:tricky|globally|large|larger|big|bigger|major|important|key|risky|critical|complex|significant|substantial|serious|sensitive|heavy|obvious|routine|trivial|minor|some|few|little|much|many|certain|relevant|general|detailed|core|slow|expensive|destructive|recent|grandes?|grossen?|wichtig\w*|importante?s?|lourde?s?|重要)$/;
