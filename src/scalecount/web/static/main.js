// Opens images and connects the page's controls.

import { call, request } from "./api.js";
import { doubtfulPlaces } from "./doubt.js";
import { drawMarks } from "./marks.js";
import { $, element, figure, notify, reporting } from "./page.js";
import { showPanel } from "./panel.js";
import { Sheet } from "./sheet.js";
import { HINTS, Tools } from "./tools.js";
import { setUpTraining } from "./training.js";
import { Viewer } from "./viewer.js";

let sheet = null;
let opening = null;
let shownProblem = null;
const visited = new Set();
const rows = new Map();
const beingCounted = new Map();
const viewer = new Viewer($("canvas"), (pen) => {
  drawMarks(pen, viewer, sheet, tools, { points: $("show-points").checked, density: $("show-density").checked });
});
const tools = new Tools(viewer);

const tally = (count, checked) => `${checked ? "✓ " : ""}${count === null ? "" : figure(count)}`;

function showRow({ name, revision, labels }) {
  if (rows.has(name) && revision) rows.get(name).lastChild.textContent = tally(labels.points.length, labels.checked);
}

function refresh() {
  showPanel(sheet);
  for (const [name, row] of rows) row.ariaCurrent = name === sheet.name;
  showRow(sheet);
  if (!sheet.labels.points.includes(tools.selected)) tools.selected = null;
  if (sheet.problem?.status === 409) notify("Another tab has changed this image, so your last changes are not saved.", sheet.problem);
  else if (sheet.problem) notify(`${sheet.problem.message} Your changes are kept here, and saving is tried again.`, sheet.problem);
  else if (shownProblem) notify("");
  shownProblem = sheet.problem;
  tools.sheet = sheet.counting ? null : sheet;
  for (const part of document.querySelectorAll(".needs-image, #zone-section")) part.disabled = sheet.counting;
  $("counting").hidden = !sheet.counting;
  viewer.redraw();
}

async function open(name, discarding = false) {
  opening = name;
  if (discarding) sheet.discard();
  const next = beingCounted.get(name) ?? new Sheet(name, await call("GET", "labels", { image: name }), refresh);
  if (sheet && !discarding) {
    await sheet.save();
    if (sheet.unsaved || sheet.name === name) return;
  }
  if (opening !== name) return;
  sheet = next;
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  visited.clear();
  $("empty").hidden = true;
  viewer.show(sheet);
  tools.cancel();
  refresh();
}

async function listImages() {
  rows.clear();
  for (const { name, count, checked } of await call("GET", "images")) {
    const properties = { title: name, onclick: reporting(() => open(name)) };
    rows.set(name, element("button", properties, element("span", {}, name), element("span", {}, tally(count, checked))));
  }
  $("images").replaceChildren();
  for (const row of rows.values()) $("images").append(element("li", {}, row));
}

async function listModels() {
  const models = await call("GET", "models");
  const chosen = $("model").value;
  $("model").replaceChildren(...models.map(({ name }) => new Option(name.split("/").pop(), name, false, name === chosen)));
  $("lesson-object").value ||= models[0].object;
}

const recount = reporting(async () => {
  if (!tools.sheet) return;
  const subject = sheet;
  subject.counting = true;
  beingCounted.set(subject.name, subject);
  $("counting").removeAttribute("value");
  tools.cancel();
  refresh();
  const timer = setInterval(reporting(async () => {
    const { progress } = await call("GET", "recount", { image: subject.name });
    if (progress && subject === sheet) $("counting").value = progress;
  }), 1000);
  try {
    const counted = await subject.recount($("model").value);
    if (subject.labels.checked) notify(`The model counts ${figure(counted)}. This image is checked, so its points stay.`);
    visited.clear();
  } finally {
    clearInterval(timer);
    subject.counting = false;
    beingCounted.delete(subject.name);
    showRow(subject);
    refresh();
  }
});

const upload = reporting(async (files) => {
  const added = [];
  const refused = [];
  for (const file of [...files]) {
    const form = new FormData();
    form.append("file", file);
    await call("POST", "images", {}, form).then(({ name }) => added.push(name), ({ message }) => refused.push(message));
  }
  notify(refused.join(" "));
  await listImages();
  if (added.length) await open(added[0]);
});

