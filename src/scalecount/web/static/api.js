// Calls to the server. A refusal becomes an Error with the server's cause, status and reply.

// Unlike a cookie, local storage belongs to one port. After a restart, opening the new address in
// any tab also lets the older tabs save again.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

export async function request(method, route, query = {}, body = undefined, signal = undefined) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, {
    method,
    signal,
    body: isJson ? JSON.stringify(body) : body,
    headers: {
      Authorization: `Bearer ${localStorage.getItem("token")}`,
      ...(isJson && { "Content-Type": "application/json" }),
    },
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(reply.error), { status: response.status, reply });
}

export const call = async (...parts) => (await request(...parts)).json();
