export interface Sample {
  features: Float64Array;
  isPositive: boolean;
  weight: number;
}

const ITERATION_COUNT = 5;
/**
 * The maximum change of a weight in one iteration. Newton's method can overshoot if the initial weights are far from
 * the optimum.
 */
const MAX_STEP = 3;

export function computeDotProduct(first: Float64Array, second: Float64Array): number {
  let sum = 0;
  for (let index = 0; index < first.length; index++) sum += (first[index] as number) * (second[index] as number);
  return sum;
}

/**
 * Fits a logistic regression to `samples` with an L2 penalty of strength `l2Penalty` centered on `prior`, so that a
 * small sample yields weights near `prior`.
 */
export function fitLogisticRegression(
  samples: readonly Sample[],
  prior: Float64Array,
  l2Penalty: number,
): Float64Array {
  const dimension = prior.length;
  let weights: Float64Array = prior.map(() => 0);
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    const gradient = Float64Array.from(prior, (value, index) => l2Penalty * (value - (weights[index] as number)));
    const hessian = new Float64Array(dimension * dimension);
    for (let index = 0; index < dimension; index++) hessian[index * dimension + index] = l2Penalty;
    for (const sample of samples) accumulateDerivatives(sample, weights, gradient, hessian);
    const step = solveLinearSystem(hessian, gradient);
    const scale = Math.min(1, MAX_STEP / Math.max(...step.map(Math.abs)));
    weights = weights.map((weight, index) => weight + scale * (step[index] as number));
  }
  return weights;
}

/** Adds the contribution of `sample` to `gradient` and to the upper triangle of the symmetric `hessian`. */
function accumulateDerivatives(
  sample: Sample,
  weights: Float64Array,
  gradient: Float64Array,
  hessian: Float64Array,
): void {
  const { features, isPositive, weight } = sample;
  const dimension = features.length;
  const probability = 1 / (1 + Math.exp(-computeDotProduct(features, weights)));
  for (let row = 0; row < dimension; row++) {
    const weightedFeature = (features[row] as number) * weight;
    if (weightedFeature === 0) continue;
    (gradient[row] as number) += weightedFeature * (Number(isPositive) - probability);
    const factor = weightedFeature * probability * (1 - probability);
    for (let column = row; column < dimension; column++) {
      (hessian[row * dimension + column] as number) += factor * (features[column] as number);
    }
  }
}

/**
 * Solves `matrix * x = vector` in place by Gaussian elimination on the upper triangle. `matrix` must be positive
 * definite, so no pivoting is needed.
 */
function solveLinearSystem(matrix: Float64Array, vector: Float64Array): Float64Array {
  const dimension = vector.length;
  const getElement = (row: number, column: number): number => matrix[row * dimension + column] as number;
  for (let pivot = 0; pivot < dimension; pivot++) {
    for (let row = pivot + 1; row < dimension; row++) {
      const factor = getElement(pivot, row) / getElement(pivot, pivot);
      for (let column = row; column < dimension; column++)
        (matrix[row * dimension + column] as number) -= factor * getElement(pivot, column);
      (vector[row] as number) -= factor * (vector[pivot] as number);
    }
  }
  for (let row = dimension - 1; row >= 0; row--) {
    for (let column = row + 1; column < dimension; column++)
      (vector[row] as number) -= getElement(row, column) * (vector[column] as number);
    (vector[row] as number) /= getElement(row, row);
  }
  return vector;
}
