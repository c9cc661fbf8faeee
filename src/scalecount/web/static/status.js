// Asks the server what is going on. Jobs live there, so a reload or a second tab shows them too.

import { call } from "./api.js";
import { loadFolder } from "./objects.js";
import { render, state } from "./state.js";

const IDLE_MS = 1500;
const BUSY_MS = 250;
const PATIENCE_MS = 15_000;

let timer = null;
let asking = null;
let askAgain = false;
let onNewListing = null;

async function ask() {
  const wasOnline = state.online;
  try {
    const query = state.cursor === null ? {} : { since: state.cursor };
    const status = await call("GET", "status", query, undefined, AbortSignal.timeout(PATIENCE_MS));
    if (state.cursor === null) state.choices = status.choices;
    for (const row of status.rows) if (state.rows.has(row.name)) state.rows.set(row.name, row);
    const isFolderNew = status.stamp !== state.stamp;
    if (isFolderNew) await loadFolder();
    if (status.listing !== state.listing || !wasOnline) await onNewListing();
    const row = status.rows.find(({ name }) => name === state.name);
    if (isFolderNew || !wasOnline || (row && row.revision !== state.sheet?.revision)) {
      state.sheet?.refresh();
    }
    const { counting, training, video: videoJob, cursor, listing } = status;
    Object.assign(state, { counting, training, videoJob, cursor, listing, online: true });
  } catch (error) {
    Object.assign(state, { online: false, trouble: error.message });
  }
  render();
}

// Resolves once an answer has come that is newer than the call.
export function poll() {
  askAgain = true;
  asking ??= (async () => {
    clearTimeout(timer);
    while (askAgain) {
      askAgain = false;
      await ask();
    }
    asking = null;
    const isBusy = state.online && state.counting.state === "running";
    timer = setTimeout(poll, isBusy ? BUSY_MS : IDLE_MS);
  })();
  return asking;
}

// `given` is called at first, when images have come or gone, and when the server is back.
export function watchServer(given) {
  onNewListing = given;
  return poll();
}
