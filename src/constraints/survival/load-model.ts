import { type Model, validateModel } from "./model.ts";
import weights from "./weights.json" with { type: "json" };

/** Makes every key of `Weights` that is not a key of `Declared` a compile error. */
type Exact<Weights, Declared> = Declared & Record<Exclude<keyof Weights, keyof Declared>, never>;

interface ExactModel extends Model {
  stated: Exact<typeof weights.stated, Model["stated"]>;
  intact: Exact<typeof weights.intact, Model["intact"]>;
}

let model: Model | undefined;

/** Returns the model in `weights.json`. The first call validates it. */
export function loadModel(): Model {
  model ??= validateModel(weights satisfies ExactModel);
  return model;
}
