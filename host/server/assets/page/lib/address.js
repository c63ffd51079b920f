// The part of the address after `#`. It holds all that says which screen is shown, and where on it.

/** @returns {Address} */
export function current() {
  const [route = "", query] = location.hash.split(/\?(.*)/);
  return { path: route.split("/").slice(1).filter(Boolean), query: new URLSearchParams(query) };
}

/**
 * The address of a screen. Empty parameters are left out.
 * @param {string} screen
 * @param {Record<string, string | null | undefined>} parameters
 */
export const to = (screen, parameters) => `#/${withQuery(screen, parameters)}`;

/** @param {string} route @param {Record<string, string | null | undefined>} parameters */
export function withQuery(route, parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, value);
  return query.size > 0 ? `${route}?${query}` : route;
}

/** Changes the address without adding a step to the browser's history. @param {string} address */
export const correct = (address) => history.replaceState(null, "", address);
