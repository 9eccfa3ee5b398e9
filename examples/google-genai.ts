import { type CallableTool, GoogleGenAI } from "@google/genai";
import { createGuard } from "constraintguard";
import { guardGoogleGenAI } from "constraintguard/google-genai";
import { createGeminiOptions, createGeminiResponse } from "./support/cloud-replies.ts";
import { getScriptedReply } from "./support/scripted-api.ts";

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

const options = createGeminiOptions((body) => createGeminiResponse(getScriptedReply(JSON.parse(body))));
const gemini = guardGoogleGenAI(new GoogleGenAI(options), guard);

const writeTool: CallableTool = {
  tool: async () => ({ functionDeclarations: [{ name: "Write", description: "Writes a file." }] }),
  callTool: async (calls) =>
    calls.map(({ name, args }) => ({ functionResponse: { name, response: { output: `Wrote ${args?.file_path}.` } } })),
};

const { text } = await guard.run({ conversationId: "example" }, () =>
  gemini.models.generateContent({ model: "scripted", contents: "Turn on debugging.", config: { tools: [writeTool] } }),
);
console.log(text);
