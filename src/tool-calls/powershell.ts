const TOKEN_PATTERN =
  /@'\r?\n[\s\S]*?(?:\n'@|$)|@"\r?\n[\s\S]*?(?:\n"@|$)|'[^']*'|"(?:`[\s\S]|[^"`])*"|`[\s\S]|\[(?:System\.)?IO\.File\]::(?:Write|Append)All\w+\(|\$(\w+)[ \t]*=[ \t]*|\$env:|\$null\b|\*(?=>)|(?<![^\s;(])&[ \t]|[$@]?\(|[){},\\]/gi;

/**
 * Returns true if `text` contains PowerShell syntax. On Windows, the same tool name is used for Bash and PowerShell
 * commands.
 */
export function hasPowerShellSyntax(text: string): boolean {
  return /\b(?:Get|Set|Add|New|Out|Copy|Move|Remove|Rename|Clear)-[A-Z]|\$env:|[\w.:]\\[\w.]/.test(text);
}

/**
 * Translates the PowerShell or cmd.exe command `text` to Bash syntax, preserving only commands, arguments and
 * redirections.
 */
export function translatePowerShell(text: string): string {
  return text.replace(TOKEN_PATTERN, (token, variable?: string) => {
    if (variable !== undefined) return `${variable}=`;
    if (/^@['"]/.test(token)) return "text";
    if (token[0] === "'") return token;
    if (token[0] === '"')
      return token
        .replaceAll("\\", "/")
        .replaceAll("`", "\\")
        .replace(/\$env:/gi, "$");
    if (token[0] === "`") return `\\${token.slice(1)}`;
    if (token[0] === "[") return "Out-File ";
    if (token === "\\") return "/";
    if (token === "{" || token === "}") return "\n";
    return { "$env:": "$", $null: "/dev/null", ",": " , " }[token.toLowerCase()] ?? " ";
  });
}
