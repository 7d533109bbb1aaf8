// The address after the #, which holds all that a view needs to come back as it was left.

/** @typedef {Record<string, string | number | undefined>} Parameters those that are empty are left out */

/** @param {string} part of the address, which may have been typed */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** Such as `["tubes", "mail", "buried"]`. */
export function currentPath() {
  return location.hash.split("?")[0].split("/").slice(1).map(decoded);
}

function currentParameters() {
  return Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));
}

/** @param {string} name */
export function parameter(name) {
  return currentParameters()[name] ?? "";
}

/**
 * @param {(string | undefined)[]} path
 * @param {Parameters} parameters
 */
export function addressOf(path, parameters = {}) {
  const parts = path.flatMap((part) => (part ? [encodeURIComponent(part)] : []));
  const pairs = Object.entries(parameters).flatMap(([name, it]) => (it ? [[name, `${it}`]] : []));
  return `#/${parts.join("/")}${pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : ""}`;
}

/**
 * Changes the address within the view that is shown, with no new step for Back.
 * @param {Parameters} parameters those that change
 * @param {string[]} path
 */
export function amend(parameters, path = currentPath()) {
  const address = addressOf(path, { ...currentParameters(), ...parameters });
  history.replaceState(history.state, "", address);
}
