import { HARNESS_CONVENTIONS, listHarnessDirectories } from "../harnesses/conventions.ts";
import { resolvePath, type Workspace } from "../tool-calls/workspace.ts";

const WINDOWS_ROOT_PATTERN = /^(?:[a-z]:(?:[\\/]|$)|[\\/]{2}[^\\/])/i;

/**
 * Creates a workspace for `root` with no `disk`, so paths are resolved lexically. Used for transcripts, which may come
 * from another machine.
 */
export function createOfflineWorkspace(root: string): Workspace {
  const windows = WINDOWS_ROOT_PATTERN.test(root);
  const normalizedRoot = resolvePath(root, "", { windows });
  const home = /^(?:(?:[A-Z]:)?\/(?:Users|home)\/[^/]+|\/root(?=\/|$))/.exec(normalizedRoot)?.[0];
  const temporaryDirectories = ["/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm"];
  return {
    root: normalizedRoot,
    home,
    windows,
    ignoreCase: windows || normalizedRoot.startsWith("/Users/"),
    temporaryDirectories: windows && home ? [`${home}/AppData/Local/Temp`, "/tmp"] : temporaryDirectories,
    worktreeRoots: [],
    harnessDirectories: home ? listHarnessDirectories({}, home) : [],
    harnessConventions: HARNESS_CONVENTIONS,
    guardPaths: [],
  };
}
