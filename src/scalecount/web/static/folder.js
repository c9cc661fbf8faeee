// The folder's images, and opening them.

import { call } from "./api.js";
import { learns } from "./labels.js";
import { clearEvents, notify, telling } from "./notices.js";
import { loadFolder, objectById, storeDrafts, undoFolderStep } from "./objects.js";
import { Sheet } from "./sheet.js";
import { render, state } from "./state.js";
import { poll } from "./status.js";

let lastOpening = 0;
// The image that is being opened, so that quick presses of `]` each go one further.
let wanted = null;

export const wantedImage = () => wanted ?? state.name;

export async function loadRows() {
  const [rows, videos] = await Promise.all([call("GET", "images"), call("GET", "videos")]);
  Object.assign(state, { rows: new Map(rows.map((row) => [row.name, row])), videos });
}

function newSheet(name, opened) {
  let shownRow = null;
  let wasBlocked = false;
  const sheet = new Sheet(name, opened, {
    beforeSave: storeDrafts,
    undoFolder: telling("object", undoFolderStep),
    onChange() {
      if (sheet.row !== shownRow && state.rows.has(name)) state.rows.set(name, sheet.row);
      shownRow = sheet.row;
      // What could not be done while changes were unsaved can now be done.
      const isBlocked = Boolean(sheet.problem ?? sheet.conflict);
      if (wasBlocked && !isBlocked) clearEvents();
      wasBlocked = isBlocked;
      render();
    },
    onEdit() {
      clearEvents();
      render();
    },
    onSaved() {
      if (sheet.labels.objects.some(learns)) poll();
    },
  });
  if (state.rows.has(name)) state.rows.set(name, opened.row);
  return sheet;
}

// An image that cannot be opened still takes its turn, and says why. Null opens none.
export async function openImage(name) {
  const opening = ++lastOpening;
  const { cursor } = state;
  wanted = name;
  let [opened, failure] = [null, null];
  await state.sheet?.sync();
  try {
    if (name !== null) opened = await call("GET", "labels", { image: name });
    // An image that was moved here may bring objects of its own.
    if (opened?.labels.objects.some(({ id }) => !objectById(id))) await loadFolder();
  } catch (error) {
    failure = error;
  }
  await state.sheet?.sync();
  if (opening !== lastOpening) return;
  wanted = null;
  if (state.sheet?.unsaved) {
    notify("open", "This image stays open until its changes are saved or discarded.");
    return;
  }
  state.sheet?.discard();
  Object.assign(state, { name, failure, sheet: opened && newSheet(name, opened) });
  // Its count may have ended while it was being opened.
  if (cursor !== state.cursor) state.sheet?.refresh();
  const shown = state.video?.name ?? name;
  history.replaceState(null, "", shown === null ? "." : `#${encodeURIComponent(shown)}`);
  clearEvents();
  render();
}

export function reopenImage() {
  state.sheet?.discard();
  return openImage(state.name);
}
