export interface Write {
  /** The absolute path, with symbolic links resolved. */
  path: string;
  /** The path before symbolic link resolution. Set only if it differs from `path`. */
  via?: string;
  removes?: true;
  /** True if the write is expected to preserve the meaning of the file, as that of a formatter does. */
  preservesMeaning?: true;
  /**
   * Undefined for a write to one specific file.
   * `pattern`: the file names are only partly static, and `*` in `path` replaces the dynamic part.
   * `fileless`: the write modifies no file in the current disk state, for example because it creates a directory.
   * `remote`: the write may go to a hosted repository or another machine instead of the working tree. Protected paths
   * and checks apply to it, but the task's boundary does not.
   */
  kind?: "pattern" | "fileless" | "remote";
}

export interface CallEffects {
  /** Every program that the call executes, by base name, including those started by wrappers and `bash -c`. */
  commands: { program: string; args: string[] }[];
  /** The absolute paths of the files whose content the call returns to the model. */
  reads: string[];
  writes: Write[];
  /** True if the call may also write files that static analysis cannot determine. */
  opaque: boolean;
  /** The working directories that the call changes to, as absolute paths. */
  directories?: string[];
  /** True if the call starts a job that can continue after the call has returned. */
  startsBackgroundJob?: true;
}
