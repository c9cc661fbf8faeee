// The zones that are drawn in the open image or come from a file, with the active object's counts.

import { call } from "../api.js";
import { $, element, setText, setValue, showLines, showOptions, showRows } from "../dom.js";
import { isCounted } from "../labels.js";
import { telling } from "../notices.js";
import { changeFolder } from "../objects.js";
import { onRender, state } from "../state.js";
import { counted, figure } from "../words.js";
import { activeSummary } from "./objects.js";

const MOST_LISTED = 200;

const send = telling("zones", (...request) =>
  changeFolder(async () => {
    await call(...request);
  }),
);

const figureCells = () => [element("strong"), element("span", { className: "quiet" })];

function showFigures(count, interval, figures) {
  const [low, high] = figures?.interval ?? [];
  if (!isCounted(state.sheet.active)) setText(count, "—");
  else if (!figures) setText(count, "…");
  else setText(count, figures.count === null ? "not shown" : figure(figures.count));
  setText(interval, low === high ? "" : `${figure(low)}–${figure(high)}`);
}

function makeRow(at) {
  const name = element("input", { type: "text", maxLength: 200, ariaLabel: "Zone name" });
  const [remove, join] = [element("button", {}, "✕"), element("button", { className: "join" })];
  name.onchange = () => {
    const { zones } = state.sheet.labels;
    name.value = name.value.trim() || zones[at].name;
    if (name.value === zones[at].name) return;
    state.sheet.edit({ zones: zones.with(at, { ...zones[at], name: name.value, joined: false }) });
  };
  remove.onclick = () => state.sheet.edit({ zones: state.sheet.labels.zones.toSpliced(at, 1) });
  join.onclick = () => {
    const zone = state.sheet.labels.zones[at];
    send("POST", "zones/join", {}, { name: zone.name, joined: !zone.joined });
  };
  return element("li", {}, name, ...figureCells(), remove, join);
}

function showRow(row, zone) {
  const { sheet } = state;
  const [name, count, interval, remove, join] = row.children;
  const storedAt = sheet.stored.zones.findIndex(({ polygon }) => polygon === zone.polygon);
  setValue(name, zone.name);
  showFigures(count, interval, activeSummary(sheet)?.outlines[storedAt]);
  remove.ariaLabel = `Remove ${zone.name}`;
  const others = [...state.rows.values()].filter(
    (each) => each.name !== sheet.name && each.zones.includes(zone.name),
  );
  const where = counted(others.length, "other image");
  join.hidden = !others.length;
  setText(
    join,
    zone.joined ? "Joined across images. Part them" : `Join with its namesake in ${where}`,
  );
}

function showFileZones({ sheet, zoneFile }) {
  const zones = sheet?.fileZones ?? [];
  $("zone-file").hidden = !zoneFile;
  $("load-zones").hidden = Boolean(zoneFile);
  const makeItem = () => element("li", {}, element("span"), ...figureCells());
  showRows($("file-zones"), zones.slice(0, MOST_LISTED), makeItem, ({ children }, { name }) => {
    setText(children[0], name);
    showFigures(children[1], children[2], activeSummary(sheet)?.zones[name]);
  });
  if (!zoneFile) return;
  setText($("zone-file-name"), zoneFile.name);
  const fields = zoneFile.fields.map((value) => ({ value, text: `Named by ${value}` }));
  const options = [{ value: "", text: "Named automatically" }, ...fields];
  showOptions($("zone-field"), options, zoneFile.field?.toLowerCase() ?? "");
  const notes = [...zoneFile.notes];
  if (sheet && !zones.length) notes.push("None of its zones lies on this image.");
  if (zones.length > MOST_LISTED) notes.push(`Exports have all ${figure(zones.length)} zones.`);
  showLines($("zone-notes"), notes);
}

function showZones() {
  const zones = state.sheet?.labels.zones ?? [];
  $("zone-guide").hidden = Boolean(zones.length || state.zoneFile);
  $("shared-names").hidden = new Set(zones.map(({ name }) => name)).size === zones.length;
  showRows($("zones"), zones, makeRow, showRow);
  showFileZones(state);
}

export function setUpZones() {
  $("load-zones").onclick = () => $("zone-files").click();
  $("zone-files").onchange = ({ target }) => {
    const form = new FormData();
    for (const file of target.files) form.append("file", file, file.name);
    if (target.files.length) send("PUT", "zones", {}, form);
    target.value = "";
  };
  $("zone-field").onchange = () => send("PATCH", "zones", { field: $("zone-field").value });
  $("unload-zones").onclick = () => send("DELETE", "zones");
  onRender(showZones);
}
