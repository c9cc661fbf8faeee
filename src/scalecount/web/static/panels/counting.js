// Choosing what counts the active object, and counting one image or all.

import { call } from "../api.js";
import { editor } from "../canvas/stage.js";
import { $, setText, showOptions } from "../dom.js";
import { isCounted } from "../labels.js";
import { EXAMPLES, giveModel, modelOptions, objectFor, optionOf, picked } from "../models.js";
import { notify, reporting, telling } from "../notices.js";
import {
  activate,
  activeObject,
  addDraft,
  changeFolder,
  choose,
  hasExamples,
  isUsed,
  objectById,
  storeDrafts,
} from "../objects.js";
import { onRender, render, state } from "../state.js";
import { poll } from "../status.js";
import { folded } from "../words.js";

// Until the server has it, the list shows this option, and a count waits for it.
let choosing = null;

// Resolves to "same", "other", or "" if the question was closed.
function askWhichObject(object, option) {
  const dialog = $("which-object");
  setText($("which-text"), `The model ${option.text} counts ${option.thing}.`);
  setText($("as-other"), `Count ${option.thing} as another object`);
  setText($("as-same"), `Count the ${object.name} with it`);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue);
  });
}

const pick = telling("count", async (option) => {
  const object = activeObject();
  picked.set(object.id, option);
  if (option === EXAMPLES && !hasExamples(object)) editor.choose("example");
  if (!object.model && !hasExamples(object)) return option.model && choose({ model: option.model });
  const things = [object.name, optionOf(object).thing ?? ""].map(folded);
  const isAnother = option.model && isUsed(object) && !things.includes(folded(option.thing));
  const answer = isAnother ? await askWhichObject(object, option) : "same";
  if (answer === "same") await giveModel(object, option);
  if (answer === "other") {
    activate(objectFor(option)?.id ?? addDraft());
    await giveModel(activeObject(), option, {});
  }
});

async function onPicked() {
  const option = modelOptions().find(({ value }) => value === $("model").value) ?? EXAMPLES;
  choosing = { option, done: pick(option) };
  await choosing.done;
  choosing = null;
  render();
}

// Gives the active object the model that the list shows. Returns its id.
async function readyObject() {
  if (choosing) await choosing.done;
  const { activeId: id } = state;
  const option = optionOf(activeObject());
  await state.renaming;
  await state.sheet?.requireSaved();
  if (!objectById(id).model && option.model) await giveModel(objectById(id), option, {});
  await storeDrafts([id]);
  return objectById(id).id;
}

async function start(request) {
  state.isStarting = true;
  render();
  try {
    await call("POST", "counting", {}, request);
    await poll();
  } finally {
    state.isStarting = false;
    render();
  }
}

export const countOpenImage = reporting("count", async () => {
  const { name: image } = state;
  await start({ image, objects: [await readyObject()] });
});

async function countAll() {
  const id = await readyObject();
  const stored = state.objects.filter(({ isDraft }) => !isDraft).map((each) => each.id);
  await start({ objects: $("only-active").checked ? [id] : stored });
}

async function saveAsModel() {
  const query = { image: state.name, object: state.activeId };
  let name;
  await changeFolder(async () => {
    ({ name } = await call("POST", "models", query));
  });
  notify("count", `Saved as ${name}. Count all now counts the rest of the folder with it.`);
}

function nextStep({ sheet, rows }, option) {
  const own = sheet?.active;
  if (!own || own.examples.length) return "";
  if (!own.margin && !own.checked) {
    if (option.model)
      return "Press Count. If no model fits, press New object and box three of them.";
    if (hasExamples(activeObject())) return "Press Count to use your examples on this image.";
    return isCounted(own) ? "Choose a model and press Count, or drag a few example boxes." : "";
  }
  const isRestLeft = [...rows.values()].some(({ counts, error }) => !error && !(own.id in counts));
  const rest = isRestLeft ? " Count all does the other images." : "";
  return own.checked ? rest.trim() : `Correct with Add and Delete, then tick “checked”.${rest}`;
}

function showChoice() {
  const object = activeObject();
  if (!object) return;
  const option = choosing?.option ?? optionOf(object);
  const options = [...modelOptions(), EXAMPLES];
  if (!options.some(({ value }) => value === option.value)) options.unshift(option);
  showOptions($("model"), options, option.value);
  $("only-active").parentNode.hidden = state.objects.length < 2;
  setText($("only-text"), `Count all counts only the ${object.name}`);
  setText($("next-step"), nextStep(state, option));
}

export function setUpCounting() {
  $("model").onchange = onPicked;
  $("recount").onclick = countOpenImage;
  $("count-all").onclick = reporting("count", countAll);
  $("save-model").onclick = reporting("count", saveAsModel);
  onRender(showChoice);
}
