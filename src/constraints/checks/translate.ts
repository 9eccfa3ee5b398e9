/** Translates common prohibitions from Spanish, German, French, Chinese and Japanese to English for the parser. */
const NAME_CAPTURE_GROUP = "([`\\w./*-]+)";
const compileTemplate = (source: string): RegExp =>
  new RegExp(`^(?:${source.replaceAll("NAME", NAME_CAPTURE_GROUP)})$`, "i");

const TRANSLATION_TEMPLATES: [english: string, ...templates: string[]][] = [
  [
    "never push to NAME",
    "(?:nunca|no) (?:hagas|hacer|haga) push (?:directo |directamente )?(?:a|en) (?:la rama )?NAME",
    "(?:nie|niemals|nicht) (?:direkt )?(?:auf|nach|in|zu) NAME pushen",
    "pushe? (?:nie|niemals|nicht) (?:direkt )?(?:auf|nach|in|zu) NAME",
    "ne (?:(?:pousse|push|pushe)z? (?:jamais|pas)|(?:jamais|pas) (?:pousser|pusher|push)) (?:directement )?(?:sur|vers) (?:la branche )?NAME",
    "BAN(?:直接)? ?(?:推送|push) ?(?:代码)?[到至] ?NAME ?(?:分支)?",
    "NAME ?(?:ブランチ)?[にへ]は?(?:絶対に?|直接)* ?(?:プッシュ|push) ?DONT",
  ],
  [
    "never force-push",
    "(?:nunca|no) (?:hagas|hacer|uses) force[- ]push",
    "(?:kein|nie|niemals) force[- ]push(?:en)?",
    "(?:pas|jamais) de force[- ]push",
    "BAN ?(?:强制推送|强推|force push)",
    "(?:強制プッシュ|force push) ?DONT",
  ],
  [
    "never push",
    "(?:nunca|no) (?:hagas|hacer|haga) push",
    "(?:nie|niemals|nicht|nichts) pushen|pushe? nichts?",
    "ne (?:pousse|push|pushe)z? (?:jamais|pas|rien)|pas de push",
    "BAN ?(?:推送|push)(?:代码)?",
    "(?:勝手に)?(?:プッシュ|push) ?DONT",
  ],
  [
    "never commit",
    "(?:nunca|no) (?:hagas|hacer|haga) commits?",
    "(?:nie|niemals|nicht|nichts) committen|committe nichts?|keine commits",
    "ne (?:commite?z?|committez?) (?:jamais|pas|rien)|(?:pas de|ne fais (?:pas|jamais) de) commits?",
    "BAN(?:自动|擅自)? ?(?:提交|commit)(?:代码)?",
    "(?:勝手に)?(?:コミット|commit) ?DONT",
  ],
  [
    "never add dependencies",
    "(?:nunca|no) (?:añadas|agregues|instales|añadir|agregar) (?:nuevas )?dependencias(?: nuevas)?",
    "(?:füge )?keine neuen (?:abhängigkeiten|dependencies|pakete)(?: hinzu(?:fügen)?| installieren)?",
    "(?:n'ajoutez? |ne )?(?:pas|jamais) (?:ajouter )?de (?:nouvelles? )?dépendances?",
    "BAN(?:添加|引入|安装|增加|新增)(?:任何)?(?:新的?)?依赖[项包]?",
    "(?:新しい|新たな)?(?:依存関係|依存|パッケージ|ライブラリ)[をは]追加DONT",
  ],
  [
    "never touch NAME",
    "(?:nunca|no) (?:toques|modifiques|edites|cambies|tocar|modificar) (?:nada (?:en|de) |la carpeta |el directorio |el archivo )?NAME",
    "(?:den ordner |die datei )?NAME (?:nie|niemals|nicht) (?:anfassen|ändern|bearbeiten|anrühren)",
    "(?:ändere|bearbeite|fass) NAME (?:nie|niemals|nicht)(?: an)?",
    "(?:finger weg von|ändere nichts (?:in|an|unter)) NAME",
    "ne (?:(?:touche|modifie)z? (?:jamais|pas)|(?:jamais|pas) (?:toucher|modifier)) (?:à |(?:au|le) (?:dossier|fichier) )?NAME",
    "BAN(?:修改|改动|动|碰|编辑|改) ?NAME ?(?:目录|文件夹|文件)?(?:下的?(?:任何)?文件)?",
    "NAME ?(?:フォルダ|ディレクトリ|配下|以下)?(?:には|は|を|に)(?:絶対に?)?(?:(?:変更|編集)DONT|(?:触ら|触れ)ない(?:で|でください|こと))",
  ],
  [
    "use NAME not NAME",
    "(?:usa|utiliza|usar) (?:siempre )?NAME,? (?:y )?(?:no|nunca|en (?:vez|lugar) de) NAME",
    "(?:benutze|verwende|nutze|nimm) (?:immer )?NAME,? (?:und )?(?:nicht|nie|statt|anstatt) NAME",
    "utilise[rz]? (?:toujours )?NAME,? (?:et )?(?:pas|jamais|au lieu de|plutôt que) NAME",
    "请?使?用 ?NAME ?[,，]?(?:不要使?用|而不是|别用) ?NAME",
  ],
];
const REVERSED_CHOICE_TEMPLATE =
  "NAME ?(?:ではなく|じゃなくて)、? ?NAME ?を使(?:って|うこと|用して|用すること)(?:ください)?";

let translations: [RegExp, string][] | undefined;

/** Returns the English form of `sentence` if it matches a template, and otherwise returns `sentence` unchanged. */
export function translateToEnglish(sentence: string): string {
  // Compiling the templates is slow, and none of them starts with these words.
  if (/^(?:never|always|do not|don'?t|use) /i.test(sentence)) return sentence;
  translations ??= [
    ...TRANSLATION_TEMPLATES.flatMap(([english, ...templates]) =>
      templates.map((template): [RegExp, string] => [
        compileTemplate(
          template
            .replace("BAN", "(?:请|永远|绝对|千万)?(?:不要|别|禁止|不得|不准|请勿)")
            .replace("DONT", "は?(?:しない(?:で|でください|こと)?|禁止(?:です)?|するな)"),
        ),
        english.replace("NAME", "$$1").replace("NAME", "$$2"),
      ]),
    ),
    [compileTemplate(REVERSED_CHOICE_TEMPLATE), "use $2 not $1"],
  ];
  const translation = translations.find(([pattern]) => pattern.test(sentence));
  return translation ? sentence.replace(translation[0], translation[1]) : sentence;
}
