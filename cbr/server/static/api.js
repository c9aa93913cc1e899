// Calls to the server: where it is, the token, and JSON that keeps every digit of a long whole number.

const ROOT = new URL("..", import.meta.url);
// Case bases under different prefixes of one site share the storage, and must not be sent each other's tokens.
const TOKEN = `token ${ROOT.pathname}`;

// A header holds bytes, and the server compares them with its token in UTF-8.
export const keepToken = (token) => sessionStorage.setItem(TOKEN, String.fromCharCode(...new TextEncoder().encode(token)));

// A Number rounds a whole number beyond 2^53, so such a one is held as a BigInt.
function exactly(_, value, context) {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  if (!context) throw new Error("This browser would round the long numbers in these cases. Use a newer one.");
  return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
}

export const toJson = (value) => JSON.stringify(value, (_, item) => (typeof item === "bigint" ? JSON.rawJSON(String(item)) : item));

export async function api(method, path, body) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(new URL(`api/${path}`, ROOT), { method, headers, body: body && toJson(body) });
  if (response.ok) return JSON.parse(await response.text(), exactly);
  const refusal = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(refusal.error), { field: refusal.field, status: response.status });
}
