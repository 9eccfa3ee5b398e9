import type { ToolCall } from "../events.ts";
import { truncateLine } from "../util/format.ts";
import { hashToHex64 } from "../util/hashes.ts";
import { toJsonObject, toOptionalString } from "../util/json-fields.ts";
import { maskSecrets } from "../util/secrets.ts";

const MAX_HASHED_STRING_LENGTH = 1000;
const MAX_DESCRIPTION_LENGTH = 200;

/**
 * Returns a hash that is equal for the same call in a hook payload and in a transcript, although these can use
 * different names for the shell tool and different key orders in `input`.
 */
export function hashToolCall({ name, input }: ToolCall): string {
  const entries = Object.entries(toJsonObject(input)).sort(([a], [b]) => (a < b ? -1 : 1));
  return hashToHex64(
    getCommandLine(input)?.trim() ?? JSON.stringify([name, entries], (_, value) => truncateLongString(value)),
  );
}

/**
 * Replaces a string longer than `MAX_HASHED_STRING_LENGTH` with its prefix, length and suffix. In a new process,
 * hashing the contents of a whole file takes longer than evaluating the call.
 */
function truncateLongString(value: unknown): unknown {
  if (typeof value !== "string" || value.length <= MAX_HASHED_STRING_LENGTH) return value;
  const halfLength = MAX_HASHED_STRING_LENGTH / 2;
  return [value.slice(0, halfLength), value.length, value.slice(-halfLength)];
}

/** Returns the command line of the call, or else its arguments as JSON, shortened and with secrets masked. */
export function describeCall({ input }: ToolCall): string {
  return truncateLine(maskSecrets(getCommandLine(input) ?? JSON.stringify(input) ?? ""), MAX_DESCRIPTION_LENGTH);
}

function getCommandLine(input: unknown): string | undefined {
  const { command, cmd } = toJsonObject(input);
  return toOptionalString(input) ?? toOptionalString(command ?? cmd);
}
