// Where the token is kept: for this tab or, if the person asks, on this device.

const KEY = "paddock.token";

export const inAddress = () => new URLSearchParams(location.hash.slice(1)).get("token");

/** Takes a token out of the address, before it can be bookmarked or shared. */
export function takeFromAddress() {
  const token = inAddress();
  if (token !== null) history.replaceState(null, "", location.pathname);
  return token;
}

export const current = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** One for this tab is used in place of the device's. @param {string} token @param {boolean} onDevice */
export function keep(token, onDevice) {
  sessionStorage.removeItem(KEY);
  (onDevice ? localStorage : sessionStorage).setItem(KEY, token);
}

/** @param {string} [token] Only this one. */
export function forget(token) {
  for (const storage of [sessionStorage, localStorage]) {
    if (token === undefined || storage.getItem(KEY) === token) storage.removeItem(KEY);
  }
}
