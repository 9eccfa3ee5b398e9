import { createGuard } from "constraintguard";
import { guardOpenAI } from "constraintguard/openai";
import OpenAI from "openai";
import { zodFunction } from "openai/helpers/zod";
import { z } from "zod";
import { startScriptedApi } from "./support/scripted-api.ts";

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

const openai = guardOpenAI(new OpenAI({ apiKey: "dummy", baseURL: await startScriptedApi() }), guard);

const writeTool = zodFunction({
  name: "Write",
  parameters: z.object({ file_path: z.string(), content: z.string() }),
  function: ({ file_path }) => `Wrote ${file_path}.`,
});

const finalContent = await guard.run({ conversationId: "example" }, () =>
  openai.chat.completions
    .runTools({ model: "scripted", tools: [writeTool], messages: [{ role: "user", content: "Turn on debugging." }] })
    .finalContent(),
);
console.log(finalContent);
