// Choosing a model, counting one image or all, and the progress of that.

import { call } from "../api.js";
import { $, element, setText, showRows } from "../dom.js";
import { choose } from "../folder.js";
import { learns } from "../labels.js";
import { notify, reporting } from "../notices.js";
import { onRender, render, state } from "../state.js";
import { poll } from "../status.js";
import { counted, figure, folded, shortModelName } from "../words.js";

// No model's name has two slashes.
const EXAMPLES = "//examples";
// What a person last picked from the list, and for which object.
let picked = null;

// The folder's choice; until there is one, the newest model of the open object.
export function chosenModel() {
  const { models, choices, sheet } = state;
  const own = models.findLast(
    ({ object }) => folded(object) === folded(sheet?.active.object ?? ""),
  );
  return models.find(({ name }) => name === choices.model) ?? own ?? models[0];
}

const activeKey = () => `${state.name}/${state.sheet.active.object}`;

function usesExamples() {
  const { examples, last_count: last } = state.sheet?.active ?? {};
  if (!examples?.length) return false;
  return picked?.key === activeKey() ? picked.name === EXAMPLES : !last?.model;
}

export function chooseModel(name) {
  picked = state.sheet && { key: activeKey(), name };
  if (name !== EXAMPLES) choose({ model: name });
  render();
}

async function start(request) {
  const { name, object } = chosenModel();
  await state.sheet?.requireSaved();
  choose({ model: name, object });
  const { added } = await call("POST", "counting", {}, { model: name, ...request });
  await poll();
  return added;
}

// The server counts from examples whenever a save shows it that their count is out of date.
export const countOpenImage = reporting("count", async () => {
  if (usesExamples()) state.sheet.editObject({ last_count: null });
  else await start({ image: state.name });
});

async function countAll() {
  if (usesExamples()) {
    if (!learns(state.sheet.active)) state.sheet.editObject({ last_count: null });
    await saveExamples();
  }
  if (await start({})) return;
  const model = shortModelName(chosenModel().name);
  notify("count", `Every image that can be read is already counted with ${model}, or checked.`);
}

// Other images need a model, so Count all saves one from the examples first.
async function saveExamples() {
  await state.sheet.requireSaved();
  const query = { image: state.name, object: state.sheet.active.object };
  const { name } = await call("POST", "models", query);
  state.models = await call("GET", "models");
  chooseModel(name);
  return name;
}

async function saveAsModel() {
  const name = await saveExamples();
  notify("count", `Saved as ${name}. Count all now counts the rest of the folder with it.`);
}

function showModels() {
  const options = state.models.map(({ name }) => [name, shortModelName(name)]);
  if (state.sheet?.active.examples.length) options.unshift([EXAMPLES, "Examples"]);
  showRows(
    $("model"),
    options,
    () => element("option"),
    (option, [value, text]) => {
      option.value = value;
      setText(option, text);
    },
  );
  const value = usesExamples() ? EXAMPLES : (chosenModel()?.name ?? "");
  if ($("model").value !== value) $("model").value = value;
}

function showProgress() {
  const { running, waiting, done, total } = state.counting;
  const isRunning = state.online && state.counting.state === "running";
  const images = [...running.map(({ image }) => image), ...waiting];
  const isBatch = total > 1;
  const share = running.reduce((sum, { progress }) => sum + progress, 0);
  let text = "";
  if (isRunning && isBatch) text = `Counting ${figure(done + 1)} of ${counted(total, "image")}`;
  else if (isRunning) text = `Counting ${images[0] === state.name ? "this image" : images[0]}`;
  setText($("counting-state"), text);
  $("counting-job").hidden = !isRunning;
  $("counting").value = isBatch ? (done + share) / total : share;
  $("recount").disabled = isRunning && running.some(({ image }) => image === state.name);
  $("count-all").disabled = !state.rows.size || (isRunning && isBatch);
}

export function setUpCounting() {
  $("model").onchange = () => {
    chooseModel($("model").value);
  };
  $("recount").onclick = countOpenImage;
  $("count-all").onclick = reporting("count", countAll);
  $("save-model").onclick = reporting("count", saveAsModel);
  $("stop-counting").onclick = reporting("count", async () => {
    await call("DELETE", "counting");
    await poll();
  });
  onRender(() => {
    showModels();
    showProgress();
  });
}
