/** The package version. A test asserts that it equals `version` in package.json. */
export const VERSION = "2.0.0";
