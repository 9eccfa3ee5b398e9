import { resolve } from "node:path";
import { isHookRecordingEnabled, resolveExportSettings } from "../../exporters/settings.ts";
import { redactPinHistory } from "../constraints/pin-marker.ts";
import { getErrorMessage } from "../errors.ts";
import type { HookEvent, HookPayload, HookResponse } from "../harnesses/hook-protocol.ts";
import {
  detectHookHarness,
  findHookHarness,
  type HarnessName,
  type HookHarnessDefinition,
} from "../harnesses/registry.ts";
import type { Project } from "../project/project.ts";
import { resolveRealPath } from "../project/project-root.ts";
import { isStoredApproval } from "../scope-history/approvals.ts";
import { getUserDirectories } from "../system/user-directories.ts";
import { stripControlCharacters } from "../util/control-characters.ts";
import { parseJsonObject, toOptionalString } from "../util/json-fields.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { dispatchHookEvent } from "./handlers/dispatch.ts";
import type { HookContext } from "./handlers/hook-context.ts";
import { CONTEXT_SEPARATOR } from "./handlers/pins.ts";
import { applyRetainedPolicy, recordPolicy } from "./handlers/policy-retention.ts";
import { loadRuleFiles } from "./handlers/rule-files.ts";
import { applySessionScope } from "./handlers/task.ts";
import type { HookCache } from "./state/hook-cache.ts";
import { type HookIdentity, identifyHook } from "./state/hook-identity.ts";
import type { SessionMetadata } from "./state/hook-session-state.ts";
import { getSessionDirectory } from "./state/journal.ts";
import type { JournaledSession } from "./state/journaled-session.ts";

export interface HookRequest {
  /** The hook payload, as JSON text. */
  input: string;
  /** If this is undefined, the harness is detected from the payload. */
  harness?: HarnessName;
  /** Overrides `hook_event_name` in the payload. */
  event?: string;
  /** `env`, `cwd` and `pid` describe the hook process that the harness started, and never the daemon. */
  env: NodeJS.ProcessEnv;
  cwd: string;
  pid: number;
  /** The time, in epoch milliseconds, after which the launcher discards the response and nothing may be committed. */
  deadline?: number;
}

export interface HookResult {
  stdout: string;
  stderr: string;
  /** The session directory, if the caller must start an exporter for it. */
  sessionDirectoryToExport?: string;
  /** True if `HookRequest.deadline` passed, in which case nothing was committed. */
  deadlineExceeded?: boolean;
}

/** Handles one hook request, in the daemon or in a standalone process. Errors are reported in `stderr`, never thrown. */
export function runHook(request: HookRequest, cache: HookCache): HookResult {
  const parsedInput = parseJsonObject(request.input);
  const rawPayload = { ...parsedInput, hook_event_name: request.event ?? inferEventName(parsedInput, request) };
  const harness = detectHookHarness(rawPayload, request.harness);
  const result: HookResult = { stdout: "", stderr: "" };
  if (!harness) return result;
  const payload = harness.hookProtocol.normalizePayload?.(rawPayload) ?? rawPayload;

  let response: HookResponse = { notices: [] };
  const execution = new HookExecution(request, cache, harness, payload, result);
  try {
    if (!parsedInput) throw new Error("the hook's input is not a JSON object");
    response = execution.handleEvent() ?? response;
  } catch (error) {
    response.stop = execution.handleError(error);
  }
  const notices = response.notices.map(stripControlCharacters);
  const output = harness.hookProtocol.serializeResponse(payload, { ...response, notices });
  result.stdout = typeof output === "string" ? output : JSON.stringify(output);
  return result;
}

/** Returns `hook_event_name`, and infers it for a truncated or incomplete payload so that writes can fail closed. */
function inferEventName(payload: HookPayload | undefined, { input, harness }: HookRequest): unknown {
  if (!payload) return /"hook_event_name"\s*:\s*"(\w+)"/.exec(input)?.[1];
  const isBeforeTool = "tool_name" in payload && !("tool_response" in payload);
  // An empty payload selects the named harness, or the default harness if `harness` is undefined.
  return payload.hook_event_name ?? (isBeforeTool && detectHookHarness({}, harness)?.hookProtocol.preToolEventName);
}

/** Loads the session for one hook request, dispatches the event and commits the changes. */
class HookExecution {
  readonly #request: HookRequest;
  readonly #cache: HookCache;
  readonly #payload: HookPayload;
  readonly #result: HookResult;
  readonly #cwd: string;
  #harness: HookHarnessDefinition;
  #session: JournaledSession | undefined;

  /** The execution sets every field of `result` except `stdout`. */
  constructor(
    request: HookRequest,
    cache: HookCache,
    harness: HookHarnessDefinition,
    payload: HookPayload,
    result: HookResult,
  ) {
    this.#request = request;
    this.#cache = cache;
    this.#harness = harness;
    this.#payload = payload;
    this.#result = result;
    this.#cwd = resolve(request.cwd, toOptionalString(payload.cwd) ?? "");
  }

