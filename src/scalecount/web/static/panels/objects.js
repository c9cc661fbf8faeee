// The open image's objects: their names, counts, intervals and doubts.

import { editor } from "../canvas/stage.js";
import { objectColours } from "../colours.js";
import { $, element, setText, setValue, showLines, showRows } from "../dom.js";
import { choose } from "../folder.js";
import { findObject, isCounted, joined, newObject, UNNAMED, unusedName } from "../labels.js";
import { notify } from "../notices.js";
import { onRender, state } from "../state.js";
import { figure, shortModelName } from "../words.js";

const countOf = (object) => (isCounted(object) ? figure(object.points.length) : "—");

// The server's figures for the active object, as of the last save.
export function activeSummary({ stored, summaries, active, activeAt }) {
  const at = findObject(stored.objects, active.object);
  const isRenamed = at < 0 && stored.objects[activeAt]?.points === active.points;
  return summaries[isRenamed ? activeAt : at];
}

function intervalText(sheet) {
  const { checked, margin, points, last_count: last } = sheet.active;
  const source = last?.model ? shortModelName(last.model) : "your examples";
  if (checked)
    return `Checked by you${last ? `. Counted with ${source}: ${figure(last.count)}` : ""}`;
  if (!margin) return points.length ? "Placed by you, and not checked yet" : "Not counted yet";
  const summary = activeSummary(sheet);
  if (!summary) return "";
  const shifted = (end) => figure(Math.max(0, end + points.length - summary.count));
  const kind = last?.calibrated === false ? "Guessed range" : "90% interval";
  return `${kind}: ${summary.interval.map(shifted).join(" to ")}`;
}

function activate(at) {
  const { sheet } = state;
  sheet.activate(at);
  if (sheet.active.object !== UNNAMED) choose({ object: sheet.active.object });
}

function rename() {
  const { sheet } = state;
  const { objects } = sheet.labels;
  const name = $("object").value.trim() || sheet.active.object;
  const twin = findObject(objects, name);
  if (twin < 0 || twin === sheet.activeAt) {
    if (name !== sheet.active.object) sheet.editObject({ object: name });
    $("object").value = name;
    return;
  }
  const { object: former, points } = sheet.active;
  const both = objects.with(twin, joined(objects[twin], sheet.active));
  sheet.edit({ objects: both.toSpliced(sheet.activeAt, 1) });
  activate(findObject(sheet.labels.objects, name));
  if (points.length) notify("object", `The ${former} are now among the ${name}. Undo parts them.`);
}

// An image's first object is blank until it is used, so a new one takes its place.
function addObject() {
  const { sheet } = state;
  const isUsed = (each) => isCounted(each) || each.examples.length || each.checked_areas.length;
  const objects = sheet.labels.objects.filter(isUsed);
  sheet.edit({ objects: [...objects, newObject(unusedName(objects))] });
  sheet.activate(objects.length);
  editor.choose("example");
  $("object").focus();
  $("object").select();
}

function removeObject() {
  const { sheet } = state;
  const objects = sheet.labels.objects.toSpliced(sheet.activeAt, 1);
  sheet.edit({ objects: objects.length ? objects : [newObject(UNNAMED)] });
}

function makeChip(at) {
  const parts = [element("span", { className: "swatch" }), element("span")];
  return element("li", {}, element("button", { onclick: () => activate(at) }, ...parts));
}

function showObjects() {
  const { sheet } = state;
  const objects = sheet?.labels.objects ?? [];
  const colours = sheet ? objectColours() : [];
  showRows($("objects"), objects.length > 1 ? objects : [], makeChip, (row, object, at) => {
    const [swatch, text] = row.firstChild.children;
    swatch.style.background = colours[at];
    setText(text, `${countOf(object)} ${object.object}`);
    row.firstChild.ariaCurrent = at === sheet.activeAt;
  });
  setText($("count"), sheet ? countOf(sheet.active) : "—");
  setValue($("object"), sheet?.active.object ?? "");
  setText($("interval"), sheet ? intervalText(sheet) : "No image is open");
  showLines($("doubts"), (sheet && activeSummary(sheet)?.doubts) || []);
  $("remove-object").hidden = objects.length < 2;
  if (sheet) document.body.style.setProperty("--mark", colours[sheet.activeAt]);
}

export function setUpObjects() {
  $("object").onchange = rename;
  $("new-object").onclick = addObject;
  $("remove-object").onclick = removeObject;
  onRender(showObjects);
}
