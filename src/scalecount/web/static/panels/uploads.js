// Adding images and folders of them, and removing an upload.

import { call } from "../api.js";
import { $ } from "../dom.js";
import { loadRows, openImage } from "../folder.js";
import { notify, reporting, showCondition, telling } from "../notices.js";
import { onRender, render, state } from "../state.js";
import { counted, listed } from "../words.js";

// A tab's own storage outlasts a reload, so what was not sent by then can be named.
const STORED = "upload-report";
let uploading = Promise.resolve();
// `unsent` has the paths of the files that wait. The rest stays until it is dismissed.
let report = { unsent: [], renamed: [], refused: [] };

export const isUploading = () => report.unsent.length > 0;

const pathOf = ({ file, folder }) => `${folder}/${file.name}`.replace(/^\//, "");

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

function dismiss() {
  Object.assign(report, { renamed: [], refused: [] });
  showReport();
}

function showReport() {
  const { unsent, renamed, refused } = report;
  const lines = renamed.length ? [`Stored under another name: ${listed(renamed, Infinity)}.`] : [];
  if (refused.length) lines.push(`${counted(refused.length, "file")} not added.`, ...refused);
  showCondition("uploading", isUploading() && `Adding ${counted(unsent.length, "file")}…`);
  showCondition("upload", lines.join("\n"), [
    { id: "dismiss-upload", label: "Dismiss", run: dismiss },
  ]);
  sessionStorage.setItem(STORED, JSON.stringify(report));
}

function resumeReport() {
  report = JSON.parse(sessionStorage.getItem(STORED)) ?? report;
  const [first, ...rest] = report.unsent.splice(0);
  if (first) report.refused.push(`${first}: was being sent when the page was reloaded.`);
  report.refused.push(...rest.map((path) => `${path}: was not sent before the page was reloaded.`));
  showReport();
}

async function send(files) {
  const [added, wasOpen] = [[], state.name];
  for (const { file, folder } of files) {
    const form = new FormData();
    form.append("folder", folder);
    form.append("file", file, file.name);
    try {
      const reply = await call("POST", "images", {}, form);
      added.push(reply.name);
      if (reply.renamed) report.renamed.push(`${file.name} as ${reply.name}`);
    } catch ({ message, status }) {
      // A reload cuts the request off, and the page that follows says so.
      if (!status) await new Promise((resolve) => setTimeout(resolve, 500));
      const cause = message.replace(`${file.name}: `, "");
      report.refused.push(`${pathOf({ file, folder })}: ${cause}`);
    }
    report.unsent.shift();
    showReport();
  }
  await loadRows();
  if (added.length && state.name === wasOpen) await openImage(added[0]);
  render();
}

// Each batch waits for the one before.
const upload = telling("upload-failure", async (found) => {
  const files = await found;
  files.sort((a, b) => pathOf(a).localeCompare(pathOf(b), "en", { numeric: true }));
  report.unsent.push(...files.map(pathOf));
  showReport();
  const sent = uploading.then(() => send(files));
  uploading = sent.catch(() => {});
  await sent;
});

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
  resumeReport();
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
