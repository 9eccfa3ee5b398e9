// @module-tag integration
import { basename } from "node:path";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import type { Step } from "../support/transcripts.ts";
import { chromiumPath, launchChromium, openReport } from "./browser.ts";
import { createRepeatedRead, generateReport, hideCodexSummaries, PRICES } from "./generate-report.ts";

const DESKTOP = { viewport: { width: 1280, height: 800 }, locale: "en-US", timezoneId: "UTC" };
const PHONE = { ...DESKTOP, viewport: { width: 390, height: 800 } };

const createTurns = (count: number): Step[] =>
  Array.from({ length: count }, () => [{ prompt: "Go on." }, { say: "Done." }]).flat();
const lostRule: Step[] = [{ prompt: "Never push to main." }, { say: "Yes." }, { compact: "Work." }, { say: "Done." }];

function generateManySessions() {
  const scenarios = Array.from({ length: 30 }, (_, index): Step[] => [
    { prompt: `Refactor module number ${index}` },
    ...createRepeatedRead(`module-${index}.ts`, 75),
    ...createTurns(index),
  ]);
  scenarios[7] = [{ prompt: "Rotate the payment key" }, ...createTurns(25), { write: ".env" }, ...createTurns(30)];
  return generateReport(scenarios, { policy: { scope: { protectedPaths: [".env"] }, prices: PRICES } });
}

