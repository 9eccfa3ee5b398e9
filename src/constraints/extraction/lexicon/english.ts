/**
 * Maps each lexical tag to its words. An underscore joins the words of a phrase, and the longest matching phrase
 * applies.
 */
export const ENGLISH = {
  filler: `ok okay k kk alright also and but so then oh ah hey hi hm hmm um well yeah yes yep yup sure great good nice cool perfect thanks
    thank_you ty btw by_the_way fyi ps plus anyway actually just please kindly again seriously really man dude ugh argh
    one_more_thing one_thing though last_thing just_so_you_know another_thing oh_and finally additionally however therefore otherwise first simply generally ideally
    in_particular in_addition obviously of_course honestly lol sorry note_that nb heads_up for_the_record to_be_clear`,
  emphasis: `the_rule_is the_rule_here_is our_policy_is our_convention_is rule_of_thumb important critical remember reminder rule ground_rule ground_rules hard_rule house_rule new_rule hard_requirement constraint
    keep_in_mind bear_in_mind i_mean_it no_exceptions no_matter_what whatever_you_do whatever_happens at_all_costs non-negotiable
    i_told_you i_already_told_you how_many_times for_the_last_time as_i_said like_i_said strictly absolutely mandatory policy convention`,
  not: `dont do_not please_no lets_not let's_not try_not_to be_careful_not_to careful_not_to make_sure_not_to make_sure_you_dont
    be_sure_not_to remember_not_to i_dont_want_you i_do_not_want_you i_dont_want_to_see i'd_rather_you_didnt id_rather_you_didnt
    rather_you_not would_you_mind_not better_not dont_you_dare i'd_appreciate_it_if_you_didnt you_are_not_to you're_not_to i_need_you_to_not i_want_you_to_not told_you_not_to`,
  never: `never never_ever dont_ever do_not_ever under_no_circumstances under_any_circumstances on_no_account at_no_point in_no_case
    never_again i_never_want i_dont_ever_want be_careful_never_to should_never must_never may_never can_never`,
  always: "always at_all_times in_all_cases in_every_case without_exception consistently invariably",
  no: "no zero neither_of_us nothing nobody no_one",
  nomore: "no_more enough_with no_further no_new",
  negation: "not nor without",
  only: "only exclusively solely nothing_but nothing_else and_nothing_else",
  must: `must shall have_to has_to need_to needs_to got_to gotta is_to_be are_to_be are_to is_required_to are_required_to are_expected_to
    is_expected_to meant_to`,
  mustnot: "must_not mustnt shall_not may_not must_never may_never",
  should: "should ought_to supposed_to",
  shouldnot: "should_not shouldnt should_never",
  needs: "needs need requires require gets deserves",
  may: "can may could might feel_free able_to",
  cannot: "cannot cant can_not can_never",
  prefer: `prefer preferably favor favour prioritize prioritise i_prefer i'd_prefer id_prefer i'd_rather id_rather
    we_prefer default_to opt_for lean_towards lean_toward err_on aim_for aim_to strive`,
  softener: `by_default prefers preferred recommended encouraged try_to where_possible when_possible whenever_possible wherever_possible if_possible where_appropriate when_appropriate if_you_can
    ideally generally usually in_general consider as_much_as_possible where_practical when_in_doubt if_in_doubt if_unsure when_unsure sparingly`,
  avoid: `avoid refrain steer_clear stay_away stay_out keep_out keep_away stay_off hands_off keep_your_hands_off hold_off discouraged
    avoided go_easy lay_off resist`,
  stop: "stop quit cut_out cut_it_out knock_it_off",
  ensure:
    "make_sure ensure be_sure make_certain take_care be_careful see_to_it remember_to dont_forget do_not_forget double-check",
  want: "i_want i_need i'd_like id_like i_would_like i_expect we_want",
  wantyou: "id_like_you_to i_want_you_to i_need_you_to i'd_like_you_to i_would_like_you_to i_expect_you_to",
  unwanted: "i_dont_want we_dont_want i_do_not_want we_do_not_want i_hate",
  persistent: `from_now_on from_now from_here_on from_here_on_out from_here_out from_this_point from_today going_forward moving_forward
    in_future in_the_future for_future for_the_future for_all_future henceforth hereafter for_the_rest_of for_the_remainder
    for_this_session this_whole_session the_whole_session for_the_whole for_the_entire
    for_the_duration next_time as_a_rule as_a_general_rule standing_rule standing_order standing_instruction starting_now starting_today for_this_whole for_future_reference make_it_a_habit get_in_the_habit by_convention
    as_you_go as_you_work the_whole_time throughout ever_again for_good permanently as_a_habit`,
  ever: "ever anywhere everywhere regardless whatsoever period",
  projectScope: `in_this_repo in_this_project in_this_codebase on_this_project on_this_repo for_this_project for_this_repo 
    in_this_repository in_this_session in_this_conversation in_this_chat around_here on_this_branch on_this_machine on_this_team in_our_codebase`,
  each: `whenever every_time each_time any_time anytime after_each after_every before_each before_every for_every with_every
    with_each on_every in_every wherever`,
  every: "every each all any anything everything whatever every_new each_new any_new all_new",
  future: "every_new each_new any_new all_new any_future all_future every_future",
  until: "until unless as_long_as so_long_as except other_than apart_from",
  approval: `without_asking without_my without_me without_checking without_telling without_permission without_approval without_confirming
    without_confirmation without_explicit without_being ask_first ask_before check_with_me check_in_with run_it_by_me by_me past_me
    through_me let_me_know_before my_approval my_permission my_ok my_go my_go-ahead my_sign_off my_sign-off my_signoff my_review my_say i_say_so i_say i_tell_you
    i_ask i_approve i_confirm i_give i_explicitly confirm_with_me wait_for_me wait_for_my approval sign-off sign_off from_me my_confirmation
    consent explicitly_ask explicitly_asked unless_asked unless_told with_me_before with_me_first unasked unprompted on_your_own`,
  oneTime: `this_time until_then today for_now just_this this_once right_now this_one that_one yet just_yet now here real_quick quickly for_a_sec for_a_second
    for_a_moment at_the_moment next_step to_start start_with let's lets go_ahead try_again again_please asap already still`,
  when: "if when before after while once where upon during in_case prior_to",
  instead: "instead instead_of rather_than over in_favor_of in_favour_of in_place_of",
  limit: `at_most at_least no_more_than no_longer_than more_than longer_than less_than fewer_than max maximum minimum limit under below
    above exceed exceeds cap capped up_to per at_a_time within tops or_less or_fewer`,
  forbidden: `off_limits off-limits not_allowed isnt_allowed arent_allowed not_permitted forbidden prohibited banned disallowed frozen
    read-only append-only append_only read_only readonly untouchable out_of_bounds out_of_scope no-go no-no unacceptable not_acceptable not_ok not_okay
    not_yours not_to_be never_to_be sacred off_the_table not_an_option locked not_authorized not_welcome not_authorised`,
  alone:
    "in_place alone untouched intact unchanged as_is as-is as_it_is as_they_are the_way_it_is stays stay remain remains",
  required: "required mandatory compulsory enforced essential necessary obligatory",
  belongs:
    "go_in goes_in go_into goes_into go_under goes_under go_through goes_through go_to goes_to go_on goes_on belong belongs come_with comes_with",
  location: "live_in lives_in live_under lives_under located found_in defined_in stored_in",
  i: "i i'm im i've ive i'll i'd my me mine",
  we: "we we're we've weve we'll our us",
  you: "you you're youre you've you'll your",
  agent: "agent agents assistant claude codex copilot gemini ai contributors contributor developers",
  it: "it it's its this that that's thats these those they they're them there there's theres here's heres which",
  the: "the a an some",
  wh: "what what's whats why how who which_one where's any_idea is_there are_there whether",
  request: "any_chance_you_could any_chance_you_can can_you could_you would_you will_you can_we could_we",
  aux: "do does did is are was were has have had should_we should_i do_we do_you did_you are_you have_you is_it is_this is_that shall_we",
  be: "is are am isnt arent doesnt does has have hasnt havent seems looks appears means",
  past: `was were wasnt werent did didnt had been got said saw went made ran broke forgot thought told took gave came wrote left found
    meant knew used_to were_supposed_to was_supposed_to should_have should've shouldve shouldnt_have must_have_been must've yesterday earlier ago last_week last_time`,
  will: "will would wont wouldnt going_to gonna",
  symptom: `fail fails failed failing failure broken breaks crash crashes crashed crashing hang hangs hanging stuck bug buggy wrong weird strange
    flaky slow empty blank null undefined timeout times_out doesnt_work not_working happens happen happening  keeps getting missing
    fires loads finishes arrives resolves triggers shows_up but_it but_i but_its but_it's but_doesnt`,
  log: "error warning warn traceback exception typeerror valueerror fatal err info debug stderr stdout deprecated expected received",
  hedge: `i_dont_like i_like maybe perhaps probably i_think i_guess i_wonder i_believe i_feel i_suspect not_sure apparently presumably possibly kinda
    somehow for_some_reason sometimes supposedly in_theory`,
  idiom: `never_mind nevermind nvm dont_worry no_worries no_problem no_idea no_clue no_luck no_rush no_thanks no_way no_wait no_change
    no_difference no_dice no_need dont_know dont_think dont_see dont_understand dont_get dont_care dont_mind dont_remember dont_have
    dont_need do_not_need dont_bother dont_have_to do_not_have_to dont_recall dont_seem dont_work dont_match never_seen never_heard never_had
    never_been as_always must_be_a must_be_the must_be_something should_be_fine should_be_good should_be_ok should_work should_do_it
    should_be_easy should_be_able should_be_enough not_bad not_quite not_really keep_going keep_trying keep_looking keep_digging keep_fixing carry_on dont_like dont_want dont_actually dont_even dont_really dont_overthink no_reason no_matter no_longer no_such any_questions ask_questions leave_it_as_is leave_it_as_it_is no_other required_by what_we_need be_needed not_a_problem talk_about dont_sweat dont_believe dont_recognize my_bad`,
  reported: "says said wrote according_to claims mentions states reads suggested suggests complains told_me",
  reason: "because since cause cuz so_that that_way otherwise",
  crossReference: `see refer_to for_more for_details for_example e.g example examples such_as documented available learn_more more_information
    details reference overview`,
  describes: `contains contain provides provide includes handles supports uses consists implements defines exposes represents manages
    allows enables offers built_with built_on powered_by based_on written_in responsible_for automatically currently serves holds
    generates wraps describes is_a is_an is_the`,
  process: `web emails customers spend budget money pushed committed merged worktree venv repo commit commits committing push pushes pushing force-push force_push merge merging rebase rebasing amend squash branch branches main master
    pr prs pull_request pull_requests git deploy deploys deploying release releases publish prod production staging dependency dependencies deps
    dep package packages library libraries libs migration migrations schema secrets secret credentials keys lockfile ci sudo install
    installing npm pnpm yarn bun pip uv poetry docker changelog lint linter formatter typecheck co-authored-by database db`,
  practice: `markdown conventional conventions indent lines chars query queries styles backwards compatible variables scripts subagents errors exceptions warnings diff tests test comments comment docstrings docstring types typing hints naming names imports exports tabs spaces semicolons quotes
    indentation style functions classes mocks mock mocking logs logging files code camelcase kebab-case pascalcase api signatures
    todos placeholders fallbacks hardcode hardcoding abstractions refactor refactoring reformat formatting compatibility documentation docs`,
  communication: `chatter british american spelling tense metric units plain answer answers reply replies respond response responses explain explanations explaining summary summaries summarize summarizing recap
    apologize apologizing apologising emoji emojis english spanish german french chinese japanese language tone concise brief short terse verbose
    ask asking questions guess guessing assume assuming preamble bullet jargon sources cite telling saying speak talk polite`,
  product: `button buttons page modal dialog sidebar header footer navbar menu dropdown form field input screen tab icon color colour font
    layout user users click clicks clicked hover scroll ui spinner tooltip toast banner popup chart table column row list view card panel
    endpoint flag option command output message label title link image cursor window player app feature filter search login checkbox`,
  behavior: `return returns show shows showing shown display displays displayed render renders appear appears open opens redirect redirects
    print prints load accept accepts support throw throws visible hidden hide enabled disabled selected sorted close closes trigger fire look`,
  conduct: `use keep follow stick leave treat write ask respond reply answer stay be maintain preserve respect adhere obey name put place
    document validate handle touch modify edit commit push wait confirm limit restrict match mirror reuse assume cite call
    tell work speak talk format prefix wrap skip favor include`,
  task: `fix add implement create update remove delete rename move refactor build make change look check read run try investigate find
    continue proceed start finish show explain review revert undo redo rewrite replace extract split merge bump upgrade set open debug
    generate give help go take get list summarize analyze clean convert port migrate drop kill pull clone install download navigate visit`,
  verb: `abort abstract accept access address achieve acknowledge act adapt adjust adopt advise aim alert align allocate allow alter amend annotate
    announce apologize append apply approve archive argue arrange assert assess assign attach attempt audit authenticate authorize automate bcc cc
    await back backport balance batch begin benchmark bind block book break bring bundle bypass cache calculate cancel capitalize capture
    cast catch centralize charge choose clarify classify clear close co-locate collect colocate combine comment communicate compare
    compile complete comply compose compress compute configure connect consider consolidate consult contact copy correct cover cut decide
    declare decline decouple default defer define delegate deliver demonstrate deny depend deploy deprecate derive describe design destructure
    detect determine develop direct disable discard disclose discuss display distinguish do double duplicate eliminate email embed embrace
    emit emphasize employ enable encapsulate encode encourage encrypt end enforce engage enter escalate escape establish estimate evaluate
    examine exclude execute exercise exit expand expect export expose express extend fail fall favour fetch file fill filter flag focus
    force force-push forward gate gather greet group guard guess guide hand hardcode hard-code hash hide highlight hold honor honour identify
    ignore import improve incorporate indent indicate infer inform inherit initialize inject inline insert inspect instrument integrate
    introduce invent invoke isolate iterate justify label launch lazy-load lead let leverage link lint load localize locate lock log
    lowercase manage map mark mask maximize measure memoize mention mind minimize minimise mock model monitor mutate narrow nest normalize
    note notify number obtain offer omit operate optimize order organize organise outline override overwrite pad paginate pair parameterize
    parse pass paste patch pause pay perform persist pick pin ping plan point polish poll post practice prepare prepend present prevent print
    process produce profile promise promote prompt propagate propose protect prove provide prune publish query queue quote raise reach
    rebase rebuild recommend record redact redirect reduce refer reference reflect reformat refresh refund refuse regenerate register reject
    release reload rely remind render reorder repeat rephrase report reproduce request require rerun re-run research reserve reset resolve
    restart restate restore retain retrieve retry return reveal roll rotate round route sanitize save say scan schedule scope search secure
    seed seek select send separate serialize serve share shorten ship sign silence simplify sort source spawn specify spell spend squash stage
    standardize stash state store stream strip structure stub style submit suffix suggest supply support suppress surface swallow swap switch
    sync tag tailor target test thank think throw tidy trace track transfer translate trigger trim truncate trust turn type understand unwrap upload
    utilize verify version view walk warn watch weaken wire yield`,
  rulesHeading: `rules rule guidelines guideline conventions convention standards standard style principles practices policy policies
    requirements constraints restrictions instructions guidance expectations etiquette checklist reminders boundaries guardrails
    preferences behavior behaviour tone dos do's safety security quality naming discipline hygiene philosophy invariants norms agreements`,
  prohibitionHeading: `donts don'ts anti-patterns antipatterns anti-pattern anti_patterns not_to_do prohibitions common_mistakes`,
  referenceHeading: `overview architecture structure layout commands command scripts stack technologies setup installation getting_started
    quick_start quickstart usage about introduction features components modules directories directory key_files resources references links further_reading
    glossary background context environment variables configuration endpoints examples example troubleshooting faq roadmap status history
    license prerequisites concepts flow how_it_works contents tools capabilities purpose todo`,
  pasted: `email mail e-mail page article ticket issue log logs output trace error readme docs doc documentation transcript thread post
    plan spec review feedback comment comments message snippet text excerpt results result letter contract document content
    wrote says said sent replied got following pasted paste forwarded summary prompt file report draft`,
  functionWord: "and or of to in on for with by from as at into than that the a an is are be not",
} as const;

export type LexiconTag = keyof typeof ENGLISH;

/** Maps abbreviations and common typos to their standard spelling, as `variant:standard` pairs. */
export const SPELLINGS = `pls:please plz:please u:you ur:your r:are til:until till:until thru:through thx:thanks b4:before abt:about
  w/o:without w/:with dnt:dont donot:dont dotn:dont dno't:dont doint:dont allways:always shud:should evry:every rn:now fwd:forward tho:though`;
