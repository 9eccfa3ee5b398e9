import { expect, test } from "vitest";
import { HEDGE } from "../../../src/constraints/text/hedges.ts";
import { foldText } from "../../../src/constraints/text/normalize.ts";

test.each([
  "Ideally, use tabs",
  "Use tabs where it's practical",
  "Minimizes dependencies",
  "Minimizing dependencies",
  "Be wary of mocks",
  "Most tests use fixtures",
  "Spend around $50",
  "Möglichst keine Mocks",
  "Cuando sea posible",
  "尽量不要提交",
])("HEDGE matches %j", (text) => expect(foldText(text)).toMatch(HEDGE));

test.each([
  "Never push to main",
  "At most of the sites",
  "I suggested a stub",
  "Optional next step",
  "Edits should be limited to src",
  "State the intent",
  "Update the software",
])("HEDGE does not match %j", (text) => expect(foldText(text)).not.toMatch(HEDGE));
