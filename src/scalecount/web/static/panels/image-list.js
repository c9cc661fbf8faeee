// The list of images, each with its state and its doubts.

import { $, element, setText, showRows } from "../dom.js";
import { openImage, wantedImage } from "../folder.js";
import { onRender, render, state } from "../state.js";
import { closeVideo } from "../video.js";
import { counted, figure } from "../words.js";

const STATES = {
  uncounted: "Not counted",
  counted: "Counted",
  corrected: "Corrected",
  "partly checked": "Partly checked",
  checked: "✓ Checked",
  replaced: "Image was replaced",
  unreadable: "Cannot be read",
};

let names = [];
let orderedFor = [];
let scrolledTo = null;
const shownIn = new WeakMap();

// The order holds while a person works through it, though checking an image settles its doubts.
function order() {
  const { rows } = state;
  const { done } = state.counting;
  const basis = [rows, rows.size, $("doubtful-first").checked, state.counting.total > 1 && done];
  if (basis.every((part, at) => part === orderedFor[at])) return;
  orderedFor = basis;
  const trouble = ({ error, doubts }) => (error ? 100 : doubts.length);
  const all = [...rows.values()];
  if ($("doubtful-first").checked) all.sort((a, b) => trouble(b) - trouble(a));
  names = all.map(({ name }) => name);
}

export function stepImage(by) {
  const name = names[names.indexOf(wantedImage()) + by];
  if (name !== undefined && !state.video) openImage(name);
}

function makeRow(at) {
  const parts = ["name", "tally", "state"].map((className) => element("span", { className }));
  const onclick = async () => {
    const isShown = names[at] === state.name && state.sheet && !state.video;
    if (!isShown && (!state.video || (await closeVideo()))) await openImage(names[at]);
  };
  return element("li", {}, element("button", { onclick }, ...parts));
}

function showRow(item, row, job) {
  const isOpen = row.name === state.name && !state.video;
  const shown = shownIn.get(item);
  if (shown?.row === row && shown.job === job && shown.isOpen === isOpen) return;
  shownIn.set(item, { row, job, isOpen });
  const button = item.firstChild;
  const [name, tally, condition] = button.children;
  const failed = row.error && !["replaced", "unreadable"].includes(row.state);
  const doubts = row.doubts.length ? ` · ⚠ ${counted(row.doubts.length, "doubt")}` : "";
  const objects = Object.entries(row.objects).map(([thing, count]) => `${figure(count)} ${thing}`);
  setText(name, row.name);
  setText(tally, Object.values(row.objects).map(figure).join(" + "));
  setText(condition, job ?? (failed ? "Count failed" : STATES[row.state] + doubts));
  condition.classList.toggle("warning", !job && Boolean(row.error || doubts));
  button.title = [row.name, ...objects, row.error, ...row.doubts].filter(Boolean).join("\n");
  button.ariaCurrent = isOpen;
}

function showList() {
  order();
  const { running, waiting } = state.online ? state.counting : { running: [], waiting: [] };
  const jobs = new Map(waiting.map((name) => [name, "Waiting"]));
  for (const { image } of running) jobs.set(image, "Counting…");
  showRows($("images"), names, makeRow, (item, name) => {
    showRow(item, state.rows.get(name), jobs.get(name));
  });
  const at = names.indexOf(state.name);
  setText($("image-name"), state.name ?? "");
  setText($("image-place"), at < 0 ? "" : `${figure(at + 1)} of ${figure(names.length)}`);
  $("previous").disabled = at <= 0;
  $("next").disabled = at >= names.length - 1;
  if (at >= 0 && scrolledTo !== `${at} ${state.name}`) {
    const [list, item] = [$("images"), $("images").children[at]];
    const lowest = item.offsetTop + item.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), item.offsetTop);
  }
  scrolledTo = `${at} ${state.name}`;
}

export function setUpImageList() {
  $("doubtful-first").onchange = render;
  $("previous").onclick = () => stepImage(-1);
  $("next").onclick = () => stepImage(1);
  onRender(showList);
}
