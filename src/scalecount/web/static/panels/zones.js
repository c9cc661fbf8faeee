// The list of zones, with the active object's count in each.

import { $, element, setText, setValue, showRows } from "../dom.js";
import { isCounted } from "../labels.js";
import { onRender, state } from "../state.js";
import { figure } from "../words.js";
import { activeSummary } from "./objects.js";

function makeRow(at) {
  const name = element("input", { maxLength: 200, ariaLabel: "Zone name" });
  const remove = element("button", {}, "✕");
  name.onchange = () => {
    const { zones } = state.sheet.labels;
    name.value = name.value.trim() || zones[at].name;
    state.sheet.edit({ zones: zones.with(at, { ...zones[at], name: name.value }) });
  };
  remove.onclick = () => state.sheet.edit({ zones: state.sheet.labels.zones.toSpliced(at, 1) });
  const figures = [element("strong"), element("span", { className: "quiet" })];
  return element("li", {}, name, ...figures, remove);
}

function showRow(row, zone) {
  const { sheet } = state;
  const [name, count, interval, remove] = row.children;
  const storedAt = sheet.stored.zones.findIndex(({ polygon }) => polygon === zone.polygon);
  const figures = activeSummary(sheet)?.outlines[storedAt];
  const [low, high] = figures?.interval ?? [];
  setValue(name, zone.name);
  if (!isCounted(sheet.active)) setText(count, "—");
  else
    setText(count, figures ? (figures.count === null ? "not shown" : figure(figures.count)) : "…");
  setText(interval, low === high ? "" : `${figure(low)}–${figure(high)}`);
  remove.ariaLabel = `Remove ${zone.name}`;
}

function showZones() {
  const zones = state.sheet?.labels.zones ?? [];
  $("zone-section").hidden = !zones.length;
  $("shared-names").hidden = new Set(zones.map(({ name }) => name)).size === zones.length;
  showRows($("zones"), zones, makeRow, showRow);
}

export function setUpZones() {
  onRender(showZones);
}
