// Asking the server, and never waiting for ever.

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Gives the HTTP status and any JSON. The status is 0 when no whole answer came in time.
export async function ask(address, { withinMs = 4000, ...options } = {}) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), withinMs);
  try {
    const answer = await fetch(address, { ...options, signal: abort.signal });
    return { status: answer.status, body: answer.status === 200 ? await answer.json() : null };
  } catch {
    return { status: 0, body: null };
  } finally {
    clearTimeout(timer);
  }
}
