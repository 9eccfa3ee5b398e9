export { guardGoogleGenAI } from "./client.ts";
