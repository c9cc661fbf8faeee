// Checking a sample: stepping through its plots, and the total that they give.

import { call } from "../api.js";
import { editor } from "../canvas/stage.js";
import { $, element, setText, showLines, showRows } from "../dom.js";
import { clearEvents, notify, reporting } from "../notices.js";
import { activeObject } from "../objects.js";
import { Plot } from "../plot.js";
import { onRender, render, state } from "../state.js";
import { counted, figure } from "../words.js";
import { folderBasis, isCountedAnywhere, isInZones } from "./total.js";

const NOTHING = { audit: null, problem: null, lost: [] };

// The server's last word on the audit of the object `knownId`.
let known = NOTHING;
let knownId = null;
let askedOn = null;
let isAsking = false;
let isBusy = false;

const current = () => (knownId === state.activeId ? known : NOTHING);

function learn(id, reply) {
  [knownId, known] = [id, reply];
}

async function ask(basis) {
  [isAsking, askedOn] = [true, basis];
  const [id, before] = [state.activeId, known];
  const reply = await call("GET", "audit", { object: id }).catch(() => null);
  // A check that was recorded meanwhile has brought newer figures.
  if (reply && known === before) learn(id, reply);
  isAsking = false;
  render();
}

// One step at a time, so that a second Enter cannot pass a plot that has not been shown.
function step(action) {
  const run = reporting("plot", action);
  return async () => {
    if (isBusy) return;
    isBusy = true;
    render();
    await run();
    isBusy = false;
    render();
  };
}

async function openPlot(id, number) {
  const opened = await call("GET", "audit/plot", { object: id, number });
  if (state.video) return;
  const isFirst = !state.plot;
  state.plot = new Plot(id, opened);
  $("show-points").checked = editor.showsPoints = true;
  clearEvents();
  editor.choose(isFirst ? "add" : editor.tool);
  $("canvas").focus({ preventScroll: true });
  if (isFirst) scrollTo(0, 0);
}

function leave() {
  state.plot = null;
  clearEvents();
  editor.choose("pan");
}

async function drawSample() {
  const id = state.activeId;
  await state.sheet?.requireSaved();
  learn(id, await call("POST", "audit", { object: id }, { in_zones: isInZones() }));
  await openPlot(id, 0);
}

async function goOn() {
  learn(state.activeId, await call("GET", "audit", { object: state.activeId }));
  const { audit, problem } = known;
  if (audit) await openPlot(knownId, Math.min(audit.checked, audit.plots - 1));
  else if (!problem) await drawSample();
}

export const recordPlot = step(async () => {
  const { id, sample, number, labels, active } = state.plot;
  const { plot } = state;
  if (!editor.showsPoints) throw new Error("Show the points before you record them.");
  const checked = { sample, points: active.points };
  learn(id, await call("PUT", "audit/plot", { object: id, number }, checked));
  plot.opened = labels;
  // A change that was made while this was on its way has yet to be recorded.
  if (plot.unsaved) return;
  if (known.audit && known.audit.checked < known.audit.plots) {
    await openPlot(id, known.audit.checked);
  } else {
    leave();
    $("site-section").scrollIntoView({ block: "nearest" });
  }
});

function unlessUnrecorded(action) {
  const run = step(action);
  const discard = { id: "discard-plot", label: "Discard them", run };
  return () => {
    if (state.plot.unsaved) notify("plot", "This plot's changes are not recorded.", [discard]);
    else run();
  };
}

const stepBy = (by) => unlessUnrecorded(() => openPlot(state.plot.id, state.plot.number + by));

function intervalText({ interval, count, checked, plots, fewest }) {
  if (checked === plots) return "Every plot is checked, so this is exact.";
  if (!interval) return `No interval yet: it takes ${counted(fewest - checked, "more plot")}.`;
  const [low, high] = interval;
  const share = count ? ` (±${((50 * (high - low)) / count).toFixed(1)}%)` : "";
  return `90% interval: ${figure(low)} to ${figure(high)}${share}.`;
}

