import type { Token } from "./tokens.ts";
import { type AbstractValue, UNKNOWN_VALUE } from "./values.ts";

/** The target of an assignment, or the variables in a loop header. */
export interface Binding {
  names: string[];
  isLoop: boolean;
  /** The index of the first token of the assigned expression. */
  valueIndex: number;
}

const MAX_BINDING_TOKEN_COUNT = 16;

export function parseBinding(tokens: Token[], startIndex: number): Binding | undefined {
  const isLoop = tokens[startIndex]?.value === "for";
  const names: string[] = [];
  let expectsName = true;
  for (let index = startIndex + (isLoop ? 1 : 0); index < startIndex + MAX_BINDING_TOKEN_COUNT; index++) {
    const { kind, value } = tokens[index] ?? { kind: "string", value: "" };
    if (kind === "string") return undefined;
    if (!expectsName && (isLoop ? value === "in" || value === "of" : value === "="))
      return { names, isLoop, valueIndex: index + 1 };
    if (isLoop && /^(?:[()[\]]|const|let|var)$/.test(value)) continue;
    if (expectsName && kind === "identifier") names.push(value);
    else if (!expectsName && value === ":" && /^(?:str|string|Path)$/.test(tokens[index + 1]?.value ?? "")) {
      index++;
      continue;
    } else if (expectsName || value !== ",") return undefined;
    expectsName = !expectsName;
  }
  return undefined;
}

/** Returns the value of each of `names`. If `isLoop` is true, each value is the union over all iterations. */
export function getBoundValues({ names, isLoop }: Binding, value: AbstractValue): AbstractValue[] {
  if (names.length > 1) {
    return names.map((_, index) => {
      const rows = isLoop ? value.items : [value];
      return {
        texts: rows?.flatMap((row) => (row.items?.[index] ?? UNKNOWN_VALUE).texts) ?? UNKNOWN_VALUE.texts,
        isPath: value.isPath,
      };
    });
  }
  if (!isLoop) return [value];
  return [value.fields ? { texts: [...value.fields.keys()] } : { texts: value.texts, isPath: value.isPath }];
}
