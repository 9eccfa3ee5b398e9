/** System prompts of distinct sentences, one of which has a time and a user name. */

/** The position of the changing line. */
export const PROMPT_LAYOUTS = ["First line", "In one long list", "In one long paragraph", "In a rule"] as const;

const SUBJECTS = ["invoice", "refund", "contract", "shipment", "coupon", "warranty", "subscription"];
const SENTENCES = [
  (name: string) => `The ${name} records are stored in the billing database and are updated every night.`,
  (name: string) => `Never change a ${name} without the approval of its owner.`,
  (name: string) => `Customers usually ask about a ${name} shortly after the end of the month.`,
  (name: string) => `A ${name} has an identifier, a currency and a list of line items.`,
  (name: string) => `Always quote the identifier of a ${name} in your answer.`,
  (name: string) => `The finance team reviews each ${name} that exceeds the regional limit.`,
];
const SENTENCES_PER_SECTION = 8;
const USER_NAMES = ["Ada", "Grace", "Edsger", "Barbara", "Donald", "Frances", "Niklaus"];

let promptCount = 0;

const getNextTime = () => new Date(Date.UTC(2027, 0, 1, 0, 0, ++promptCount)).toISOString();

function formatChangingLine() {
  const time = getNextTime();
  return `The current time is ${time} and the user is ${USER_NAMES[promptCount % USER_NAMES.length]}.`;
}

/** Returns a function that formats a prompt of about `length` characters. It never returns the same text twice. */
export function createPromptTemplate(layout: (typeof PROMPT_LAYOUTS)[number], length: number) {
  let [prefix, suffix] = ["", ""];
  for (let index = 0; prefix.length + suffix.length < length; index++) {
    const sentence = SENTENCES[index % SENTENCES.length](`tier ${index} ${SUBJECTS[index % SUBJECTS.length]}`);
    const heading = index % SENTENCES_PER_SECTION === 0 ? `\n## Region ${index}\n\n` : "";
    if (layout === "First line" || layout === "In a rule") suffix += `${heading}- ${sentence}\n`;
    else if (prefix.length < length / 2) prefix += layout === "In one long list" ? `- ${sentence}\n` : `${sentence} `;
    else suffix += layout === "In one long list" ? `- ${sentence}\n` : `${sentence} `;
  }
  // A JSON round trip flattens V8 rope strings.
  [prefix, suffix] = JSON.parse(JSON.stringify([prefix, suffix]));
  if (layout === "In a rule") return () => `- Never discuss events after ${getNextTime()}.\n${suffix}`;
  if (layout === "In one long paragraph") return () => `${prefix}${formatChangingLine()} ${suffix}`;
  return () => `${prefix}${prefix && "- "}${formatChangingLine()}\n${suffix}`;
}
