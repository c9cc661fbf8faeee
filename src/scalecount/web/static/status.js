// Asks the server what is going on. Jobs live there, so a reload or a second tab shows them too.

import { call } from "./api.js";
import { render, state } from "./state.js";

const IDLE_MS = 1500;
const BUSY_MS = 250;
const PATIENCE_MS = 15_000;

let timer = null;
let asking = null;
let askAgain = false;
let listener = null;

async function ask() {
  const wasOnline = state.online;
  try {
    const query = state.cursor === null ? {} : { since: state.cursor };
    const status = await call("GET", "status", query, undefined, AbortSignal.timeout(PATIENCE_MS));
    const isFirst = state.cursor === null;
    const { model } = status.training;
    const hasNewModel = model && model !== state.training.model;
    for (const row of status.rows) state.rows.set(row.name, row);
    if (isFirst) state.choices = status.choices;
    if (isFirst || hasNewModel || !wasOnline) await listener.onModels();
    if (hasNewModel && !isFirst) state.choices.model = model;
    if (!wasOnline) await listener.onReconnect();
    else if (status.rows.some(({ name }) => name === state.name)) state.sheet?.refresh();
    Object.assign(state, { counting: status.counting, training: status.training, online: true });
    state.cursor = status.cursor;
  } catch {
    state.online = false;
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

// `given` has `onModels()`, for when there may be new ones, and `onReconnect()`.
export function watchServer(given) {
  listener = given;
  return poll();
}
