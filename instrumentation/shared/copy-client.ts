/** Returns a shallow copy of `client` with the same prototype. It is for SDK clients that have no private fields. */
export function copyClient<Client extends object>(client: Client): Client {
  return Object.create(Object.getPrototypeOf(client), Object.getOwnPropertyDescriptors(client));
}
