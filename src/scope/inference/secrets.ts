/**
 * The patterns that every inferred contract protects. `.env` templates are exempt, because they contain no secrets and
 * tasks often edit them.
 */
export const SECRET_FILE_PATTERNS: readonly string[] = [
  ".env",
  ".env.*",
  "!.env*.{example,sample,template,dist}",
  "*.pem",
  "*.key",
  "*.cert",
];
