// @module-tag integration
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseContext } from "../../playground/parse-context.ts";
import { SCENARIOS } from "../../playground/scenarios.ts";
import { simulateCompaction } from "../../playground/simulate.ts";
import { chromiumPath, launchChromium, openReport } from "../report/browser.ts";
import { repositoryRoot } from "../support/cli.ts";

const getVerdicts = (page: Page) => page.locator(".badge").allInnerTexts();
const getSectionText = (page: Page, name: string) => page.getByRole("region", { name }).textContent();

describe.skipIf(!chromiumPath && !process.env.CI)("the playground in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  const openPlayground = () => openReport(browser, join(repositoryRoot, "dist/playground.html"));

  test("each example gives the pin and the span attributes that the library gives in Node", async () => {
    const { page, problems } = await openPlayground();
    expect(await getVerdicts(page)).toEqual(["kept", "reworded", "weakened", "dropped"]);
    for (const { title, context, summary } of SCENARIOS) {
      await page.getByRole("button", { name: title }).click();
      const { pin, spans } = simulateCompaction(parseContext(context), summary, false);
      const [pinText, ...spanTexts] = await page.locator("pre").allTextContents();
      expect(pinText).toBe(pin);
      expect(spanTexts.map((text) => JSON.parse(text))).toEqual(spans.map(({ attributes }) => attributes));
    }
    expect(await getVerdicts(page)).toEqual(["lifted", "dropped"]);
    expect(problems).toEqual([]);
  });

  test("pasted markup stays text, and rule text is in the spans only after the opt-in", async () => {
    const { page, problems } = await openPlayground();
    const rule = "Never print `</script><img src=x onerror=alert(1)>` in a reply.";
    await page.getByLabel("Context").fill(`User: ${rule}`);
    await page.getByLabel("Summary").fill("The user said hello.");
    await expect.poll(() => getVerdicts(page)).toEqual(["dropped"]);
    expect(await getSectionText(page, "Pin")).toContain(rule);
    expect(await getSectionText(page, "Span attributes")).not.toContain("onerror");
    await page.getByLabel("Opt in to exporting text").check();
    await expect.poll(() => getSectionText(page, "Span attributes")).toContain(rule);

    await page.getByLabel("Summary").fill(rule);
    await expect.poll(() => getVerdicts(page)).toEqual(["kept"]);
    expect(await getSectionText(page, "Pin")).toContain("Nothing needs to be restored.");
    expect(problems).toEqual([]);
  });

  test("invalid JSON gives an error message, and the page recovers", async () => {
    const { page, problems } = await openPlayground();
    await page.getByLabel("Context").fill('[{"role": "user"');
    expect(await page.getByRole("alert").innerText()).toMatch(/^The context cannot be read: /);
    await page.getByRole("button", { name: "Clear" }).click();
    expect(await getSectionText(page, "Rules and verdicts")).toContain("The context states no rule.");
    expect(problems).toEqual([]);
  });
});
