// Adding images and folders of them, and removing an upload.

import { call } from "../api.js";
import { $ } from "../dom.js";
import { loadRows, openImage } from "../folder.js";
import { notify, reporting, showCondition } from "../notices.js";
import { onRender, render, state } from "../state.js";
import { counted, figure, listed } from "../words.js";

const MOST_CAUSES = 3;
let uploading = Promise.resolve();

// The files under a dropped file or folder, as `{ file, folder }`. Hidden ones are passed over.
async function filesUnder(entry, folder = "") {
  const asked = (ask) => new Promise(ask);
  if (entry.isFile) return [{ file: await asked((...ends) => entry.file(...ends)), folder }];
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const entries = await asked((...ends) => reader.readEntries(...ends));
    if (!entries.length) return found;
    for (const each of entries.filter(({ name }) => !name.startsWith("."))) {
      found.push(...(await filesUnder(each, `${folder}/${entry.name}`)));
    }
  }
}

function report(renamed, refused) {
  const sentences = renamed.length ? [`Stored under another name: ${listed(renamed)}.`] : [];
  if (refused.length) sentences.push(`${counted(refused.length, "file")} not added.`);
  sentences.push(...refused.slice(0, MOST_CAUSES).map((cause) => `${cause}.`));
  if (refused.length > MOST_CAUSES) sentences.push(`And ${refused.length - MOST_CAUSES} more.`);
  notify("upload", sentences.join(" "));
}

async function send(files) {
  const [added, renamed, refused] = [[], [], []];
  const pathOf = ({ file, folder }) => `${folder}/${file.name}`;
  files.sort((a, b) => pathOf(a).localeCompare(pathOf(b), "en", { numeric: true }));
  for (const [at, { file, folder }] of files.entries()) {
    showCondition("upload", `Adding ${figure(at + 1)} of ${counted(files.length, "file")}…`);
    const form = new FormData();
    form.append("folder", folder);
    form.append("file", file, file.name);
    try {
      const reply = await call("POST", "images", {}, form);
      added.push(reply.name);
      if (reply.renamed) renamed.push(`${file.name} as ${reply.name}`);
    } catch ({ message }) {
      refused.push(message.startsWith(file.name) ? message : `${file.name}: ${message}`);
    }
  }
  await loadRows();
  if (added.length) await openImage(added[0]);
  report(renamed, refused);
  render();
}

// Each batch waits for the one before.
function upload(files) {
  uploading = uploading
    .then(async () => send(await files))
    .catch((error) => notify("upload", error.message));
}

function uploadChosen(input) {
  const folderOf = (file) => file.webkitRelativePath.split("/").slice(0, -1).join("/");
  const isShown = (file) => !file.webkitRelativePath.includes("/.");
  upload([...input.files].filter(isShown).map((file) => ({ file, folder: folderOf(file) })));
  input.value = "";
}

function uploadDropped({ items }) {
  const found = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? filesUnder(entry) : [{ file: item.getAsFile(), folder: "" }];
    });
  if (found.length) upload(Promise.all(found).then((lists) => lists.flat()));
}

async function removeOpenImage() {
  const { name, sheet } = state;
  if (!confirm(`Remove ${name} from the folder?`)) return;
  await sheet?.sync();
  const names = [...state.rows.keys()];
  const at = names.indexOf(name);
  const reply = await call("DELETE", "images", { image: name });
  sheet?.discard();
  await loadRows();
  await openImage(names[at + 1] ?? names[at - 1] ?? null);
  const labels = reply.set_aside ? ` Its labels are kept in ${reply.set_aside}.` : "";
  notify("remove", `${name} is removed.${labels}`);
}

export function setUpUploads() {
  $("add-images").onclick = $("add-first").onclick = () => $("files").click();
  $("add-folder").onclick = () => $("folder").click();
  $("files").onchange = $("folder").onchange = ({ target }) => uploadChosen(target);
  $("remove-image").onclick = reporting("remove", removeOpenImage);
  document.ondragover =
    document.ondragleave =
    document.ondrop =
      (event) => {
        event.preventDefault();
        $("stage").classList.toggle("dropping", event.type === "dragover");
        if (event.type === "drop") uploadDropped(event.dataTransfer);
      };
  onRender(() => {
    $("remove-image").hidden = !state.rows.get(state.name)?.uploaded;
  });
}
