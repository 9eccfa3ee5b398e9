import { posix } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import { listGitOutput, runGit } from "../project/git.ts";
import type { Policy } from "../project/policy.ts";
import { validateProjectPolicy } from "../project/project.ts";
import { POLICY_FILE } from "../project/project-root.ts";
import { decodeText } from "../system/decode.ts";
import { parseJsonc } from "../system/json.ts";
import { runIgnoringErrors } from "../util/try.ts";

/** Returns the policy in the text `text`, or undefined if it is invalid. */
export function parsePolicy(text: string): Policy | undefined {
  return runIgnoringErrors(() =>
    validateProjectPolicy(parseJsonc(text, POLICY_FILE, { uniqueKeys: true }), POLICY_FILE),
  );
}

/** Returns the valid policies of the whole repository at `revision`, keyed by their path relative to `root`. */
export function readCommittedPolicies(root: string, revision: string): Map<string, Policy> {
  const prefix = runGit(["rev-parse", "--show-prefix"], root)?.replace(/\n$/, "");
  const paths = listGitOutput(
    ["ls-tree", "-r", "-z", "--name-only", "--full-tree", "--end-of-options", revision],
    root,
  );
  if (!paths) throw new ConstraintGuardError("unreadable", `git cannot list the files of ${revision} in ${root}.`);
  const policies = new Map<string, Policy>();
  for (const path of paths.filter((candidate) => posix.basename(candidate) === POLICY_FILE)) {
    // The bytes are read undecoded, because the policy may be UTF-16.
    const hex = runGit(["cat-file", "blob", "--end-of-options", `${revision}:${path}`], root, { encoding: "hex" });
    if (hex === undefined) throw new ConstraintGuardError("unreadable", `git cannot read ${revision}:${path}.`);
    const policy = runIgnoringErrors(() => parsePolicy(decodeText(Buffer.from(hex, "hex"), path)));
    if (policy) policies.set(posix.relative(`/${prefix}`, `/${path}`), policy);
  }
  return policies;
}
