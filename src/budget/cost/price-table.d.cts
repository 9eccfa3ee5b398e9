import type { calcPrice } from "@pydantic/genai-prices";

export function loadPriceTable(): { calcPrice: typeof calcPrice };
