// The folder's objects: their counts in the open image, and changing them for all images.

import { editor } from "../canvas/stage.js";
import { $, element, setText, setValue, showLines, showOptions, showRows } from "../dom.js";
import { isCounted } from "../labels.js";
import { EXAMPLES, picked } from "../models.js";
import { notify, telling } from "../notices.js";
import {
  activate,
  activeObject,
  addDraft,
  changeObject,
  isUsed,
  objectById,
  objectNamed,
  removeObject,
  undoFolderStep,
} from "../objects.js";
import { onRender, render, state } from "../state.js";
import { figure, shortModelName } from "../words.js";

const countOf = (labels) => (labels && isCounted(labels) ? figure(labels.points.length) : "—");
// The object whose name is being typed.
let naming = null;

// The server's figures for the active object, as of the last save.
export const activeSummary = ({ summaries }) => summaries.find(({ id }) => id === state.activeId);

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

function densityText(summary) {
  if (summary?.per_hectare === undefined) return "";
  const value = Number((summary.density ?? summary.per_hectare).toPrecision(3));
  return `${figure(value)} per ${summary.density_per ?? "hectare"}`;
}

const undo = telling("object", () => undoFolderStep(state.undo.number));

function tell(text) {
  notify("object", text, [{ id: "undo-notice", label: "Undo", run: undo }]);
}

export const rename = telling("object", async (object, name) => {
  const [twin, wasUsed] = [objectNamed(name), isUsed(object)];
  if (object.isDraft && !wasUsed && twin && twin !== object) return activate(twin.id);
  await changeObject(object.id, { name });
  if (twin && twin !== object && wasUsed) {
    tell(`The ${object.name} are now among the ${twin.name}, in every image.`);
  }
});

async function onNameTyped() {
  const [object, name] = [objectById(naming ?? state.activeId), $("object").value.trim()];
  if (object && name && name !== object.name) {
    state.renaming = rename(object, name);
    await state.renaming;
    state.renaming = null;
  }
  render();
}

function addObject() {
  const id = addDraft();
  picked.set(id, EXAMPLES);
  activate(id);
  editor.choose("example");
  $("object").value = activeObject().name;
  $("object").focus();
  $("object").select();
}

const remove = telling("object", async () => {
  const { id, name } = activeObject();
  await removeObject(id);
  tell(`The ${name} are removed from every image.`);
});

const change = telling("object", (changes) => changeObject(state.activeId, changes));

function makeChip(at) {
  const parts = [element("span", { className: "swatch" }), element("span")];
  const onclick = () => activate(state.objects[at].id);
  return element("li", {}, element("button", { onclick }, ...parts));
}

function showObjects() {
  const { sheet, objects } = state;
  const active = activeObject();
  if (!active) return;
  showRows($("objects"), objects.length > 1 ? objects : [], makeChip, (row, object) => {
    const [swatch, text] = row.firstChild.children;
    swatch.style.background = object.colour;
    setText(text, `${countOf(sheet?.of(object.id))} ${object.name}`);
    row.firstChild.ariaCurrent = object === active;
  });
  setText($("count"), countOf(sheet?.active));
  if (!state.renaming) setValue($("object"), active.name);
  const summary = sheet && activeSummary(sheet);
  const lines = sheet ? [intervalText(sheet), densityText(summary)] : ["No image is open"];
  setText($("interval"), lines.filter(Boolean).join(" · "));
  showLines($("doubts"), summary?.doubts ?? []);
  document.body.style.setProperty("--mark", active.colour);
}

function showEditing() {
  const active = activeObject();
  if (!active) return;
  const others = state.objects.filter((each) => each !== active && !each.isDraft);
  const options = others.map(({ id, name }) => ({ value: id, text: name }));
  showOptions($("merge"), [{ value: "", text: "Merge into…" }, ...options], "");
  $("merge").hidden = !others.length;
  $("object-section").hidden = Boolean(active.isDraft) && !state.undo;
  $("object-actions").hidden = Boolean(active.isDraft);
  setText($("object-title"), active.isDraft ? "Objects" : `${active.name}, in every image`);
  setValue($("colour"), active.colour);
  setValue($("object-size"), active.object_size ?? "");
  $("clear-object").hidden = !state.sheet?.labels.objects.some(({ id }) => id === active.id);
  $("undo-object").hidden = !state.undo;
  setText($("undo-object"), `Undo ${state.undo?.description}`);
}

export function setUpObjects() {
  $("object").onfocus = $("object").oninput = () => {
    naming = state.activeId;
  };
  $("object").onchange = onNameTyped;
  $("new-object").onclick = addObject;
  $("remove-object").onclick = remove;
  $("clear-object").onclick = () => {
    const { sheet, activeId } = state;
    sheet.edit({ objects: sheet.labels.objects.filter(({ id }) => id !== activeId) });
  };
  $("merge").onchange = () => rename(activeObject(), objectById($("merge").value).name);
  $("colour").onchange = () => change({ colour: $("colour").value });
  $("object-size").onchange = () => change({ object_size: $("object-size").value });
  $("undo-object").onclick = undo;
  onRender(() => {
    showObjects();
    showEditing();
  });
}
