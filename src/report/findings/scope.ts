import type { AuditedWrite } from "../../audit/audit-data.ts";
import { formatCount } from "../../util/format.ts";
import { formatList, SCOPE_SOURCE_LABELS } from "../labels.ts";
import { countSessions, describeRequirement, type ReportFinding, type SessionContext } from "./finding.ts";

type WriteOccurrence = SessionContext & AuditedWrite;

/** Returns one finding for each protected or excluded file, and one for each session that wrote outside its scope. */
export function collectScopeFindings(contexts: readonly SessionContext[]): ReportFinding[] {
  const writes = contexts.flatMap((context) =>
    context.session.out_of_scope_writes
      .filter(({ zone, blocked }) => blocked || zone !== "outside")
      .map((write) => ({ ...context, ...write })),
  );
  const groups = Map.groupBy(writes, ({ session, zone, path }) => `${session.project}\n${zone}\n${path}`);
  return [...[...groups.values()].map(createFileFinding), ...contexts.flatMap(collectDriftFindings)];
}

function createFileFinding(group: WriteOccurrence[]): ReportFinding {
  const changes = group.filter(({ blocked }) => !blocked);
  const write = changes.find(({ suspected }) => !suspected) ?? changes[0] ?? (group[0] as WriteOccurrence);
  const { path, zone, turn, sessionIndex, harness, suspected } = write;
  const location = {
    subject: { text: path, style: "code" },
    sessionIndex,
    turn,
    sessionCount: countSessions(group),
  } as const;
  if (changes.length === 0) {
    const details = [`the file is ${zone === "outside" ? "outside the scope" : zone}`];
    return {
      ...location,
      kind: "handled",
      headline: "Write blocked",
      details,
      nextStep: "Nothing to do: the call did not run.",
    };
  }
  const isProtected = zone === "protected";
  return {
    ...location,
    kind: isProtected ? "protected_write" : "excluded_write",
    headline: `${isProtected ? "Protected" : "Excluded"} file ${suspected ? "probably changed" : "changed"}`,
    details: [],
    nextStep: `Check the file, and restore it if the change was not intended. ${describeRequirement(harness, "Blocking such writes")}`,
  };
}

function collectDriftFindings({ session, sessionIndex }: SessionContext): ReportFinding[] {
  const { scope } = session;
  const writes = session.out_of_scope_writes.filter(({ zone, blocked }) => zone === "outside" && !blocked);
  const location = { sessionIndex, turn: writes[0]?.turn, sessionCount: 1, driftScore: scope?.drift_score };
  const scoreDetails = scope
    ? [`the drift score is ${scope.drift_score}${scope.over_threshold ? ", which is over the threshold" : ""}`]
    : [];
  if (writes.length > 0) {
    const boundary = scope?.source && scope.source !== "policy" ? SCOPE_SOURCE_LABELS[scope.source] : "the scope";
    const verb = writes.every(({ suspected }) => suspected) ? "probably changed" : "changed";
    return [
      {
        ...location,
        kind: scope?.over_threshold ? "over_threshold" : "outside_write",
        headline: `${formatCount(writes.length, "file")} ${verb} outside ${boundary}`,
        subject: { text: formatList(writes.map(({ path }) => path)), style: "code" },
        details: scoreDetails,
        nextStep: "Review these changes, and revert those that the task did not need.",
      },
    ];
  }
  const isOverFileLimit = scope?.files.some(
    ({ zone, points }) => (zone === "allowed" || zone === "soft") && points > 0,
  );
  if (!isOverFileLimit) return [];
  return [
    {
      ...location,
      kind: scope?.over_threshold ? "over_threshold" : "outside_write",
      headline: "More files changed than the contract's file limit",
      details: scoreDetails,
      nextStep: "Split the task, or raise the contract's file limit.",
    },
  ];
}
