export { guardOpenAI } from "./client.ts";
