// Where the token is kept: for this tab or, if the person asks, on this device.

const KEY = "paddock.token";

/** Takes a token out of the address, before it can be bookmarked or shared. */
export function takeFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  history.replaceState(null, "", location.pathname);
  sessionStorage.setItem(KEY, token);
  return true;
}

export const current = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** @param {string} token @param {boolean} onDevice */
export function keep(token, onDevice) {
  forget();
  (onDevice ? localStorage : sessionStorage).setItem(KEY, token);
}

export function forget() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}
