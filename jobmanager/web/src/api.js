/** The JobManager answered, with this reason. */
export class Refusal extends Error {
  /** @param {string} reason @param {number} [status] of HTTP */
  constructor(reason, status = 0) {
    super(reason);
    this.status = status;
  }
}

// Not a cookie, which the browser would also send for other pages, and to the host's other ports.
const TOKEN_KEY = "token";

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

/** This tab sends it from now on. @param {string} token */
export const useToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);

/**
 * Paths are relative, so that the UI also works below a proxy's prefix.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function request(method, path, body) {
  const response = await fetch(path, {
    method,
    headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(15_000),
  });
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply.errors.join("\n"), response.status);
  return reply;
}

/** @param {string} path */
export const get = (path) => request("GET", path);
