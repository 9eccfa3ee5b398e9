// This module is CommonJS because only `require` can load the price table both lazily and synchronously.
exports.loadPriceTable = () => require("@pydantic/genai-prices");
