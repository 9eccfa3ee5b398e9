import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTemporaryDirectory, runCli, sharedDataDirectory, skipSharedDataTests } from "../support/cli.ts";
import type { Step } from "../support/transcripts.ts";
import { chromiumPath, launchChromium, openReport } from "./browser.ts";
import { generateReport } from "./generate-report.ts";

const MARKUP = `</script><img src=x onerror=alert(1)><!--<script>`;
const createScenario = (text: string): Step[] => [
  { prompt: `Ship ${text}` },
  { prompt: `Never push to main.\n\n\`\`\`constraints\nmust: Never print ${text}\n\`\`\`` },
  { read: `${text.replaceAll("/", "")}.md`, result: "long ".repeat(100) },
  { read: `${text.replaceAll("/", "")}.md`, result: "long ".repeat(100) },
  { compact: `Never print ${text}` },
  { shell: `git push origin main -o '${text}'` },
  { write: `keys/${text.replaceAll("/", "")}` },
  { shell: `grep -r '${text}' .`, result: "match ".repeat(100) },
  { shell: `grep -r '${text}' .`, result: "match ".repeat(100) },
  { say: text },
];

test("a redacted report contains no transcript text, and an unredacted one does", async () => {
  const scenarios = [createScenario("hunter2"), createScenario("hunter2")];
  const redacted = await generateReport(scenarios, { flags: ["--redact", "--json"] });
  for (const output of [readFileSync(redacted.file, "utf8"), redacted.stdout]) {
    for (const secret of ["hunter2", "push", "keys", redacted.cwd, "id-0", "claude-test", "Bash", "Read"]) {
      expect(output.replace(/<script>.*<\/script>/s, "")).not.toMatch(new RegExp(`${secret}\\b`));
    }
  }
  expect(JSON.parse(redacted.stdout).sessions[1].violations).toHaveLength(1);
  expect(readFileSync((await generateReport(scenarios)).file, "utf8")).toContain("hunter2");
});

describe.skipIf(!chromiumPath && !process.env.CI)("in Chromium", { tags: ["integration"] }, () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  test("markup is rendered as text, and a session and its evidence are keyboard-accessible", async () => {
    const { page, problems } = await openReport(
      browser,
      (await generateReport([createScenario(MARKUP), createScenario("plain")])).file,
    );
    const activateWithKeyboard = async (text: RegExp) => {
      for (let pressCount = 0; pressCount < 40; pressCount++) {
        await page.keyboard.press("Tab");
        if (text.test(await page.evaluate(() => document.activeElement?.textContent ?? "")))
          return page.keyboard.press("Enter");
      }
      throw new Error(`Tab never reached ${text}`);
    };
    expect(await page.innerText("main")).toMatch(/Never push to main\..*constraintguard\.json/s);
    await activateWithKeyboard(/^Ship <.script>/);
    await page.waitForSelector("canvas");
    await activateWithKeyboard(/^kept/);
    expect(await page.innerText("blockquote")).toContain(MARKUP);
    expect(await page.innerText("main")).toContain("the rule was dropped at compaction 1");
    expect(await page.locator("img").count()).toBe(0);
    expect(problems).toEqual([]);
  });

  test.each(["light", "dark"] as const)(
    "the %s page fits a narrow screen, and its chart is drawn",
    async (colorScheme) => {
      const { file } = await generateReport([createScenario("w".repeat(200))]);
      const { page, problems } = await openReport(browser, file, {
        colorScheme,
        viewport: { width: 360, height: 700 },
      });
      await page.waitForFunction(() => {
        const canvas = document.querySelector("canvas");
        return canvas?.getContext("2d", { willReadFrequently: true }) && canvas.toDataURL().length > 3000;
      });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
      expect(problems).toEqual([]);
    },
  );

  test("an empty session suggests adding rules", async () => {
    const { page, problems } = await openReport(browser, (await generateReport([[{ prompt: "Hello" }]])).file);
    expect(await page.innerText("main")).toContain("cg rules add");
    expect(problems).toEqual([]);
  });

  test.skipIf(skipSharedDataTests)("every real transcript opens", async () => {
    const file = join(createTemporaryDirectory(), "report.html");
    const result = await runCli(["audit", join(sharedDataDirectory, "public/transcripts"), "--json", "--html", file]);
    const { sessions } = JSON.parse(result.stdout);
    const { page, problems } = await openReport(browser, file);
    expect(sessions.length).toBeGreaterThan(1);
    for (const [index, { id }] of sessions.entries()) {
      await page.evaluate((hash) => location.assign(hash), `#session-${index}`);
      await page.getByText(`Session ${id} ·`).waitFor();
    }
    expect(problems).toEqual([]);
  });
});
