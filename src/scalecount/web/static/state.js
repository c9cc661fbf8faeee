// What the page knows. Each part of the page draws itself from this when `render` is called.

export const state = {
  // Each image's line in the list, by name.
  rows: new Map(),
  // What the server's `folder` route gave, and the `stamp` by which a change of it is noticed.
  objects: [],
  mergedInto: {},
  models: [],
  settings: {},
  zoneFile: null,
  undo: null,
  stamp: null,
  // The object that is worked on, and the image that was open when a person chose it.
  activeId: null,
  chosenIn: null,
  // Examples started the object `id`, while `from` was the active one.
  branched: null,
  // A promise, while a typed name is on its way to the server.
  renaming: null,
  // The model and the object that were last worked with. The server remembers them.
  choices: { model: null, object: null },
  // The open image has a name, and then either a sheet or the failure to open it.
  // The name is null if the folder has none, and undefined until that is known.
  name: undefined,
  sheet: null,
  failure: null,
  // While a sample is checked, its plot takes the open image's place on the canvas.
  plot: null,
  // The names of the folder's videos, and the open one, which takes the image's place too.
  videos: [],
  video: null,
  // Whether a count was asked for and has yet to start, as while examples are saved for it.
  isStarting: false,
  // The jobs, as the server last reported them.
  counting: { state: "idle", running: [], waiting: [], done: 0, total: 0 },
  training: { state: "idle" },
  videoJob: { state: "idle" },
  // Where its news of images stood by then.
  cursor: null,
  listing: null,
  online: true,
  // If it is not online, why.
  trouble: "",
};

const renderers = [];

export function onRender(renderer) {
  renderers.push(renderer);
}

export function render() {
  for (const renderer of renderers) renderer();
}
