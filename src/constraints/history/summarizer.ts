/** The instruction for a harness's summarizer. Summaries quote recent messages, but rarely those of an older summary. */
export const SUMMARIZER_INSTRUCTION =
  "In the summary, quote word for word every rule, restriction or preference that the user has given and not " +
  "withdrawn. Carry forward those in the previous summary too, however old they are.";
