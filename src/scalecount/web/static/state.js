// What the page knows. Each part of the page draws itself from this when `render` is called.

export const state = {
  // Each image's line in the list, by name.
  rows: new Map(),
  models: [],
  // The model and the object that were last worked with. The server remembers them.
  choices: { model: null, object: null },
  // The open image has a name, and then either a sheet or the failure to open it.
  // The name is null if the folder has none, and undefined until that is known.
  name: undefined,
  sheet: null,
  failure: null,
  // The jobs, as the server last reported them.
  counting: { state: "idle", running: [], waiting: [], done: 0, total: 0 },
  training: { state: "idle" },
  // How many counts had ended by then.
  cursor: null,
  online: true,
};

const renderers = [];

export function onRender(renderer) {
  renderers.push(renderer);
}

export function render() {
  for (const renderer of renderers) renderer();
}
