export interface Tenant {
  id: string;
  rules: string[];
}

const tenantsByApiKey = new Map<string, Tenant>([
  ["acme-key", { id: "acme", rules: ["Never refund more than 50 euros."] }],
  ["globex-key", { id: "globex", rules: ["Never promise a delivery date."] }],
]);

/** Returns the tenant for the value of an `Authorization: Bearer KEY` header. */
export function findTenant(authorization = ""): Tenant | undefined {
  return tenantsByApiKey.get(authorization.replace(/^Bearer /, ""));
}
