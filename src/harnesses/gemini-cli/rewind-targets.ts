import { hashToInt53 } from "../../util/hashes.ts";
import { getContentText, type JsonObject } from "../../util/json-fields.ts";

/** The user messages that `$rewindTo` can name, oldest first. The tuple layout is stored in cursors. */
export type RewindTargets = [idHash: number, textHash: number, promptCount: number][];

const MAX_TARGET_COUNT = 200;

function hashMessageText(message: JsonObject): number {
  return hashToInt53(getContentText(message.content).slice(0, 200));
}

/** Appends the user `message`, which starts a turn. */
export function addRewindTarget(targets: RewindTargets, message: JsonObject): void {
  if (targets.push([hashToInt53(String(message.id)), hashMessageText(message), 0]) > MAX_TARGET_COUNT) targets.shift();
}

/** Counts one prompt for the latest turn. */
export function countPrompt(targets: RewindTargets): void {
  const target = targets.at(-1);
  if (target) target[2]++;
}

/** Assigns the ids of `copies` to their originals, because a history rewrite gives the retained messages new ids. */
export function renameRewindTargets(targets: RewindTargets, copies: readonly JsonObject[]): void {
  let endIndex = targets.length;
  for (const copy of copies.toReversed()) {
    if (copy.type !== "user") continue;
    const textHash = hashMessageText(copy);
    const index = targets.findLastIndex((target, targetIndex) => targetIndex < endIndex && target[1] === textHash);
    const target = targets[index];
    if (!target) continue;
    target[0] = hashToInt53(String(copy.id));
    endIndex = index;
  }
}

/** Removes the message `id` and all later ones. Returns the number of their prompts, which is 0 if `id` is unknown. */
export function removeRewindTargets(targets: RewindTargets, id: string): number {
  const idHash = hashToInt53(id);
  const index = targets.findLastIndex((target) => target[0] === idHash);
  return index < 0 ? 0 : targets.splice(index).reduce((sum, target) => sum + target[2], 0);
}