function chooseTool(tool) {
  tools.tool = $("canvas").dataset.tool = tool;
  tools.cancel();
  $("hint").textContent = HINTS[tool];
  for (const button of $("toolbar").querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
}

function goToDoubt() {
  const places = doubtfulPlaces(sheet.labels);
  if (!places.length) return notify("There are no unchecked model points.");
  if (places.every(({ key }) => visited.has(key))) visited.clear();
  const { key, x, y, side } = places.find((place) => !visited.has(place.key));
  visited.add(key);
  viewer.look(x, y, (0.8 * Math.min($("canvas").clientWidth, $("canvas").clientHeight)) / side);
}

async function download() {
  await sheet.requireSaved();
  const all = $("export-all").checked && !$("export-all").disabled;
  const response = await request("GET", "export", { format: $("format").value, ...(!all && { image: sheet.name }) });
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const link = element("a", { href: URL.createObjectURL(await response.blob()), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function onKey(event) {
  if (!tools.sheet || event.altKey || event.target.matches("select, input:not([type=checkbox])")) return;
  const key = event.key.toLowerCase();
  const remove = () => tools.selected && tools.replace(tools.selected, null);
  const step = (by) => [...rows.values()][[...rows.keys()].indexOf(sheet.name) + by]?.click();
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  const actions = event.ctrlKey || event.metaKey
    ? { z: () => (event.shiftKey ? sheet.redo() : sheet.undo()), y: () => sheet.redo() }
    : {
      delete: remove,
      backspace: remove,
      escape: () => tools.cancel(),
      enter: tools.sketch.length && (() => tools.finishZone()),
      "+": () => viewer.zoom(1.5),
      "=": () => viewer.zoom(1.5),
      "-": () => viewer.zoom(1 / 1.5),
      "[": () => step(-1),
      "]": () => step(1),
      ...(control && { [key]: () => control.click() }),
    };
  if (!actions[key]) return;
  event.preventDefault();
  actions[key]();
}

for (const control of document.querySelectorAll("[data-key]")) {
  (control.closest("label") ?? control).title = `Key: ${control.dataset.key.toUpperCase()}`;
}
for (const button of $("toolbar").querySelectorAll("[data-tool]")) button.onclick = () => chooseTool(button.dataset.tool);
$("undo").onclick = () => sheet.undo();
$("redo").onclick = () => sheet.redo();
$("fit").onclick = () => viewer.fit();
$("show-points").onchange = $("show-density").onchange = () => viewer.redraw();
$("checked").onchange = () => sheet.edit({ checked: $("checked").checked });
$("object").onchange = () => {
  const object = $("object").value.trim() || sheet.labels.object;
  $("lesson-object").value = object;
  $("object").blur();
  sheet.edit({ object });
};
$("recount").onclick = recount;
$("doubt").onclick = goToDoubt;
$("export").onclick = reporting(download);
$("format").onchange = () => ($("export-all").disabled = !("many" in $("format").selectedOptions[0].dataset));
$("dismiss").onclick = () => notify("");
$("take-theirs").onclick = reporting(() => open(sheet.name, true));
$("keep-mine").onclick = reporting(() => sheet.overwrite());
$("add-images").onclick = () => $("files").click();
$("files").onchange = () => upload($("files").files).then(() => ($("files").value = ""));
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  $("stage").classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") upload(event.dataTransfer.files);
};
document.onkeydown = onKey;
window.onbeforeunload = (event) => {
  if (sheet?.unsaved) event.preventDefault();
};

chooseTool("move");
await reporting(async () => {
  await Promise.all([listModels(), listImages()]);
  setUpTraining({
    beforeTraining: () => sheet?.requireSaved(),
    onTrained: listModels,
    countWith(model) {
      $("model").value = model;
      recount();
    },
  });
  const wanted = decodeURIComponent(location.hash.slice(1));
  if (rows.size) await open(rows.has(wanted) ? wanted : rows.keys().next().value);
})();
