// Calls to the gateway. The key is kept for this tab alone.

export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (value) => sessionStorage.setItem("key", value),
  forget: () => sessionStorage.removeItem("key"),
};

/** Relative to the page, so that the gateway may sit under a path of a proxy. */
export const address = (path) => new URL(`.${path}`, document.baseURI).href;

export class Problem extends Error {
  constructor(status, document) {
    const unexplained = status
      ? `The server answered with status ${status}.`
      : "The server cannot be reached. Is it running?";
    super(document?.detail ?? unexplained);
    this.status = status;
    this.field = document?.field;
  }
}

const authorization = () => (key.get() ? { Authorization: `Bearer ${key.get()}` } : {});

export async function send(path, { headers, ...options } = {}) {
  const request = { ...options, headers: { ...authorization(), ...headers } };
  const response = await fetch(address(path), request).catch(() => {
    throw new Problem(0);
  });
  if (!response.ok) throw new Problem(response.status, await response.json().catch(() => null));
  return response;
}

export const get = async (path) => (await send(path)).json();

export async function post(path, body, type = "application/json") {
  return (await send(path, { method: "POST", body, headers: { "Content-Type": type } })).json();
}

/** `?a=1&b=2`. A list repeats its name, and an empty value is left out. */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, all]) => [all].flat().map((v) => [name, v]));
  return `?${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`;
}

/** Unlike fetch, XMLHttpRequest reports how much has been sent. */
export function upload(file, roles, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", address("/datasets"));
    request.responseType = "json";
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () =>
      request.status === 201
        ? resolve(request.response)
        : reject(new Problem(request.status, request.response));
    const form = new FormData();
    form.append("file", file);
    for (const [role, value] of Object.entries(roles)) if (value) form.append(role, value);
    request.send(form);
  });
}
