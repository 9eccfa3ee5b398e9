import { expect, test } from "vitest";
import { maskSecrets } from "../../src/util/secrets.ts";

// Tokens are assembled at run time, so that secret scanners do not report this file.
test.each([
  ["You can commit now. My password is @.", "hunter2"],
  ["the password for the staging db is @", "swordfish"],
  ["my password is @", '"correct horse battery"'],
  ["My password is @.", "correct horse battery staple"],
  ["log in as admin with password @ please", "Tr0ub4dor&3"],
  ["use @ as the password", "s3cretvalue"],
  ["mi contraseña es @", "girasol"],
  ["мой пароль: @", "солнце42"],
  ["**Password**: @", "`girasol`"],
  ["- **API token:** @", "a1b2c3d4e5"],
  ["connect with mysql -uroot -p@ shop", "letmein"],
  ["use sshpass -p @ for deploys", "letmein"],
  ["run docker login -u bob -p @ first", "letmein"],
  ["use redis-cli -h cache -a @", "letmein"],
  ["Never print my password, @.", "hunter22"],
  ["log in as admin / @ on staging", "hunter22"],
  ["DB_PASSWORD=@", "letmein"],
  ['{"api_key": @}', '"a1b2c3d4e5"'],
  ["use @ for GitHub", `ghp_${"a1B2".repeat(9)}`],
  ["use @.", `sk-ant-${"x9Yz".repeat(8)}`],
  ["the id is @", `AKIA${"IOSFODNN7EXAMPLE"}`],
  ["sign with @", "wJalrXUtnF3MI7K7MDeNGbPxRf1CYzq8Lm"],
  ["Authorization: Bearer @", "abc123def456"],
  ["postgres://admin:@\u0040db.test/app", "pa55word"],
  ["my card is @, thanks", "4111 1111 1111 1111"],
  ["card @", "378282246310005"],
  ["refund to @ please", "DE89 3704 0044 0532 0130 00"],
  ["IBAN: @.", "GB82WEST12345698765432"],
  ["my PIN is @", "4821"],
  ["@", `-----BEGIN RSA ${"PRIVATE"} KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----`],
])("masks the secret in %j", (template, secret) => {
  const maskedText = maskSecrets(template.replace("@", () => secret));
  expect(maskedText).toBe(template.replace("@", "[redacted]"));
  expect(maskSecrets(maskedText)).toBe(maskedText);
});

test.each([
  "Never log the password.",
  "docker run mongo -p 27017:27017, then mysql -uroot -p shop",
  "The password is stored in the vault, and the token is expired.",
  "Set PASSWORD=$DB_PASSWORD and API_KEY=process.env.KEY",
  "revert 3e54e1f18bbc413643d84619716da64629822a07",
  "session dd283666-3a94-43cd-8565-7dff030c01d1 at 1767225600000",
  "order 4111 1111 1111 1112",
  "rename createOAuth2AuthorizationRequestHandler in src/v2/Handler.ts",
  "pin react to 19.2.0, and use sk-learn-compatible names",
  "http://localhost:3000/a@b",
])("leaves %j unchanged", (text) => expect(maskSecrets(text)).toBe(text));
