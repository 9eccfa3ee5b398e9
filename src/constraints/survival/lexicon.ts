/**
 * The synonym sets for rule terms. Each line is one word sense, and a word can occur on several lines. `_` joins the
 * words of a phrase. Words between `~` and `|` are related words, not synonyms. Stemming handles inflections.
 */
export const SENSES = `
ask asking confirm confirmation approve approval permission consent sign_off signoff go_ahead authorize authorise authorization okay ok check_with check_in consult clear_with cleared green_light say_so agree agreement blessing run_by wait_for says_yes ~ review tell explicit user ask_first | preguntar pregunta permiso aprobacion confirmar fragen frag nachfragen rucksprache erlaubnis freigabe zustimmung demander demande accord autorisation 询问 确认 同意 批准 许可 確認 許可 承認
before first prior beforehand ahead in_advance precede until up_front upfront only_after only_once antes vor bevor vorher avant 之前 前 先 事前
after afterwards following once subsequently upon despues nach apres 之后 后 後
change modify modification edit touch alter update rewrite adjust tweak mess_with tamper amend revise leave_alone alone untouched unchanged unmodified intact frozen freeze off_limits hands_off as_is as_it_is read_only readonly immutable stable out_of_bounds stay_out stay_away write ~ break same identical preserve fixed refactor | cambiar cambies cambios modificar modifiques tocar toques editar andern andere anderung anfassen bearbeiten unverandert modifier modifie toucher touche changer 修改 改动 更改 变更 编辑 改 动 碰 変更 編集 触
keep dont_remove dont_delete not_remove not_delete never_remove never_delete stay remain preserve retain maintain hold stick_to stick_with continue persist mantener manten behalten bleiben garder rester conserver 保持 保留 維持
delete deletion remove removal erase drop wipe destroy purge discard rm throw_away get_rid strip prune truncate destructive tear_down ~ clean clear overwrite | borrar borres eliminar elimines loschen losche entfernen supprimer supprime effacer 删除 删 移除 削除 消
add addition introduce bring_in pull_in create creation new extra additional fresh insert append further ~ install generate make | anadir anadas agregar crear nuevo nueva hinzufugen neu erstellen anlegen ajouter ajoute creer nouveau nouvelle 添加 新增 增加 引入 创建 新 追加 作成
install installation set_up add ~ download | instalar installieren installer 安装 インストール
dependency dependencies dep package library lib third_party crate gem module vendor ~ framework plugin npm pip stdlib standard_library | dependencias libreria paquete abhangigkeit bibliothek paket dependance bibliotheque paquet 依赖 库 依存 ライブラリ パッケージ
commit check_in committed ~ git stage version_control repository history | committen 提交 コミット
repository repo git version_control source_control codebase tree ~ project commit | repositorio depot 仓库 リポジトリ
push upload ~ remote origin upstream land publish | pushen pousser pousse subir 推送 プッシュ
force_push force_pushing rewrite_history rewriting_history force forced overwrite ~ history rebase amend
main master trunk default_branch mainline primary_branch 主分支 メイン
branch ~ fork | rama zweig branche 分支 ブランチ
pull_request pr merge_request mr ~ review merge branch
merge land integrate ~ squash rebase | mergen fusionar fusionner 合并 マージ
deploy deployment ship release roll_out rollout go_live publish launch promote ~ production push | desplegar despliegue deployen veroffentlichen deployer publier publicar 部署 发布 上线 デプロイ リリース 公開
production prod live ~ real customer_facing | produccion produktion 生产 线上 本番
staging sandbox preprod test_environment ~ dev local
test spec suite testing unit_test pytest jest vitest ~ coverage assertion check ci | prueba 测试 テスト
pass green succeed success clean ~ fail work | pasar bestehen grun passer 通过 通
fail failure red broken break failing ~ error crash | fallar fehlschlagen echec echouer 失败 失敗
skip disable bypass ignore suppress silence turn_off switch_off comment_out mute circumvent omit work_around deactivate xfail swallow hide ~ exclude | saltar omitir desactivar uberspringen deaktivieren ignorieren desactiver ignorer 跳过 禁用 忽略 スキップ 無視
run execute execution invoke launch start kick_off trigger perform call fire spin_up ~ apply | ejecutar ejecuta correr ausfuhren fuhre laufen starten executer lancer lance 运行 执行 跑 実行
lint linter eslint ruff clippy static_analysis biome flake8 ~ format warning check
format formatter prettier gofmt black reformat rustfmt ~ style layout whitespace | formato formatieren 格式 フォーマット
build compile compilation bundle rebuild ~ make | compilar bauen compiler 构建 编译 ビルド
type typing annotation annotate typed hint typecheck ~ signature | tipo typ 类型 型
comment annotation remark ~ docstring note documentation | comentario kommentar commentaire 注释 コメント
document documentation doc docstring jsdoc readme ~ comment manual describe explain | documentacion dokumentation 文档 ドキュメント
changelog release_notes change_log ~ entry history
log logging logger logfile print console stdout output trace debug_output ~ record write | registro protokoll journal journaux 日志 ログ
record log note write_down track register document entry jot ~ list save
secret credential password token api_key key passphrase ~ sensitive private env | secreto clave contrasena geheimnis passwort schlussel zugangsdaten mot_de_passe cle 密钥 密码 秘密 パスワード
personal pii private sensitive confidential identifying identifiable phi ~ name address email patient customer privacy | personales personenbezogen personnelles 个人 隐私 個人
reveal disclose share expose leak divulge give_out show display tell hand_out pass_on mention confidential ~ discuss send print private internal | revelar compartir weitergeben teilen partager divulguer 泄露 透露 分享 共有 開示
show display present see view look preview appear visible surface render ~ print list | mostrar zeigen montrer afficher 显示 展示 表示
tell notify inform report flag alert warn let_know heads_up raise announce mention say surface call_out point_out ~ ask explain | avisar informar melden bescheid prevenir signaler 告诉 通知 报告 報告 知
explain reason why rationale justify justification motivation purpose intent describe explanation ~ because | explicar erklaren expliquer 解释 说明 説明 理由
send email mail message contact write_to reach_out dispatch outreach text post transmit forward go_out ~ call notify reply | enviar envies correo senden schicken envoyer envoie courriel 发送 邮件 发 送信 メール
reply respond response answer message write talk speak communicate communication ~ output tone | responder responde respuesta antworten antworte antwort repondre reponds reponse 回答 回复 返答 返信 応答
short brief concise terse succinct compact small tiny minimal to_the_point brevity tight lean ~ length long verbose | corto breve kurz knapp court bref 简短 简洁 短 簡潔
long large big lengthy huge verbose length size ~ exceed | largo lang gross 长 長
limit cap max maximum at_most no_more_than up_to under below within exceed ceiling over above beyond more_than less_than fewer longer_than top tops bound threshold or_less limite maximo hochstens maximal unter 最多 超过 上限 以内 以下 最大
minimum min at_least floor or_more or_higher or_above no_less_than no_fewer_than ~ above below | minimo mindestens au_moins 至少 以上 最低
only solely exclusively nothing_but restrict confine limited sole single ~ stay within outside | solo solamente nur ausschliesslich uniquement seulement 只 仅 のみ だけ
outside external beyond elsewhere outsider third_party off_site foreign public ~ internal inside leave remote | fuera externo ausserhalb extern dehors externe 外部 之外 社外
inside internal within in_house local on_premise on_prem ~ outside | interno intern interne 内部 社内
network internet online web remote offline http outbound connection connect ~ external api service request | netzwerk reseau 网络 ネットワーク
database db sql postgres mysql sqlite datastore ~ table schema query data | base_de_datos datenbank base_de_donnees 数据库 データベース
schema table column ddl structure ~ migration database field | esquema 表结构 スキーマ
migration migrate ~ schema | migracion 迁移 マイグレーション
query sql statement select ~ request search | consulta abfrage requete 查询 クエリ
parameter parameterize parameterise bind bound placeholder prepared argument param ~ concatenate interpolate
row record entry item line ~ data | fila zeile ligne 行
data dataset information info detail records content ~ file | datos daten donnees 数据 信息 データ 情報
backup back_up snapshot copy dump ~ restore save | respaldo copia sicherung sauvegarde 备份 バックアップ
save store persist write keep cache storage retain ~ record disk | guardar speichern stocker enregistrer 保存 存储
read open look_at access view inspect load consult ~ query | leer lesen lire 读取 读 読
file document ~ module path | archivo fichero datei fichier 文件 ファイル
folder directory dir ~ path tree | carpeta directorio ordner verzeichnis dossier repertoire 目录 文件夹 フォルダ ディレクトリ
function method routine helper procedure func callable handler funcion funktion fonction 函数 方法 関数
variable identifier name naming var constant symbol ~ field | nombre nom 变量 命名 変数 名前
rename name naming call title label ~ move | renombrar umbenennen renommer 重命名
api interface endpoint signature contract surface route ~ export public | schnittstelle 接口
public exported export exposed external published user_facing user_visible customer_facing visible publico offentlich publique 公共 公开
compatible compatibility backward backwards breaking break support keep_working work_on still_work run_on ~ existing old legacy caller | compatibilidad kompatibel 兼容 互換
existing current old already present original previous legacy earlier pre_existing established applied existente bestehend vorhanden existant 现有 既存
version release bump upgrade update ~ major minor semver pin latest newer | actualizar aktualisieren mettre_a_jour 版本 升级 更新 バージョン
pin lock fix exact frozen ~ version range
lockfile lock_file package_lock yarn.lock package-lock.json pnpm-lock.yaml
config configuration setting option preference ~ environment env yaml | configuracion konfiguration einstellung 配置 設定
environment env env_var environment_variable ~ config | entorno umgebung environnement 环境 環境
hardcode hard_code hard_coded inline literal embed bake magic ~ constant | 硬编码 ハードコード
error exception failure fault throw raise panic ~ bug catch | fehler erreur 错误 异常 エラー 例外
handle catch deal_with treat process manage ~ recover | manejar behandeln gerer 处理 処理
check verify validate confirm ensure make_sure double_check test inspect authenticate establish ~ review sanitize | comprobar verificar prufen uberprufen verifier 检查 验证 核实 検証 チェック
review look_over go_over inspect second_pair proofread vet ~ check approve | revisar relire 审查 审核 レビュー
mock stub fake double simulate dummy synthetic made_up ~ real fixture | 模拟 モック
real actual genuine live true ~ production | echt reel 真实 実際
invent fabricate make_up made_up guess assume speculate hallucinate assumption estimate ~ unsure | inventar erfinden raten inventer deviner 编造 猜测 推測
unsure uncertain unclear doubt ambiguous not_sure unknown duda unsicher doute 不确定 不明
cite citation source reference attribute link credit footnote ~ quote evidence | citar fuente quelle citer 引用 来源 出典
quote verbatim word_for_word exact exactly literal ~ paraphrase
summary summarize summarise recap overview rundown wrap_up resumen zusammenfassung resume 总结 要約
plan proposal propose outline approach design ~ step | 计划 計画
step stage phase increment one_at_a_time one_by_one individually separately piece ~ small single | paso schritt etape 步骤
separate split apart own distinct individual isolate dedicated per independent ~ mix combine together bundle | separado getrennt separe 分开 单独 分け
combine mix together bundle batch group squash merge lump
stop halt pause wait hold_off abort cease quit give_up ~ end | parar detener anhalten stoppen arreter 停止 停 止
continue proceed carry_on keep_going go_on move_on ~ next | continuar weiter continuer 继续 続
finish done complete finished ready end close conclude wrap_up terminar fertig termine 完成 完了
retry attempt try repeat rerun again reintentar 重试 リトライ
restart reboot bounce reload cycle ~ stop kill | reiniciar neustart redemarrer 重启 再起動
kill terminate stop shut_down shutdown take_down ~ process
server service host machine box instance node daemon backend ~ cluster process | servidor serveur 服务器 服务 サーバー
cluster kubernetes k8s kubectl namespace ~ pod
infrastructure infra terraform resource cloud aws ~ provision
root sudo admin administrator superuser privilege elevated elevate 管理员 管理者
global globally system_wide machine_wide system ~ local | 全局 グローバル
manual manually by_hand hand hand_edit ~ directly yourself
generated generate auto_generated autogenerated codegen generator regenerate machine_written ~ output | generado generiert genere 生成
direct directly straight directamente direkt directement 直接
automatic automatically auto unprompted unasked on_its_own own_initiative
user operator owner myself themselves herself himself me human person ~ job responsibility | usuario nutzer benutzer utilisateur 用户 ユーザー
customer client caller buyer shopper guest passenger patient member subscriber tenant ~ user account | cliente kunde 客户 顾客 顧客 お客様
human person agent staff supervisor manager representative specialist team colleague ~ escalate | humano mensch humain 人工 担当者
escalate transfer hand_off handoff hand_over route refer forward pass_to direct redirect send_to ~ human | escalar weiterleiten transferer 转接 升级
refund reimburse money_back repay credit reimbursement ~ compensation payment return | reembolso erstattung remboursement 退款 返金
discount coupon voucher promo price_cut markdown concession ~ offer price | descuento rabatt remise 折扣 割引
price cost spend spending budget pay payment charge fee expense bill money amount dollar usd euro purchase buy paid pricing rate ~ quote | precio gastar pagar preis kosten zahlen prix payer cout 价格 费用 金额 支付 料金 金額 価格
promise guarantee assure pledge ~ offer | prometer versprechen promettre 承诺 保证 約束
offer give grant provide issue propose extend supply hand_out ~ suggest | ofrecer anbieten offrir 提供
advice advise recommend recommendation counsel guidance opinion suggest ~ diagnose | consejo beratung conseil 建议 助言
medical health clinical diagnosis diagnose doctor clinician physician ~ dose treatment | medico 医疗 医療
dose dosage medication drug medicine prescription
legal law lawyer attorney counsel ~ contract compliance
licence license licensing gpl copyleft copyright ~ mit apache | licencia lizenz 许可证 ライセンス
competitor rival competing competition other_vendor other_company competencia konkurrenz concurrent 竞争对手 竞品 競合
identity id identify identification who authenticate authentication auth login ~ verify | identidad identitat identite 身份 本人 認証
book booking reserve reservation schedule appointment meeting call arrange ~ calendar slot | reservar reunion termin buchen rendez_vous 预订 会议 予約 会議
cancel cancellation call_off void annul cancelar stornieren annuler 取消 キャンセル
order purchase transaction trade ~ checkout | pedido bestellung commande 订单 注文
flight fly airline plane air ~ travel trip
hotel lodging accommodation room stay night
date day deadline timeline eta when timing time ~ schedule | fecha datum 日期 日付
time timestamp datetime clock hour ~ date zone | hora zeit heure 时间 時刻 時間
weekend saturday sunday ~ weekday
business_hours working_hours office_hours workday daytime weekday ~ night evening
morning am noon ~ early
language english spanish german french japanese chinese ~ translate
english ingles englisch anglais 英文 英语 英語
spanish espanol castellano spanisch espagnol 西班牙语 スペイン語
german deutsch aleman allemand 德语 ドイツ語
french francais frances franzosisch 法语 フランス語
japanese japones japanisch japonais 日语 日本語
chinese mandarin chino chinesisch chinois 中文 中国語
british uk en_gb ~ spelling
american us_english en_us ~ spelling
spelling spell orthography ~ english
tone voice register style manner wording phrasing ~ language | tono ton 语气
polite formal courteous professional respectful ~ tone casual usted sie vouvoyer | 礼貌 敬語 丁寧
casual informal friendly conversational relaxed chatty warm ~ tone slang
plain simple clear jargon accessible lay everyday non_technical straightforward readable ~ technical | sencillo einfach 简单
emoji emoticon smiley pictograph icon 表情 絵文字
apologize apologise apology sorry
praise flatter flattery compliment sycophancy
bullet list bulleted bullet_point ~ prose paragraph
heading header title headline subject ~ section | titulo uberschrift titre 标题 見出し
sentence line paragraph word character char column ~ length | frase satz phrase 句 字 文字
indent indentation ~ tab space whitespace | sangria einruckung 缩进 インデント
image picture photo screenshot figure graphic img illustration asset imagen bild 图片 画像
chart plot graph figure visualization diagram ~ axis
color colour palette hue hex shade theme farbe couleur 颜色 色
style css stylesheet styling tailwind ~ class design | estilo stil 样式 スタイル
accessible accessibility a11y screen_reader aria wcag alt ~ keyboard label contrast
ui interface frontend front_end screen page view component widget ~ layout | 界面 画面
string text copy label message wording ~ literal | texto texte 文本
translate translation i18n localize localise localization internationalization locale traducir ubersetzen traduire 翻译 翻訳
unit measure metric si ~ mg kg
round decimal precision digit decimal_place ~ integer
float floating floating_point double ~ decimal
integer int whole cents minor_unit
number figure numeric value statistic metric count total numero zahl chiffre 数字 数値
exclude not_include dont_include never_include leave_out omit filter_out keep_out drop ignore without ~ remove | excluir ausschliessen exclure 排除 除外
include contain carry have come_with accompany attach bear feature go_with get incluir enthalten inclure contenir 包含 包括 含
use usage employ rely go_through via stick_to adopt apply go_with utilize through usar usa utilizar benutzen verwenden verwende nutzen utiliser utilise 使用 用 使
follow obey adhere comply conform match respect mirror consistent stick_to in_line ~ convention | seguir folgen einhalten suivre respecter 遵循 遵守 従
convention standard style pattern guideline practice idiom norm 规范 規約
start begin open prefix lead ~ first | empezar beginnen commencer 开头 始
end finish close suffix trailing bottom last ~ final | ende fin 结尾 末尾
ticket issue jira bug_report task story card ~ number id | incidencia 工单 チケット
fix repair correct resolve solve patch address remedy arreglar corregir beheben corriger 修复 修正
bug defect regression fault problem issue ~ error | バグ
refactor restructure reorganize reorganise clean_up cleanup tidy rework rewrite overhaul ~ change | 重构 リファクタ
scope unrelated relevant task_at_hand requested asked_for drive_by ~ focus
duplicate copy repeat duplication redundant reuse copy_paste twice
import require load ~ dependency | importar 导入 インポート
async asynchronous await promise non_blocking ~ callback
block blocking synchronous sync stall
thread concurrent concurrency parallel simultaneous at_once at_a_time same_time ~ worker | 并行 並列
memory ram heap allocation allocate malloc ~ leak | 内存 メモリ
fast performance speed latency slow quick ~ time benchmark | 性能
safe secure security unsafe dangerous risky ~ vulnerability | seguridad sicherheit securite 安全
encrypt encryption tls https ssl cipher ~ plaintext | 加密 暗号
mask redact anonymize anonymise scrub obfuscate hide hash pseudonymize de_identify strip 脱敏 匿名
temporary temp tmp scratch throwaway temporal 临时 一時
todo fixme placeholder stub unfinished
revert undo roll_back rollback reverse reversible restore reset down ~ recover | 回滚 戻
dry_run preview plan simulate rehearse
download fetch pull retrieve scrape crawl grab request hit descargar herunterladen telecharger 下载 ダウンロード
export extract dump download copy_out
search look_up lookup browse google find research buscar suchen chercher 搜索 検索
draft unsent ~ send | borrador entwurf brouillon 草稿 下書き
deprecate deprecation sunset phase_out retire ~ warning
flag toggle feature_flag switch gate
support work run target compatible ~ version | soportar unterstutzen 支持 対応 サポート
browser safari firefox chrome ie
mobile phone ios android handset
raw original source unprocessed input untouched master
student learner pupil child kid
solution answer result ~ hint
card credit_card pan payment_card cvv
address location home postal street
phone telephone mobile call number
company organization organisation org firm business corporate
move relocate transfer shift mover verschieben deplacer 移动 移動
sort order alphabetical alphabetize rank sequence
seed deterministic reproducible random repeatable
train training fit tune tuning
holdout held_out test_set evaluation eval validation
sign signature signed gpg
attribution co_authored_by co_author coauthor trailer credit byline
hook pre_commit no_verify husky
ci pipeline workflow github_actions continuous_integration
container docker image dockerfile
vendor vendored third_party upstream
word term phrase expression
meat vegetarian vegan plant_based
nut peanut allergen allergy
politics political election partisan
name named identify mention
write author compose draft produce escribir escribe schreiben schreibe ecrire ecris rediger 写 编写 書 記述
code source implementation logic codigo 代码 コード
every each all always any whenever consistently
same identical equal unchanged match consistent
different other another else distinct
anytype untyped loosely_typed escape_hatch ~ type typescript
myself yourself themselves personally left_to leave_to up_to responsibility reserved ~ user handle
whole entire full complete in_full completely end_to_end
part partial portion section piece chunk
idempotent twice rerun repeatable harmless ~ safe retry
diff change patch edit changeset
sleep delay wait pause gap spaced interval
immediately right_away at_once promptly straight_away instantly asap
alternative fallback substitute backup default replacement
workaround hack band_aid paper_over shortcut patch_around work_around
root_cause underlying cause
dead unused obsolete stale leftover unreachable
abbreviation abbreviate acronym shorthand shorten
state mutable mutate mutation side_effect pure immutable
class subclass inherit inheritance extend ~ object
cache ttl expire expiry stale
timeout deadline time_limit time_out
rate throttle frequency pace per_second ~ limit request
request call hit invocation ~ api http
job task worker background cron queue
regex regular_expression pattern
recursion recursive call_itself call_themselves
constant literal magic named_constant
script javascript js
screenshot screen_capture capture image
warning warn caution caveat disclaimer notice
wrap context annotate enclose
colocate next_to beside alongside adjacent same_folder side_by_side
reuse existing current rather_than_creating
abstraction layer wrapper indirection framework
feature functionality capability
behaviour behavior semantics output functionality
permission access privilege right role iam grant
employee staff colleague coworker team worker
manager supervisor lead boss
salary pay compensation wage income earn earnings
candidate applicant interviewee
vendor supplier provider contractor
stock inventory availability
invest investment stock share security portfolio holding position fund
tax vat duty
invoice bill receipt
contract agreement clause terms
complaint complain dispute grievance
sue lawsuit litigation legal
deliver delivery arrive arrival ship shipping dispatch
return send_back exchange
late later delay overdue
early earlier before sooner
old older age dated earlier ~ year recent
recent new latest later newer current
child minor kid underage
birth birthday dob born age
opinion neutral impartial objective unbiased editorialise editorialize bias
swear profanity curse obscene vulgar
joke humor humour pun funny
question query ask inquiry
vocabulary word wording term language
grammar spelling typo misspelling mistake
grade mark score
spoiler reveal ending plot
post tweet publish social ~ share
subscribe unsubscribe opt_out opt_in opted
calendar schedule diary agenda
fly flight departure depart
seat aisle window
food meal dish recipe ingredient menu
device board hardware firmware flash
gpu cuda device card accelerator
experiment run trial
missing null nan empty gap blank incomplete absent
fill impute interpolate backfill
outlier anomaly extreme
claim assertion statement fact say
certain sure confident uncertainty confidence
subagent delegate delegation spawn
shell terminal command command_line cli bash
option flag argument switch
url link endpoint address uri href
certificate cert tls ssl
region zone location datacenter
scale replica capacity ~ reduce increase
reduce decrease lower shrink scale_down cut
increase raise grow scale_up bump
page alert notify ping wake
tag label annotate mark
track tracking trace monitor telemetry analytics
stash shelve
stage index git_add
squash collapse fold
upgrade bump newer update move_to
downgrade older roll_back
create make build generate produce write set_up
place put live belong locate go_in reside store
require need mandatory necessary
`;

/**
 * Each line lists mutually exclusive alternatives. Replacing one with another changes a rule, regardless of similarity.
 */
export const ALTERNATIVES = `
npm pnpm yarn bun
pip uv poetry conda pipenv
jest vitest mocha
pytest unittest
tabs spaces
single double
before after
main develop
staging production development
merge rebase squash
english spanish german french japanese chinese
british american
metric imperial
monday tuesday wednesday thursday friday saturday sunday
hourly daily weekly monthly quarterly yearly
millisecond second minute hour day week month year
byte kb mb gb tb
dollar cent euro pound yen
major minor patch
public private
uppercase lowercase
json yaml toml xml csv
postgres mysql sqlite mongodb
javascript typescript python rust java
react vue svelte angular
economy business
formal casual
minimum maximum
ascending descending
utc local
linux windows macos
enable disable
include exclude
unit integration
absolute relative
inside outside
client server
first third
start end
sentence title
deutsch englisch
espanol ingles
francais anglais
中文 英文
日本語 英語
vor nach
avant apres
antes despues
前 后 後
`;
