export class ConfusionMatrix {
  truePositives = 0;
  falseNegatives = 0;
  falsePositives = 0;
  trueNegatives = 0;

  recordPrediction(expected: boolean, predicted: boolean): void {
    if (expected) this[predicted ? "truePositives" : "falseNegatives"]++;
    else this[predicted ? "falsePositives" : "trueNegatives"]++;
  }

  computeMetrics(): { items: number; precision: number; recall: number; F1: number; right: number } {
    const { truePositives, falseNegatives, falsePositives, trueNegatives } = this;
    const items = truePositives + falseNegatives + falsePositives + trueNegatives;
    const computeRatio = (numerator: number, denominator: number): number =>
      Number((numerator / denominator).toFixed(3));
    return {
      items,
      precision: computeRatio(truePositives, truePositives + falsePositives),
      recall: computeRatio(truePositives, truePositives + falseNegatives),
      F1: computeRatio(2 * truePositives, 2 * truePositives + falseNegatives + falsePositives),
      right: computeRatio(truePositives + trueNegatives, items),
    };
  }
}
