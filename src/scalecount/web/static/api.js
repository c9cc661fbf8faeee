// Calls to the server. A refusal becomes an Error with the server's cause and status.

export const address = (route, query = {}) => `api/${route}?${new URLSearchParams(query)}`;

export async function request(method, route, query, body) {
  const json = body !== undefined && !(body instanceof FormData);
  const response = await fetch(address(route, query), {
    method,
    body: json ? JSON.stringify(body) : body,
    headers: json ? { "Content-Type": "application/json" } : {},
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const call = async (...parts) => (await request(...parts)).json();
