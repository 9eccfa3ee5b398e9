import type { CommandTable } from "../command-tree.ts";

const RULES_COMMANDS: CommandTable = {
  list: {
    summary: "list the tracked rules, or show the one with an id or hash (the default)",
    loadModule: () => import("./rules/list.ts"),
  },
  explain: {
    summary: "explain why each sentence was or was not classified as a rule",
    loadModule: () => import("./rules/explain.ts"),
  },
  add: { summary: "add a rule to constraintguard.json", loadModule: () => import("./rules/add.ts") },
  drop: {
    summary: "remove a rule from constraintguard.json, or from a live session",
    loadModule: () => import("./rules/drop.ts"),
  },
};

const SCOPE_COMMANDS: CommandTable = {
  init: {
    summary: "write the contract for a task, replacing any previous one",
    loadModule: () => import("./scope/init.ts"),
  },
  status: {
    summary: "show the contract, each session's drift, and whether the contract is stale",
    loadModule: () => import("./scope/status.ts"),
  },
  check: {
    summary: "score changed files against the scope; exit 2 on a protected change or over the threshold",
    loadModule: () => import("./scope/check.ts"),
  },
  explain: {
    summary:
      "show the decision and its reason for a write to a path or for a shell command, under the scope and the policy's checks; nothing is run",
    loadModule: () => import("./scope/explain.ts"),
  },
  allow: {
    summary: "add files, directories or globs to the current task",
    loadModule: () => import("./scope/allow.ts"),
  },
  clear: {
    summary: "end the task and remove its contract; the policy remains active",
    loadModule: () => import("./scope/clear.ts"),
  },
  stats: {
    summary: "summarize this project's scope log: decisions, the files with the most drift, and learned paths",
    loadModule: () => import("./scope/stats.ts"),
  },
  gc: {
    summary: "suggest changes to the contract, archive the log, and show learned paths and stale contracts",
    loadModule: () => import("./scope/gc.ts"),
  },
  forget: {
    summary: "reset learned paths, so that later contracts omit them",
    loadModule: () => import("./scope/forget.ts"),
  },
};

const CONFIG_COMMANDS: CommandTable = {
  show: { summary: "show the settings and the path of the config file", loadModule: () => import("./config/show.ts") },
  get: { summary: "print one setting", loadModule: () => import("./config/get.ts") },
  set: { summary: "change a setting", loadModule: () => import("./config/set.ts") },
  unset: { summary: "remove a setting", loadModule: () => import("./config/unset.ts") },
};

const OTEL_COMMANDS: CommandTable = {
  trace: {
    summary: "export past sessions as traces; exit 1 if the collector fails or a file is unreadable",
    loadModule: () => import("./otel/trace.ts"),
  },
  constraints: {
    summary: "print the span attributes of a set of rules",
    loadModule: () => import("./otel/constraints.ts"),
  },
  conformance: {
    summary: "print the span attributes of a compaction",
    loadModule: () => import("./otel/conformance.ts"),
  },
  budget: { summary: "print the span attributes of a read log", loadModule: () => import("./otel/budget.ts") },
  scope: { summary: "print the span attributes of changed files", loadModule: () => import("./otel/scope.ts") },
  flush: { summary: "send the spans that hooks have spooled", loadModule: () => import("./otel/flush.ts") },
  serve: {
    summary: "serve the totals of hooks to Prometheus, on loopback",
    loadModule: () => import("./otel/serve.ts"),
  },
};

/** The subcommands of `cg`, in the order of the help output. */
export const COMMANDS: CommandTable = {
  audit: { summary: "report lost rules, waste and drift in past sessions", loadModule: () => import("./audit.ts") },
  rules: {
    summary: "list, explain, add or drop tracked rules",
    subcommands: RULES_COMMANDS,
    defaultSubcommand: "list",
  },
  scope: { summary: "set and check the files that a task may change", subcommands: SCOPE_COMMANDS },
  init: { summary: "write a starter constraintguard.json", loadModule: () => import("./init.ts") },
  install: { summary: "install hooks in a coding agent", loadModule: () => import("./install.ts") },
  uninstall: { summary: "remove the hooks", loadModule: () => import("./uninstall.ts") },
  doctor: {
    summary: "test the hooks, the policy and the collector; exit 1 on a problem",
    loadModule: () => import("./doctor.ts"),
  },
  status: {
    summary: "show the hooks, policy, contract and sessions of this project",
    loadModule: () => import("./status.ts"),
  },
  config: {
    summary: "show or change your export settings",
    loadModule: () => import("./config/index.ts"),
    subcommands: CONFIG_COMMANDS,
    defaultSubcommand: "show",
  },
  validate: {
    summary: "check a policy, contract, constraint set, budget or read log; exit 1 on a problem",
    loadModule: () => import("./validate.ts"),
  },
  extract: {
    summary: "print the rules in a file, a project directory or a transcript",
    loadModule: () => import("./extract.ts"),
  },
  pin: { summary: "prepend a constraint set to a context", loadModule: () => import("./pin.ts") },
  conformance: { summary: "score which rules survived a compaction", loadModule: () => import("./conformance.ts") },
  budget: { summary: "report on a read log; exit 2 over a cap", loadModule: () => import("./budget.ts") },
  otel: { summary: "export sessions as traces, or print span attributes; never exits 2", subcommands: OTEL_COMMANDS },
  hook: {
    summary: "handle one hook event from stdin, without the background process",
    loadModule: () => import("./hook.ts"),
  },
};