function neededText({ needed, checked, plots }) {
  if (needed[10] === null || checked === plots) return "";
  const more = (percent) =>
    needed[percent]
      ? `±${percent}% needs about ${counted(needed[percent], "more plot")}.`
      : `±${percent}% is reached.`;
  return `${more(10)} ${more(5)}`;
}

function detailsText({ checked, plots, first_count: first, precision, recall, seed }) {
  const rates = Object.entries({ Precision: precision, Recall: recall })
    .filter(([, rate]) => rate !== null)
    .map(([name, rate]) => `${name} ${rate.toFixed(2)}. `);
  const done = `${figure(checked)} of ${counted(plots, "plot")} checked.`;
  return `${done} The count before was ${figure(first)}. ${rates.join("")}Seed ${seed}.`;
}

function makeLostRow(at) {
  const onclick = step(async () => {
    await call("DELETE", "audit", { id: known.lost[at].id });
    askedOn = null;
  });
  return element("li", {}, element("span"), " ", element("button", { onclick }, "Set it aside"));
}

function showFigures() {
  const { audit, problem, lost } = current();
  const canStart = isCountedAnywhere();
  $("site-section").hidden = !canStart && !audit && !problem && !lost.length;
  $("audited").hidden = !audit;
  const remedy = " Take that back, or start again.";
  setText($("audit-problem"), problem ? problem + (problem.endsWith(".") ? remedy : "") : "");
  showRows($("lost-audits"), lost, makeLostRow, (row, each) => {
    setText(row.firstChild, each.problem);
  });
  $("audit-guide").hidden = Boolean(audit || problem);
  $("check-sample").hidden = Boolean(problem);
  $("new-sample").hidden = !audit && !problem;
  $("check-sample").disabled = $("new-sample").disabled = isBusy || (!canStart && !audit);
  const verb = audit?.checked === audit?.plots ? "Look at the plots" : "Go on checking";
  setText($("check-sample"), audit ? verb : "Check a sample");
  if (!audit) return;
  setText($("audit-count"), audit.checked ? figure(audit.count) : "—");
  setText($("audit-object"), `${activeObject().name}, audited`);
  setText($("audit-interval"), intervalText(audit));
  setText($("audit-needed"), neededText(audit));
  setText($("audit-details"), detailsText(audit));
  showLines($("audit-limits"), audit.limits);
}

function showPlot() {
  const { plot } = state;
  document.body.classList.toggle("sampling", Boolean(plot));
  if (!plot) return;
  const checked = current().audit?.checked ?? 0;
  const isDone = plot.number < checked;
  setText($("plot-name"), `Plot ${figure(plot.number + 1)}${isDone ? " (checked)" : ""}`);
  setText($("plot-image"), plot.name + (plot.parts > 1 ? `, in ${plot.parts} parts` : ""));
  setText($("record-plot"), `Record ${figure(plot.active.points.length)} and go on`);
  $("record-plot").ariaBusy = isBusy;
  $("previous-plot").disabled = !plot.number;
  $("next-plot").disabled = !isDone || plot.number + 1 >= current().audit.plots;
}

function showAudit() {
  const basis = folderBasis();
  const isKnown = state.activeId && !activeObject().isDraft;
  if (isKnown && basis !== askedOn && !isAsking && state.counting.state !== "running") ask(basis);
  showFigures();
  showPlot();
}

export function setUpAudit() {
  const again = { id: "confirm-sample", label: "Draw a new sample", run: step(drawSample) };
  const warning =
    "The present checks will be kept in .scalecount/set-aside, and no longer used. " +
    "Starting again because you dislike the total would bias it.";
  $("check-sample").onclick = step(goOn);
  $("new-sample").onclick = () => {
    notify("plot", warning, [again]);
    $("stage").scrollIntoView({ block: "nearest" });
  };
  $("record-plot").onclick = (event) => event.detail < 2 && recordPlot();
  $("previous-plot").onclick = stepBy(-1);
  $("next-plot").onclick = stepBy(1);
  $("leave-plots").onclick = unlessUnrecorded(leave);
  onRender(showAudit);
}
