// The counts that are running, and how Count all ended.

import { call } from "../api.js";
import { $, setText } from "../dom.js";
import { reporting, showCondition } from "../notices.js";
import { onRender, state } from "../state.js";
import { poll } from "../status.js";
import { counted, figure, listed } from "../words.js";

const stop = reporting("count", async () => {
  await call("DELETE", "counting");
  await poll();
});

function summaryText(summary) {
  const { counted: done, failed, left, skipped, without_model: unable } = summary;
  const rows = [...state.rows.values()];
  const [failures, doubted] = [Object.keys(failed), rows.filter(({ doubts }) => doubts.length)];
  const sentences = [
    `Counted ${counted(done, "image")}`,
    skipped && `${figure(skipped)} had been counted or checked before`,
    left && `Stopped with ${figure(left)} to go; Count all goes on from there`,
    failures.length && `Could not count ${listed(failures, 10)}`,
    unable.length && `The ${listed(unable)} have no model or examples`,
    doubted.length && `Doubts about ${counted(doubted.length, "image")}`,
  ];
  return `${sentences.filter(Boolean).join(". ")}.`;
}

function showProgress() {
  const { running, waiting, done, total, summary, lost } = state.counting;
  const isRunning = state.online && state.counting.state === "running";
  const images = [...running.map(({ image }) => image), ...waiting];
  const isBatch = total > 1;
  const share = running.reduce((sum, { progress }) => sum + progress, 0);
  let text = state.isStarting ? "Getting ready…" : "";
  if (isRunning && isBatch) text = `Counting ${figure(done + 1)} of ${counted(total, "image")}`;
  else if (isRunning) text = `Counting ${images[0] === state.name ? "this image" : images[0]}`;
  setText($("counting-state"), text);
  setText($("summary"), summary ? summaryText(summary) : "");
  $("counting-job").hidden = !isRunning && !state.isStarting;
  $("stop-counting").disabled = !isRunning;
  $("counting").value = isBatch ? (done + share) / total : share;
  $("count-all").disabled = !state.rows.size;
  const loss = "The server was stopped during a count, so that count was lost. Count again.";
  showCondition("lost", lost && loss, [{ id: "dismiss-lost", label: "Dismiss", run: stop }]);
}

export function setUpProgress() {
  $("stop-counting").onclick = stop;
  onRender(showProgress);
}
