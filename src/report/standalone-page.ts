import { hash } from "node:crypto";

/** The parts of a page. They are inserted unescaped. */
export interface PageParts {
  title: string;
  style: string;
  script: string;
  body: readonly string[];
}

/** Returns an HTML document whose Content Security Policy blocks all network requests and all scripts except `script`. */
export function renderStandalonePage({ title, style, script, body }: PageParts): string {
  const contentSecurityPolicy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${hash("sha256", script, "base64")}'`;
  return [
    '<!doctype html><html lang="en"><head><meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${contentSecurityPolicy}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">',
    `<title>${title}</title><style>${style}</style></head><body>`,
    ...body,
    `<script>${script}</script></body></html>`,
  ].join("\n");
}
