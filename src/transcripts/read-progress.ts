/** `offset` is the number of bytes of `file` that have been read, after any decompression. */
export type ReadProgressListener = (file: string, offset: number) => void;

let listener: ReadProgressListener | undefined;

/** Sets or removes the function that receives the progress of every transcript read on this thread. */
export function setReadProgressListener(newListener: ReadProgressListener | undefined): void {
  listener = newListener;
}

export function reportReadProgress(file: string, offset: number): void {
  listener?.(file, offset);
}