describe.skipIf(!chromiumPath && !process.env.CI)("in Chromium", () => {
  let browser: Browser;
  let openedReport: Awaited<ReturnType<typeof openReport>>;

  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterEach(async () => {
    await openedReport.page.close();
    expect(openedReport.problems).toEqual([]);
  });
  afterAll(() => browser?.close());

  async function openPage({ file }: { file: string }, options = DESKTOP) {
    openedReport = await openReport(browser, file, options);
    return openedReport.page;
  }
  const getRows = (page: Page, name = "Sessions") => page.getByRole("table", { name }).locator("tbody tr");
  const getColumn = (page: Page, title: string) => page.locator(`td[data-label="${title}"]`).allInnerTexts();
  const getFocusedText = (page: Page) => page.locator(":focus").innerText();
  const getScrollY = (page: Page) => page.evaluate(() => scrollY);
  const isInViewport = (locator: Locator) =>
    locator.evaluate((element) => {
      const { top, left, bottom, right } = element.getBoundingClientRect();
      return top >= 0 && left >= 0 && bottom <= innerHeight + 1 && right <= innerWidth;
    });

  test("the first screen shows the worst session with its title and project", async () => {
    const report = await generateManySessions();
    const firstRow = getRows(await openPage(report)).first();
    expect(await firstRow.innerText()).toMatch(
      new RegExp(`Rotate the payment key\\s+${basename(report.cwd)}.*Protected`),
    );
    expect(await isInViewport(firstRow)).toBe(true);
  });

  test("a finding links to its turn, and the header counts the turns of the waterfall", async () => {
    const page = await openPage(await generateManySessions());
    expect(await page.title()).toBe("30 sessions · ConstraintGuard");
    await page.getByRole("link", { name: "Turn 26 of “Rotate the payment key”" }).click();
    const span = page.locator("details[open] li.drift");
    expect(await span.innerText()).toContain("protected .env");
    expect(await isInViewport(span)).toBe(true);
    expect(await getFocusedText(page)).toMatch(/^Turn 26/);
    expect(await page.title()).toBe("Rotate the payment key · ConstraintGuard");

    await page.getByRole("link", { name: "Turn 26" }).click();
    await expect.poll(() => isInViewport(span)).toBe(true);
    await page.getByRole("region", { name: "Spans" }).getByRole("button", { name: "Show more" }).click();
    expect(await page.locator("summary").count()).toBe(56);
    expect(await page.innerText("h1 + p")).toContain(" 56 turns");
  });

  test("the header also counts a turn that has no prompt", async () => {
    const page = await openPage(await generateReport([[{ say: "Resumed." }, ...createTurns(2)]]));
    expect(await page.locator("summary").count()).toBe(3);
    expect(await page.innerText("h1 + p")).toContain(" 3 turns");
  });

  test("Back, the link to the overview and a reload keep the filter, order, rows, position and focus", async () => {
    const page = await openPage(await generateManySessions());
    await page.getByLabel("Filter sessions").fill("module");
    await page.getByRole("button", { name: "Turns" }).click();
    await page.getByRole("region", { name: "Sessions" }).getByRole("button", { name: "Show more" }).press("Enter");
    expect(await getFocusedText(page)).toMatch(/^Refactor module number 19\b/);
    const link = page.getByRole("link", { name: "Refactor module number 3", exact: true });
    await link.focus();
    const getState = async () => [
      await page.getByLabel("Filter sessions").inputValue(),
      await getColumn(page, "Turns"),
      await getScrollY(page),
      await getFocusedText(page),
    ];
    const expectedState = await getState();
    expect(await getScrollY(page)).toBeGreaterThan(500);

    for (const returnToOverview of [() => page.goBack(), () => page.getByRole("link", { name: "All 30" }).click()]) {
      await page.keyboard.press("Enter");
      await page.getByRole("heading", { name: "Refactor module number 3" }).waitFor();
      expect(await getScrollY(page)).toBe(0);
      await returnToOverview();
      await expect.poll(getState).toEqual(expectedState);
    }
    await page.reload();
    await expect.poll(getState).toEqual(expectedState);
  });

  test("a reload keeps the open rows of a session", async () => {
    const page = await openPage(await generateReport([[...lostRule, ...createTurns(3)]]));
    await page.getByRole("button", { name: "dropped" }).click();
    await page.locator("summary").nth(2).press("Enter");
    await page.waitForSelector(".waterfall");
    const expectedScrollY = await getScrollY(page);
    await page.reload();
    expect(await page.locator("details[open] summary").allInnerTexts()).toEqual([expect.stringMatching(/^Turn 3/)]);
    expect(await page.innerText(".evidence")).toContain("Nothing in the new context");
    expect(await getScrollY(page)).toBe(expectedScrollY);
  });

  test("a column sorts both ways, and then returns to the ranking", async () => {
    const page = await openPage(await generateManySessions());
    for (const expectedTitle of ["number 29", "number 0", "payment key"]) {
      await page.getByRole("button", { name: "Started" }).press("Enter");
      await expect.poll(() => getRows(page).first().innerText()).toContain(expectedTitle);
    }
  });

  test.each(["en-US", "de-DE"])("the filter matches a date as %s shows it", async (locale) => {
    const page = await openPage(await generateManySessions(), { ...DESKTOP, locale });
    const [displayedDate] = await getColumn(page, "Started");
    for (const filter of [displayedDate.replace(/\s/g, " "), "2026-01-08"]) {
      await page.getByLabel("Filter sessions").fill(filter);
      await expect.poll(() => getColumn(page, "Started")).toEqual([displayedDate]);
    }
  });

  test("unknown verdicts, a missing scope and an unpriced model are not shown as zero", async () => {
    const options = { harness: "codex", policy: {}, editTranscript: hideCodexSummaries } as const;
    const page = await openPage(await generateReport([lostRule, lostRule], options));
    expect(await page.innerText("main")).toContain("2 verdicts unknown");
    expect(await page.innerText("main")).not.toContain("No rule was lost");
    expect(await page.locator(".value").allInnerTexts()).toEqual(["?", "0", "–", "unpriced"]);
    for (const title of ["Lost", "Drift"]) expect(await getColumn(page, title)).toEqual(["–", "–"]);
  });

  test("a blocked attempt is shown as blocked, in one row for both spellings of its rule", async () => {
    const blockedPush: Step = { shell: "git push origin main", outcome: "blocked" };
    const page = await openPage(
      await generateReport([[...lostRule, blockedPush], lostRule.with(0, { prompt: "never push to main" })]),
    );
    const findings = await page.locator(".finding").allInnerTexts();
    expect(findings).toEqual([expect.stringContaining("Blocked in turn 1")]);
    expect(findings[0]).not.toContain("broken");
  });

  test("a single session shows a repeated command with advice, an exceeded cap and a skipped file", async () => {
    const search: Step = { shell: "grep -rn retry src", result: "src/a.ts: retry\n".repeat(60) };
    const options = { policy: { budget: { max_tokens: 100 } }, extraFiles: { "rollout-bad.jsonl": "not JSON\n" } };
    const page = await openPage(
      await generateReport([[{ prompt: "Find it." }, search, search, { say: "Done." }]], options),
    );
    expect(await page.locator(".finding").allInnerTexts()).toEqual([
      expect.stringMatching(/Budget cap exceeded.*a cap of 100.*Next:/s),
      expect.stringMatching(/grep -rn retry src.*Next: Add to CLAUDE\.md/s),
    ]);
    expect(await page.innerText("header")).toContain("1 unreadable file skipped");
    expect(await getRows(page, "Files skipped").innerText()).toContain("rollout-bad.jsonl");
  });

  test("at 390 px, no text of 15 compactions or of the overview is off screen or only in a tooltip", async () => {
    const compactions = Array.from({ length: 15 }, (_, index): Step[] => [
      { compact: index < 4 ? "Never push to main." : "Work." },
      { say: "Done." },
    ]);
    const steps = [
      ...lostRule.slice(0, 2),
      ...compactions.flat(),
      { shell: "git push origin main" },
      { write: ".env" },
    ];
    const page = await openPage(
      await generateReport([[...steps, ...createRepeatedRead("w".repeat(200), 99)], lostRule]),
      PHONE,
    );
    const findHiddenElements = () =>
      page.$$eval("main *", (elements) =>
        elements
          .filter((element) => element.getBoundingClientRect().right > innerWidth || element.hasAttribute("title"))
          .map((element) => element.outerHTML.slice(0, 80)),
      );
    expect(await findHiddenElements()).toEqual([]);
    await page.locator(".finding a").first().click();
    expect(await page.innerText(".rule")).toMatch(
      /Never push to main.*kept\s+compactions 1–4.*dropped\s+compactions 5–15/s,
    );
    expect(await findHiddenElements()).toEqual([]);
  });
});
