// The list of videos, and the open one's lines, zones, examples and count.

import { call } from "../api.js";
import { editor } from "../canvas/stage.js";
import { $, element, setText, setValue, showLines, showOptions, showRows } from "../dom.js";
import { clearEvents, reporting, showCondition, telling } from "../notices.js";
import { onRender, render, state } from "../state.js";
import { poll } from "../status.js";
import { closeVideo, Video } from "../video.js";
import { counted, figure, shortModelName } from "../words.js";
import { showReport } from "./video-report.js";

let lastOpening = 0;
// The video whose report is shown as soon as its count ends.
let awaited = null;
let seenJob = null;

export const openVideo = telling("open", async (name) => {
  const opening = ++lastOpening;
  const opened = await call("GET", "video", { video: name });
  if (opening !== lastOpening || !(await closeVideo())) return;
  state.video = new Video(name, opened);
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  clearEvents();
  editor.choose("line");
  scrollTo(0, 0);
});

const count = reporting("video", async () => {
  const { video } = state;
  await video.save();
  if (video.unsaved) throw new Error("Your changes are not saved yet.");
  await call("POST", "video/counting", { video: video.name });
  await poll();
  [awaited, seenJob] = [video.name, null];
  render();
});

const stop = reporting("video", async () => {
  await call("DELETE", "video/counting");
  await poll();
});

const fetchCount = telling("video", async (video) => {
  video.count = (await call("GET", "video", { video: video.name })).count;
  render();
  if (awaited !== video.name || video !== state.video) return;
  awaited = null;
  await showReport(video.name);
});

// `kind` is "lines" or "zones".
function makeMarkRow(kind, at) {
  const change = (edit) => state.video.edit({ [kind]: edit(state.video.labels[kind]) });
  const update = (changes) => change((all) => all.with(at, { ...all[at], ...changes(all[at]) }));
  const name = element("input", { type: "text", maxLength: 200, ariaLabel: "Name" });
  name.onchange = () => update((mark) => ({ name: name.value.trim() || mark.name }));
  const flip = element("button", { hidden: kind !== "lines", title: "Swap in and out" }, "Flip");
  flip.onclick = () => update(({ corners }) => ({ corners: corners.toReversed() }));
  const remove = element("button", { onclick: () => change((all) => all.toSpliced(at, 1)) }, "✕");
  return element("li", { className: "row" }, name, flip, remove);
}

function showMarkRow({ children: [input, , remove] }, { name }) {
  setValue(input, name);
  remove.ariaLabel = `Remove ${name}`;
}

function makeExampleChip(at) {
  const onclick = () => state.video.setExamples(state.video.active.examples.toSpliced(at, 1));
  const ariaLabel = `Remove example ${at + 1}`;
  return element("li", {}, element("button", { onclick, ariaLabel }, `Example ${at + 1} ✕`));
}

function showMarks({ labels, active }) {
  for (const kind of ["lines", "zones"]) {
    showRows($(`video-${kind}`), labels[kind], (at) => makeMarkRow(kind, at), showMarkRow);
  }
  showRows($("video-examples"), active.examples, makeExampleChip, () => {});
  const names = new Set([...state.models.map(({ name }) => name), labels.model ?? ""]).add("");
  const options = [...names].map((value) => ({ value, text: shortModelName(value) || "Examples" }));
  showOptions($("video-model"), options, labels.model ?? "");
  $("video-object").parentElement.hidden = Boolean(labels.model);
  setValue($("video-object"), labels.object);
  $("video-quick").checked = Boolean(labels.every);
}

function figureLines({ crossings, zones }) {
  const lines = Object.entries(crossings).map(
    ([name, [inward, outward]]) => `${name}: ${figure(inward)} in, ${figure(outward)} out`,
  );
  for (const [name, { entries, mean_dwell: dwell }] of Object.entries(zones)) {
    const stay = entries ? `, of ${dwell.toFixed(1)} s on average` : "";
    lines.push(`${name}: ${counted(entries ?? 0, "visit")}${stay}`);
  }
  return lines;
}

function showCount({ count: last }) {
  $("video-result").hidden = !last;
  if (!last) return;
  setText($("video-unique"), figure(last.unique));
  setText($("video-things"), `different ${last.object}`);
  showLines($("video-figures"), figureLines(last));
  const outdated = "The video or what is drawn on it has changed since this count. Count again.";
  showLines($("video-doubts"), last.is_outdated ? [outdated, ...last.doubts] : last.doubts);
}

function showJob(video, job) {
  const isRunning = state.online && job.state === "running";
  const isOwn = job.video === video.name;
  const texts = {
    running: `Counting ${isOwn ? "this video" : job.video}`,
    lost: "The server was stopped while it counted a video. Count that again.",
    failed: isOwn && `The count failed: ${job.error}`,
    stopped: isOwn && "Stopped.",
  };
  setText($("video-state"), texts[job.state] || "");
  $("video-job").hidden = !isRunning;
  $("video-progress").value = job.progress ?? 0;
  $("count-video").disabled = isRunning;
  const news = `${job.video} ${job.state}`;
  if (news !== seenJob && isOwn && job.state === "done") fetchCount(video);
  seenJob = news;
}

function showSaving(video) {
  const reopen = () => {
    video.discard();
    return state.videos.includes(video.name) ? openVideo(video.name) : closeVideo().then(render);
  };
  const actions = [{ id: "reopen-video", label: "Discard my changes", run: reopen }];
  showCondition("video-saving", video?.unsaved && video.problem?.message, actions);
  const resized = "These marks were drawn on a video of another size. Check where they lie.";
  showCondition("video-size", video?.isResized && resized);
  if (!video) return;
  const unsaved = video.problem ? "Not saved" : "Saving…";
  setText($("video-saved"), video.unsaved ? unsaved : video.revision ? "Saved" : "");
}

function showVideos() {
  const { video, videos, videoJob: job } = state;
  const makeRow = (at) =>
    element("li", {}, element("button", { onclick: () => openVideo(state.videos[at]) }));
  showRows($("videos"), videos, makeRow, ({ firstChild: button }, name) => {
    setText(button, job.state === "running" && job.video === name ? `${name} (counting…)` : name);
    button.ariaCurrent = name === video?.name;
  });
  $("video-list").hidden = !videos.length;
  document.body.classList.toggle("filming", Boolean(video));
  showSaving(video);
  if (!video) {
    if (editor.tool === "line") editor.choose("pan");
    return;
  }
  setText($("video-name"), video.name);
  showMarks(video);
  showCount(video);
  showJob(video, job);
}

export function setUpVideos() {
  $("count-video").onclick = count;
  $("stop-video").onclick = stop;
  $("show-report").onclick = reporting("video", () => showReport(state.video.name));
  $("video-model").onchange = ({ target }) => state.video.edit({ model: target.value || null });
  $("video-object").onchange = ({ target }) =>
    state.video.edit({ object: target.value.trim() || "objects" });
  $("video-quick").onchange = ({ target }) =>
    state.video.edit({ every: target.checked ? 0.2 : null });
  onRender(showVideos);
}
