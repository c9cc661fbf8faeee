// Starting and stopping a training run, and saying what it learnt from and how it scored.

import { call } from "../api.js";
import { $, element, setText, showLines, showRows } from "../dom.js";
import { optionOf } from "../models.js";
import { notify, reporting, showCondition } from "../notices.js";
import { activate, activeObject, isUnnamed, objectById } from "../objects.js";
import { onRender, render, state } from "../state.js";
import { poll } from "../status.js";
import { counted, figure, listed, shortModelName } from "../words.js";
import { countOpenImage } from "./counting.js";

// With fewer held-back points, a score says more about luck than about the model.
const FEWEST_POINTS = 30;

// The failure that was last dismissed. The panel may be out of view, so one is also shown above.
let dismissed = null;

function showFailure({ state: stage, error }) {
  if (stage === "running") dismissed = null;
  const run = () => {
    dismissed = error;
    render();
  };
  const text = stage === "failed" && error !== dismissed && `Training failed: ${error}.`;
  showCondition("training-failure", text, [{ id: "dismiss-failure", label: "Dismiss", run }]);
}

function stateText({ state: stage, progress, error, object, model }) {
  if (stage === "running" && !state.online)
    return "The server does not answer, so the run may have ended.";
  if (stage === "running" && progress >= 1) return "Exporting and scoring…";
  if (stage === "running") return `Training: ${Math.floor(100 * progress)}%`;
  if (stage === "done") return `${shortModelName(model)} is ready to count ${object}.`;
  return { idle: "", stopped: "Stopped.", failed: `Failed: ${error}` }[stage];
}

function extent({ images, parts, points }) {
  const where = `${parts ? "parts of " : ""}${counted(images, "image")}`;
  return `${counted(points, "point")} in ${where}`;
}

function account({ learnt_from: learnt, scored_on: scored, left_out: leftOut, ...run }) {
  if (!learnt) return [];
  const lines = [
    `Learns from ${extent(learnt)}, named “${learnt.object}”, starting with ${run.started_from}.`,
    `Scored on ${extent(scored)}, which training does not see.`,
  ];
  for (const cause of new Set(Object.values(leftOut))) {
    const images = Object.keys(leftOut).filter((name) => leftOut[name] === cause);
    lines.push(`Left out, since ${cause}: ${listed(images)}.`);
  }
  if (scored.points < FEWEST_POINTS) {
    lines.push("That is too few points to tell which model is better. Check more to find out.");
  }
  return lines;
}

function comparison({ scores }) {
  if (!scores) return [];
  const row = (title, of) => [title, ...[scores.old, scores.new].map(of)];
  const { truth } = scores.new;
  const rows = [
    row(`Count (yours: ${figure(truth)})`, ({ count }) => figure(Math.round(count))),
    row("Missed points", ({ matched }) => figure(truth - matched)),
    row("False points", ({ count, matched }) => figure(Math.max(0, Math.round(count) - matched))),
  ];
  if (truth >= FEWEST_POINTS) rows.push(row("Point F1", ({ f1 }) => f1?.toFixed(2) ?? "—"));
  return rows;
}

function showComparison(run) {
  const makeRow = () => element("tr", {}, element("th"), element("td"), element("td"));
  showRows($("comparison").tBodies[0], comparison(run), makeRow, (row, texts) => {
    for (const [at, text] of texts.entries()) setText(row.children[at], text);
  });
  setText($("old-model"), run.compared_with ?? "");
  $("comparison").hidden = $("use-new").hidden = run.state !== "done";
}

function showTraining() {
  const run = state.training;
  const isRunning = run.state === "running";
  for (const id of ["train", "train-minutes"]) $(id).disabled = isRunning;
  if (isRunning) $("train-minutes").value = run.minutes;
  setText($("train-object"), isRunning ? run.object : (activeObject()?.name ?? ""));
  $("stop").hidden = $("training").hidden = !isRunning || !state.online;
  $("training").value = run.progress ?? 0;
  setText($("training-state"), stateText(run));
  showLines($("training-account"), account(run));
  showComparison(run);
  showFailure(run);
}

async function train() {
  await state.renaming;
  await state.sheet?.requireSaved();
  const object = activeObject();
  if (isUnnamed(object)) throw new Error("Name the object first: type beside its count.");
  const minutes = $("train-minutes").valueAsNumber;
  const request = { object: object.id, minutes, model: optionOf(object).model };
  await call("POST", "training", {}, request);
  await poll();
}

async function stop() {
  const run = await call("DELETE", "training");
  await poll();
  if (run.state === "done") notify("training", "Training had just ended, so its model is kept.");
}

export function setUpTraining() {
  const start = reporting("training", train);
  $("training-form").onsubmit = (event) => {
    event.preventDefault();
    start();
  };
  $("stop").onclick = reporting("training", stop);
  $("use-new").onclick = () => {
    if (!objectById(state.training.object_id)) return;
    activate(objectById(state.training.object_id).id);
    if (state.sheet) countOpenImage();
  };
  onRender(showTraining);
}
