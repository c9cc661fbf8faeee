// The image's resolution: where it comes from, and setting it with a ruler.

import { call } from "../api.js";
import { editor } from "../canvas/stage.js";
import { $, setText } from "../dom.js";
import { reporting } from "../notices.js";
import { changeFolder } from "../objects.js";
import { onRender, state } from "../state.js";

const SOURCES = {
  ruler: "its ruler",
  setting: "the folder's settings",
  calibration: "the file's calibration",
};

function scaleText({ scale, labels }) {
  if (!scale.pixel)
    return "Sizes are in pixels. To get a unit, drag the Ruler over a known length.";
  const source = scale.image ? `the ruler in ${scale.image}` : SOURCES[scale.source];
  const scope = labels.ruler?.shared ? " That ruler is for all images." : "";
  return `A pixel is ${scale.pixel}, from ${source ?? "its coordinates"}.${scope}`;
}

function askLength() {
  const { ruler } = state.sheet.labels;
  $("ruler-length").value = ruler?.label ?? "";
  $("ruler-shared").checked = Boolean(ruler?.shared);
  setText($("ruler-problem"), "");
  $("ruler-dialog").showModal();
  $("ruler-length").select();
}

async function takeLength(event) {
  event.preventDefault();
  const [line, label] = [editor.unmeasured, $("ruler-length").value.trim()];
  try {
    const { metres } = await call("GET", "length", { text: label });
    if (editor.unmeasured !== line) return;
    state.sheet.edit({ ruler: { line, metres, label, shared: $("ruler-shared").checked } });
    editor.cancel();
  } catch (error) {
    setText($("ruler-problem"), error.message);
  }
}

async function clearRuler() {
  const { sheet } = state;
  if (sheet.labels.ruler) return sheet.edit({ ruler: null });
  await changeFolder(async () => {
    await call("DELETE", "shared-ruler", { image: sheet.scale.image });
  });
}

function showRuler() {
  const { sheet } = state;
  const dialog = $("ruler-dialog");
  if (!editor.unmeasured) dialog.close();
  else if (!dialog.open) askLength();
  const isWanted =
    sheet &&
    (sheet.scale.pixel ||
      editor.tool === "ruler" ||
      sheet.summaries.some(({ distribution }) => distribution));
  $("size-section").hidden = !isWanted;
  if (!isWanted) return;
  const { ruler } = sheet.labels;
  setText($("scale"), scaleText(sheet));
  $("change-ruler").hidden = !ruler;
  $("clear-ruler").hidden = !ruler && !sheet.scale.image;
  setText($("clear-ruler"), ruler ? "Remove" : "Stop using it for all images");
}

export function setUpRuler() {
  $("ruler-form").onsubmit = takeLength;
  $("ruler-dialog").oncancel = $("cancel-ruler").onclick = () => editor.cancel();
  $("change-ruler").onclick = () => editor.measure(state.sheet.labels.ruler.line);
  $("clear-ruler").onclick = reporting("ruler", clearRuler);
  onRender(showRuler);
}
