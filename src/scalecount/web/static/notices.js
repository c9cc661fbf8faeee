// Messages over the image. Each has a cause of its own, so none replaces or outlives another.

import { $, element, setText } from "./dom.js";

const shown = new Map();

// Shows a message until it is called again without text. Actions are `{ id, label, run }`.
export function showCondition(cause, text, actions = []) {
  const buttons = actions.map(({ id }) => id).join();
  if (!text || shown.get(cause)?.buttons !== buttons) withdraw(cause);
  if (!text) return;
  if (!shown.has(cause)) {
    const box = element("div", {}, element("span"));
    for (const { id, label, run } of actions) {
      box.append(element("button", { id, onclick: run }, label));
    }
    $("notice").append(box);
    shown.set(cause, { box, buttons });
  }
  setText(shown.get(cause).box.firstChild, text);
}

// Tells of an event. It goes with the next edit or image, or when its action is tried again.
export function notify(cause, text, actions = []) {
  const dismiss = { id: `dismiss-${cause}`, label: "Dismiss", run: () => withdraw(cause) };
  showCondition(cause, text, [...actions, dismiss]);
  if (text) shown.get(cause).isEvent = true;
}

function withdraw(cause) {
  shown.get(cause)?.box.remove();
  shown.delete(cause);
}

export function clearEvents() {
  for (const [cause, { isEvent }] of shown) if (isEvent) withdraw(cause);
}

// An action whose failure is told.
export function telling(cause, action) {
  return async (...values) => {
    withdraw(cause);
    try {
      await action(...values);
    } catch (error) {
      notify(cause, error.message);
    }
  };
}

// The same, but while it runs, as after a double click, it is not run again.
export function reporting(cause, action) {
  const run = telling(cause, action);
  let isRunning = false;
  return async (...values) => {
    if (isRunning) return;
    isRunning = true;
    await run(...values);
    isRunning = false;
  };
}
