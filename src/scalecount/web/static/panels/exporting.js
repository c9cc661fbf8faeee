// Downloading the corrected points of one image or of all.

import { request } from "../api.js";
import { $, download } from "../dom.js";
import { notify, reporting } from "../notices.js";
import { onRender, render, state } from "../state.js";
import { counted, figure } from "../words.js";

const takesMany = () => "many" in $("format").selectedOptions[0].dataset;
const isOfAll = () => $("export-all").checked && takesMany();

async function exportFile() {
  await state.sheet?.requireSaved();
  const scope = isOfAll() ? {} : { image: state.name };
  const response = await request("GET", "export", { format: $("format").value, ...scope });
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  download(await response.blob(), name);
  const leftOut = Number(response.headers.get("Scalecount-Left-Out"));
  if (!leftOut) return;
  const onMap = "map" in $("format").selectedOptions[0].dataset ? ", are not on a map" : "";
  const unsized = $("format").value === "yaml" ? ", have points without sizes" : "";
  const share = `${figure(leftOut)} of ${counted(state.rows.size, "image")}`;
  notify(
    "export",
    `${name} has no count for ${share}: they are not counted${onMap}${unsized} or cannot be read.`,
  );
}

function showExport() {
  for (const option of $("format").querySelectorAll("[data-map]")) {
    option.disabled = !state.sheet?.georeferenced && !$("export-all").checked;
  }
  if ($("format").selectedOptions[0].disabled) $("format").selectedIndex = 0;
  $("export-all").disabled = !takesMany();
  $("export").disabled = isOfAll() ? !state.rows.size : !state.sheet;
}

export function setUpExporting() {
  $("export").onclick = reporting("export", exportFile);
  $("format").onchange = $("export-all").onchange = render;
  onRender(showExport);
}
