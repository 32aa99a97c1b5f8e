const ROOT = new URL("..", import.meta.url);
const TIMEOUT_MS = 15000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 3000;
let rater = null;

export const address = (path) => new URL(path, ROOT).href;

export function identify(id) {
  rater = id;
}

// Rejects with an error whose `status` and `reply` are the server's, if the server answered.
export async function call(path, body, options = {}) {
  const response = await fetch(address(`api/${path}`), {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(rater && { "X-Rater": rater }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...options,
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const reply = await response.json().catch(() => ({}));
  throw Object.assign(new Error(reply.detail ?? response.statusText), { status: response.status, reply });
}

export const pause = (failures) =>
  new Promise((resolve) => {
    setTimeout(resolve, Math.min(FIRST_RETRY_MS * 2 ** failures, LAST_RETRY_MS));
  });

export async function untilAnswered(attempt, onFailure) {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      onFailure(error);
      await pause(failures);
    }
  }
}
