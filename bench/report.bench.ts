// Times `cg audit --html` on directories of sessions, and the time that Chromium takes to render the report.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromiumPath, launchChromium, openReport } from "../test/report/browser.ts";
import { executable, measureNodeProcess } from "./measure.ts";
import { loadSessions } from "./sessions.ts";

const cwd = mkdtempSync(join(tmpdir(), "cg-bench-"));
const sessions = (["claude-code", "codex", "gemini-cli"] as const).flatMap(loadSessions);
const browser = chromiumPath ? await launchChromium() : undefined;
const report = join(cwd, "report.html");

console.log(
  "| Sessions | Input | Time | Per MB | Peak memory | Report | Opens in |\n| --- | --- | --- | --- | --- | --- | --- |",
);
try {
  mkdirSync(join(cwd, "sessions"));
  let written = 0;
  let megabytes = 0;
  for (const count of [50, 500]) {
    for (; written < count; written++) {
      const text = sessions[written % sessions.length];
      writeFileSync(join(cwd, "sessions", `${written}.jsonl`), text);
      megabytes += Buffer.byteLength(text) / 1e6;
    }
    const { wall, memory } = measureNodeProcess([executable, "audit", "sessions", "--no-cache", "--html", report], {
      cwd,
      env: { CG_HOME: cwd },
    });
    if (!readFileSync(report, "utf8").includes(`id="data-${count - 1}"`)) throw new Error("the report lacks sessions");
    const start = performance.now();
    if (browser) await openReport(browser, report);
    const opens = browser ? `${(performance.now() - start).toFixed(0)} ms` : "no Chromium";
    const size = `${(statSync(report).size / 1e6).toFixed(1)} MB`;
    const times = [`${(wall / 1000).toFixed(1)} s`, `${(wall / megabytes).toFixed(1)} ms`];
    console.log(
      `| ${[count, `${megabytes.toFixed(0)} MB`, ...times, `${memory.toFixed(0)} MB`, size, opens].join(" | ")} |`,
    );
  }
} finally {
  await browser?.close();
  rmSync(cwd, { recursive: true });
}
