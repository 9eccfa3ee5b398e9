export { guardAnthropic } from "./client.ts";
