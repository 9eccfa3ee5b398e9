// This module is CommonJS because only `require` can load markdown-it both lazily and synchronously.
exports.createParser = (options) => require("markdown-it")(options);
