import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createShellSkill } from "../support/scope-project.ts";
import { ClaudeChat, createRecordingGuard } from "./support/chats.ts";

test("the inline shell command of a skill cannot write a protected file in the Claude Agent SDK", async () => {
  const root = createTemporaryDirectory({
    "constraintguard.json": { scope: { protectedPaths: [".env"] } },
    ".env": "original\n",
    ".claude/skills/allowed/SKILL.md": createShellSkill("echo changed > notes.txt"),
    ".claude/skills/denied/SKILL.md": createShellSkill("echo changed > .env"),
  });
  const chat = new ClaudeChat({ guard: createRecordingGuard({ root, readProject: true }).guard, root });
  await chat.sendPrompt("/allowed");
  await chat.sendPrompt("/denied");
  expect(readFileSync(join(root, "notes.txt"), "utf8")).toBe("changed\n");
  expect(readFileSync(join(root, ".env"), "utf8")).toBe("original\n");
}, 120_000);
