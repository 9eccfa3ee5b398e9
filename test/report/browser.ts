import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";

export const chromiumPath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((directory) => join(directory, "chromium"))
  .find(existsSync);

export function launchChromium() {
  if (!chromiumPath) throw new Error("chromium is not on PATH");
  return chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Opens `file` in an offline page. `problems` collects every console message, page error, dialog and request for
 * another URL.
 */
export async function openReport(browser: Browser, file: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ offline: true, ...options });
  const url = pathToFileURL(file).href;
  const problems: string[] = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(dialog.message()));
  page.on("request", (request) => request.url() !== url && problems.push(request.url()));
  await page.goto(url);
  await page.waitForSelector("h1");
  return { page, problems };
}
