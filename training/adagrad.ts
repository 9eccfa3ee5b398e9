/** Pairs of a feature name and its value. The values of a repeated name are summed. */
export type FeatureVector = readonly (readonly [name: string, value: number])[];

/** A labeled bag of instances. The score of the example is the highest score among its `instances`. */
export interface TrainingExample {
  instances: FeatureVector[];
  label: boolean;
}

export interface TrainingOptions {
  epochCount: number;
  /** A feature that occurs in fewer examples is excluded, unless it has a prior. */
  minExampleCount: number;
  /** The initial weights, which are also the centers of the L2 penalty. The default prior is 0. */
  priors?: Readonly<Record<string, number>>;
  /** Returns the L2 coefficient that each update applies to the feature `name`, which `exampleCount` examples have. */
  getPenalty: (name: string, exampleCount: number) => number;
  /** The initial value of the sum of squared gradients of each feature. */
  initialAccumulator: number;
  /** If set, each update uses one example, sampled with `random`. Otherwise each update uses all examples. */
  random?: () => number;
}

/** An example whose feature names are replaced with indexes into the weight vector. */
interface EncodedExample {
  instances: { columns: number[]; values: number[] }[];
  label: boolean;
}

interface Batch {
  examples: EncodedExample[];
  /** The indexes of the weights that an update with this batch changes. */
  columns: number[];
}

const LEARNING_RATE = 0.5;

export function computeSigmoid(score: number): number {
  return 1 / (1 + Math.exp(-score));
}

function countExamplesByFeature(examples: readonly TrainingExample[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { instances } of examples) {
    for (const name of new Set(instances.flat().map(([name]) => name))) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return counts;
}

function encodeExample({ instances, label }: TrainingExample, columnByName: Map<string, number>): EncodedExample {
  return {
    label,
    instances: instances.map((features) => {
      const included = features.filter(([name]) => columnByName.has(name));
      return {
        columns: included.map(([name]) => columnByName.get(name) as number),
        values: included.map(([, value]) => value),
      };
    }),
  };
}

function createBatch(examples: EncodedExample[]): Batch {
  const columns = new Set(examples.flatMap(({ instances }) => instances.flatMap(({ columns }) => columns)));
  return { examples, columns: [...columns] };
}

function* generateBatches(examples: EncodedExample[], { epochCount, random }: TrainingOptions): Generator<Batch> {
  const batches = random ? examples.map((example) => createBatch([example])) : [createBatch(examples)];
  for (let step = 0; step < epochCount * batches.length; step++) {
    yield batches[random ? Math.floor(random() * batches.length) : 0];
  }
}

/** Adds to `gradient` the gradient of the log loss of the example's highest-scoring instance. */
function addLossGradient({ instances, label }: EncodedExample, weights: Float64Array, gradient: Float64Array): void {
  let bestInstance = instances[0];
  let bestScore = Number.NEGATIVE_INFINITY;
  for (const instance of instances) {
    const { columns, values } = instance;
    let score = 0;
    for (let index = 0; index < columns.length; index++) score += weights[columns[index]] * values[index];
    if (score > bestScore) [bestInstance, bestScore] = [instance, score];
  }
  const error = computeSigmoid(bestScore) - Number(label);
  const { columns, values } = bestInstance;
  for (let index = 0; index < columns.length; index++) gradient[columns[index]] += error * values[index];
}

/**
 * Fits an L2-regularized logistic regression with AdaGrad and returns the weights by feature name. The result depends
 * only on `examples` and `options`.
 */
export function fitLogisticRegression(
  examples: readonly TrainingExample[],
  options: TrainingOptions,
): Map<string, number> {
  const { minExampleCount, priors = {}, getPenalty, initialAccumulator } = options;
  const counts = countExamplesByFeature(examples);
  const frequentNames = counts
    .entries()
    .filter(([, count]) => count >= minExampleCount)
    .map(([name]) => name);
  const names = [...new Set([...Object.keys(priors), ...frequentNames])];
  const columnByName = new Map(names.map((name, column) => [name, column]));
  const encodedExamples = examples.map((example) => encodeExample(example, columnByName));
  const penalties = Float64Array.from(names, (name) => getPenalty(name, counts.get(name) ?? 0));
  const priorWeights = Float64Array.from(names, (name) => priors[name] ?? 0);
  const weights = priorWeights.slice();
  const gradient = new Float64Array(names.length);
  const accumulators = new Float64Array(names.length).fill(initialAccumulator);

  for (const batch of generateBatches(encodedExamples, options)) {
    for (const column of batch.columns) gradient[column] = (weights[column] - priorWeights[column]) * penalties[column];
    for (const example of batch.examples) addLossGradient(example, weights, gradient);
    for (const column of batch.columns) {
      accumulators[column] += gradient[column] * gradient[column];
      weights[column] -= (LEARNING_RATE * gradient[column]) / Math.sqrt(accumulators[column]);
    }
  }
  return new Map(names.map((name, column) => [name, weights[column]]));
}