  /** Returns the response, or undefined if the event is not supported or the deadline has passed. */
  handleEvent(): HookResponse | undefined {
    const hookEvent = this.#harness.hookProtocol.parsePayload(this.#payload);
    if (!hookEvent) return undefined;
    const settings = this.#loadExportSettings(hookEvent);
    const context = this.#createContext(hookEvent, settings?.content === true);
    const identity = identifyHook(hookEvent, this.#payload, context.eventMetadata);
    // A repeated delivery is still evaluated if it can block a call or amend a request.
    const needsResponse = hookEvent.kind === "before_tool" || hookEvent.kind === "summary_request";
    if (needsResponse || !context.session.hasRecordedHook(identity)) {
      dispatchHookEvent(
        context,
        hookEvent.kind === "before_tool" ? { ...hookEvent, call: { ...hookEvent.call, cwd: this.#cwd } } : hookEvent,
      );
    }
    recordPolicy(context);
    if (Date.now() > (this.#request.deadline ?? Number.POSITIVE_INFINITY)) {
      this.#result.deadlineExceeded = true;
      this.#cache.evictSession(context.session);
      return undefined;
    }
    this.#commitChanges(context, hookEvent, identity);
    const isAwaitingToolResult = hookEvent.kind === "before_tool" && context.blockingDecision?.decision !== "deny";
    if (settings && isHookRecordingEnabled(settings) && !isAwaitingToolResult) {
      this.#result.sessionDirectoryToExport = context.session.journal.directory;
    }
    const modelText = [...context.reminders, context.pinText ?? ""].join(CONTEXT_SEPARATOR).trim();
    return {
      stop: context.blockingDecision,
      context: modelText.slice(0, this.#harness.hookProtocol.maxContextLength),
      notices: [...context.notices],
    };
  }

  /**
   * Logs `error` and fails closed: returns a denial for a tool call, unless the tool is read-only or the project has no
   * scope that could have denied the call.
   */
  handleError(error: unknown): HookResponse["stop"] {
    this.#logWarning(error);
    if (this.#session) this.#cache.evictSession(this.#session);
    const { preToolEventName, preCommandEventName, readOnlyToolNames } = this.#harness.hookProtocol;
    const eventName = String(this.#payload.hook_event_name);
    if (eventName !== preToolEventName && eventName !== preCommandEventName) return undefined;
    if (readOnlyToolNames.includes(String(this.#payload.tool_name))) return undefined;
    if (runIgnoringErrors(() => this.#resolveProjects().project.scope === undefined)) return undefined;
    const reason = `ConstraintGuard could not check this call, so it was not run: ${getErrorMessage(error)}. Ask the user to run \`cg doctor\`.`;
    return { decision: "deny", reason };
  }

  #logWarning(error: unknown): void {
    this.#result.stderr += `constraintguard: ${stripControlCharacters(getErrorMessage(error))}\n`;
  }

  /** Returns undefined if the settings are invalid, which disables export but does not affect decisions. */
  #loadExportSettings({ kind }: HookEvent): ReturnType<typeof resolveExportSettings> | undefined {
    try {
      return resolveExportSettings(this.#request.env);
    } catch (error) {
      if (kind === "start" || kind === "turn_end") this.#logWarning(error);
      return undefined;
    }
  }

  #createContext(hookEvent: HookEvent, capturesContent: boolean): HookContext {
    const payload = this.#payload;
    const stateDirectory = getUserDirectories(this.#request.env).state;
    const transcriptPath = toOptionalString(payload.transcript_path) || undefined;
    const sessionId = toOptionalString(payload.session_id) || (transcriptPath ?? this.#cwd);
    const sessionDirectory = getSessionDirectory(stateDirectory, sessionId);
    const session = this.#cache.getSession(sessionDirectory, hookEvent.kind === "before_tool");
    this.#session = session;
    let readError: unknown;
    try {
      session.readJournal();
    } catch (error) {
      readError = error;
      session.resetState();
    }
    const { state } = session;
    const storedMetadata = state.getValue("session");
    this.#harness = this.#disambiguateHarness(storedMetadata);
    const { project, initialProject } = this.#resolveProjects();
    if (readError) {
      // The user's rules are unknown without the journal, so the hook fails closed if those rules can block a call.
      if (project.policy.derivedChecks === "deny" || project.policy.derivedChecks === "ask") throw readError;
      this.#logWarning(readError);
    }

    const isNewSession = !storedMetadata || hookEvent.kind === "start" || storedMetadata.harness !== this.#harness.name;
    const metadata = isNewSession ? this.#createMetadata(sessionId, initialProject ?? project) : storedMetadata;
    state.setValue("session", metadata);
    const { workspace, policy, scope } = project;
    const canAsk = metadata.canAsk && !(hookEvent.kind === "before_tool" && hookEvent.cannotAsk);
    session.configureEngine({
      workspace,
      policy,
      scope,
      canAsk,
      isApprovedElsewhere: (taskScope, path) => isStoredApproval(stateDirectory, taskScope, path),
    });

    const { env } = this.#request;
    const { projectDirectoryVariable } = this.#harness;
    const context: HookContext = {
      harness: this.#harness,
      payload,
      session,
      state,
      project: applySessionScope(project, session.engine.scope),
      initialProject,
      loadProject: (directory) => this.#cache.getProject(directory, env),
      canAsk,
      startDirectory: (projectDirectoryVariable && env[projectDirectoryVariable]) || this.#cwd,
      env,
      stateDirectory,
      capturesContent,
      eventMetadata: { time: Date.now(), agent: toOptionalString(payload.agent_id) || undefined },
      postCommitActions: [],
      notices: new Set(),
      reminders: [],
    };
    if (context.eventMetadata.agent === undefined) {
      const isTemporary = hookEvent.kind === "start" && this.#harness.hookProtocol.hasTemporaryTranscriptAtStart;
      if (transcriptPath && !isTemporary && this.#harness.getTranscriptFormat)
        state.setValue("transcriptPath", resolve(this.#cwd, transcriptPath));
      this.#updateParentSpan(context, hookEvent);
    }
    if (isNewSession) loadRuleFiles(context);
    return context;
  }

  /** Returns the stored harness instead of the detected one if its session start and end payloads are ambiguous. */
  #disambiguateHarness(storedMetadata: SessionMetadata | undefined): HookHarnessDefinition {
    if (this.#request.harness || !String(this.#payload.hook_event_name).startsWith("Session")) return this.#harness;
    const storedHarness = findHookHarness(storedMetadata?.harness);
    return storedHarness?.hookProtocol.hasAmbiguousSessionPayloads ? storedHarness : this.#harness;
  }

  #createMetadata(id: string, { root }: Project): SessionMetadata {
    const canAsk = this.#harness.hookProtocol.canAsk(this.#request.pid, this.#request.env);
    return { id, harness: this.#harness.name, root: resolveRealPath(root), canAsk };
  }

  /** Stores the trace context if it changed. Not every hook of a turn receives it, so only a prompt can clear it. */
  #updateParentSpan({ state, eventMetadata }: HookContext, hookEvent: HookEvent): void {
    const traceparent = this.#request.env.TRACEPARENT || undefined;
    if (!traceparent && hookEvent.kind !== "prompt") return;
    if (traceparent === state.getValue("parentSpan")?.traceparent) return;
    state.setValue("parentSpan", {
      time: eventMetadata.time,
      traceparent,
      tracestate: this.#request.env.TRACESTATE || undefined,
    });
  }

  /**
   * Returns the project of the working directory. If that project has no scope, returns the project in which the
   * session started instead, so that `cd /tmp` does not disable a contract. If both have a scope, returns both.
   */
  #resolveProjects(): { project: Project; initialProject?: Project } {
    const { env } = this.#request;
    const state = this.#session?.state;
    const currentProject = this.#cache.getProject(this.#cwd, env);
    const project = state ? applyRetainedPolicy(currentProject, state, env) : currentProject;
    const { projectRootVariable } = this.#harness.hookProtocol;
    const initialRoot = state?.getValue("session")?.root ?? (projectRootVariable && env[projectRootVariable]);
    if (!initialRoot || initialRoot === project.root || initialRoot === project.workspace.root) return { project };
    const initialProject = this.#cache.getProject(initialRoot, env);
    if (!initialProject.scope || initialProject.workspace.root === project.workspace.root) return { project };
    return project.scope ? { project, initialProject } : { project: initialProject };
  }

  /** Commits the journal record and runs `postCommitActions`. A write error does not change the hook's decision. */
  #commitChanges(context: HookContext, { kind }: HookEvent, identity: HookIdentity | undefined): void {
    try {
      const concurrentEntries = context.session.commitChanges(identity);
      if (!concurrentEntries) {
        // Another delivery of this event was recorded, and its response has the messages.
        context.notices.clear();
        context.reminders.length = 0;
        if (kind !== "summary_request") context.pinText = undefined;
        return;
      }
      const isPinDuplicate = concurrentEntries.some(
        ({ event }) =>
          event.type === "context" &&
          event.agent === context.eventMetadata.agent &&
          event.text === redactPinHistory(context.pinText ?? ""),
      );
      if (isPinDuplicate) context.pinText = undefined;
      for (const action of context.postCommitActions) runIgnoringErrors(action);
    } catch (error) {
      const message = `cannot write ${context.session.journal.file}: ${getErrorMessage(error)}`;
      this.#logWarning(message);
      if (kind === "start" || kind === "prompt") context.notices.add(`ConstraintGuard ${message}`);
      // The delivery cannot be recorded, so every tool hook would send the same pin again.
      if (kind === "after_tool" || kind === "before_tool") context.pinText = undefined;
    }
  }
}
