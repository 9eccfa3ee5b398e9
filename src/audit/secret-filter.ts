import type { Finding } from "../findings.ts";
import { maskSecretsDeep } from "../util/secrets.ts";

/** The keys of a `SessionAudit` whose values quote a transcript, a rule file or a policy. */
const TEXT_KEYS = new Set(["text", "evidence", "detail", "command", "task"]);

/** Finds and masks secrets in audit results. Sessions share most strings, so each distinct one is scanned once. */
export class SecretFilter {
  readonly #maskedTexts = new Map<string, string>();
  readonly #checkedNames = new Map<string, boolean>();

  /** Masks the quoted text in `value`, in place. */
  maskText(value: object): void {
    if ("id" in value && "text" in value) value.id = this.#maskRuleId(String(value.id), String(value.text));
    for (const key in value) {
      const child: unknown = Reflect.get(value, key);
      if (typeof child === "object" && child !== null) this.maskText(child);
      else if (typeof child === "string" && TEXT_KEYS.has(key)) Reflect.set(value, key, this.#maskString(child));
    }
  }

  /** Returns `finding` with the text that a timeline shows masked. Masking must precede the truncation of a label. */
  maskFinding(finding: Finding): Finding {
    if ("rule" in finding) return { ...finding, rule: { ...finding.rule, text: this.#maskString(finding.rule.text) } };
    const hasCommand = finding.type === "waste" && finding.command !== undefined;
    return hasCommand ? { ...finding, command: this.#maskString(finding.command ?? "") } : finding;
  }

  /** Returns true if a string in `value` that `maskText` does not mask, such as a path, contains a secret. */
  hasSecret(value: unknown): boolean {
    if (typeof value === "string")
      return this.#checkedNames.getOrInsertComputed(value, () => maskSecretsDeep(value) !== value);
    if (typeof value !== "object" || value === null) return false;
    for (const key in value) if (!TEXT_KEYS.has(key) && this.hasSecret(Reflect.get(value, key))) return true;
    return false;
  }

  /** A generated id consists of words of the rule's `text`, in a form that the secret detectors do not recognize. */
  #maskRuleId(id: string, text: string): string {
    const maskedText = this.#maskString(text);
    if (maskedText === text) return id;
    const isSecretWord = (word: string): boolean =>
      text.toLowerCase().includes(word) && !maskedText.toLowerCase().includes(word);
    return id.replace(/[^-]+/g, (word) => (isSecretWord(word) ? "redacted" : word));
  }

  #maskString(text: string): string {
    return this.#maskedTexts.getOrInsertComputed(text, () => maskSecretsDeep(text, "text"));
  }
}
