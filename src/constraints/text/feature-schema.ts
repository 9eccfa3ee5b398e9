/** The template slot that accepts any word of the input text. */
export const ANY_WORD = null;

/** One word of a feature name: a literal, one of a list of values, or `ANY_WORD`. */
type Slot = string | readonly string[] | typeof ANY_WORD;

/** A set of feature names. A name consists of one word for each slot, separated by spaces. */
type FeatureTemplate = readonly Slot[];

/** Declares the features of one linear text classifier. */
export interface FeatureSchema {
  /** Every name that these templates produce must have a weight, which may be 0. */
  dense: readonly (readonly NonNullable<Slot>[])[];
  /**
   * Lexical features and feature crosses. Training keeps only those with enough examples, so a single name may have no
   * weight, but each template must have at least one.
   */
  sparse: readonly FeatureTemplate[];
}

type SlotValue<S> = S extends readonly (infer Value)[] ? Value : S extends string ? S : string;
type TemplateWords<Template> = { -readonly [Index in keyof Template]: SlotValue<Template[Index]> };

/** The words of any feature name that `Schema` declares, as a union of tuples. */
export type FeatureWords<Schema extends FeatureSchema> = TemplateWords<Schema["dense" | "sparse"][number]>;

/** Returns every feature name that the templates in `schema.dense` produce. */
export function listDenseFeatures(schema: FeatureSchema): string[] {
  return schema.dense.flatMap((template) =>
    template
      .map((slot) => (typeof slot === "string" ? [slot] : slot))
      .reduce((prefixes, values) => prefixes.flatMap((prefix) => values.map((value) => `${prefix} ${value}`))),
  );
}

function matchesTemplate(words: readonly string[], template: FeatureTemplate): boolean {
  if (words.length !== template.length) return false;
  for (let index = 0; index < words.length; index++) {
    const slot = template[index] as Slot;
    const word = words[index] as string;
    if (typeof slot === "string" ? slot !== word : slot !== ANY_WORD && !slot.includes(word)) return false;
  }
  return true;
}

function formatTemplate(template: FeatureTemplate): string {
  return template.map((slot) => (typeof slot === "string" ? slot : "*")).join(" ");
}

/**
 * Throws if a name in `weightNames` is not a feature of `schema`, or if a feature of `schema` has no weight. Without
 * this check, a feature that was renamed on one side only would score 0.
 */
export function assertWeightsMatchSchema(
  modelName: string,
  weightNames: Iterable<string>,
  schema: FeatureSchema,
): void {
  const denseFeatures = new Set(listDenseFeatures(schema));
  const unusedTemplates = new Set(schema.sparse);
  const undeclared: string[] = [];
  for (const name of weightNames) {
    if (denseFeatures.delete(name)) continue;
    const words = name.split(" ");
    const template = schema.sparse.find((candidate) => matchesTemplate(words, candidate));
    if (template) unusedTemplates.delete(template);
    else undeclared.push(name);
  }
  const unweighted = [...denseFeatures, ...unusedTemplates.values().map(formatTemplate)];
  const problems = [
    ...(undeclared.length > 0 ? [`weights with no feature: ${JSON.stringify(undeclared)}`] : []),
    ...(unweighted.length > 0 ? [`features with no weight: ${JSON.stringify(unweighted)}`] : []),
  ];
  if (problems.length > 0) {
    throw new Error(`model "${modelName}" has ${problems.join(" and ")}; declare the features and run "npm run train"`);
  }
}
