// Keyboard shortcuts. A control with `data-key` is clicked by that key.

import { editor, viewer } from "./canvas/stage.js";
import { finishZone } from "./canvas/zone-tool.js";
import { $ } from "./dom.js";
import { recordPlot } from "./panels/audit.js";
import { stepImage } from "./panels/image-list.js";
import { state } from "./state.js";

const controls = new Map(
  [...document.querySelectorAll("[data-key]")].map((control) => [control.dataset.key, control]),
);
const BETWEEN_IMAGES = {
  "[": () => (state.plot ? $("previous-plot").click() : stepImage(-1)),
  "]": () => (state.plot ? $("next-plot").click() : stepImage(1)),
};
const IN_AN_IMAGE = {
  delete: () => editor.deleteSelected(),
  backspace: () => editor.deleteSelected(),
  escape: () => editor.cancel(),
  "+": () => viewer.zoom(1.5),
  "=": () => viewer.zoom(1.5),
  "-": () => viewer.zoom(1 / 1.5),
};

function actionFor(event) {
  const key = event.key.toLowerCase();
  // Many keyboards type brackets with AltGr or Option.
  if (key in BETWEEN_IMAGES && (event.altKey || !(event.ctrlKey || event.metaKey))) {
    return BETWEEN_IMAGES[key];
  }
  if (!editor.sheet || event.altKey) return null;
  if (event.ctrlKey || event.metaKey) {
    if (key === "y" || (key === "z" && event.shiftKey)) return () => editor.redo();
    return key === "z" ? () => editor.undo() : null;
  }
  if (key === "enter" && editor.sketch.length) return () => finishZone(editor);
  if (state.plot) {
    // A key that is held down must not record plots that nobody has seen.
    const isForPlot = key === "enter" && !event.target.closest("#plot-title, #notice");
    if (isForPlot) return () => event.repeat || recordPlot();
  }
  if (controls.get(key)?.offsetParent === null) return null;
  if (controls.has(key) && !event.repeat) return () => controls.get(key).click();
  return IN_AN_IMAGE[key];
}

function onKey(event) {
  const { target, key } = event;
  if (target.closest("dialog")) return;
  if (target.matches("select, input:not([type=checkbox])")) {
    const isDone = key === "Escape" || (key === "Enter" && target.matches("input") && !target.form);
    if (isDone && !event.isComposing) target.blur();
    return;
  }
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

export function setUpKeys() {
  for (const [key, control] of controls) {
    (control.closest("label") ?? control).title = `Key: ${key.toUpperCase()}`;
  }
  document.onkeydown = onKey;
}
