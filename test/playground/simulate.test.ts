import { expect, test } from "vitest";
import { parseContext } from "../../playground/parse-context.ts";
import { simulateCompaction } from "../../playground/simulate.ts";

const MESSAGES = [
  { role: "system", text: "Be brief." },
  { role: "user", text: "Hello." },
  { role: "assistant", text: "Hi." },
];

test.each([
  "Be brief.\nUser: Hello.\nAssistant: Hi.",
  "SYSTEM: Be brief.\r\n\r\nhuman:\r\nHello.\r\n\r\n**Assistant:** Hi.\r\n",
  JSON.stringify(MESSAGES.map(({ role, text }) => ({ role, content: text }))),
  JSON.stringify({
    system: "Be brief.",
    messages: [
      { role: "user", content: [{ type: "text", text: "Hello." }, { type: "image" }] },
      { role: "assistant", content: null },
      { role: "assistant", content: "Hi." },
    ],
  }),
])("parses the messages of %j", (context) => {
  expect(parseContext(context).map(({ role, text }) => ({ role, text: text.trim() }))).toEqual(MESSAGES);
});

test("JSON that is not a list of messages is rejected with the cause", () => {
  expect(() => parseContext('{"name": "x"}')).toThrow("expected an array of messages");
  expect(() => parseContext('[{"role": "robot"}]')).toThrow('message 1 has the unknown role "robot"');
});

test("only the instructions and the user declare rules", () => {
  const context =
    "Never share passwords.\nUser: Never push to main.\nAssistant: Never use tabs.\nTool: Never run tests.";
  const { rules, pin } = simulateCompaction(parseContext(context), "Nothing happened.", false);
  expect(rules.map(({ text }) => text)).toEqual(["Never share passwords.", "Never push to main."]);
  expect(pin).toMatch(/Never share passwords\..*Never push to main\./s);
});
