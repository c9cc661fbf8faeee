// Starting and stopping a training run, and showing how its model compares.

import { call } from "./api.js";
import { $, element, reporting } from "./page.js";

const POLL_MS = 1000;
const ROWS = [["Count error", "mae", 1], ["Point F1", "f1", 2]];

function describe({ state, progress, error, scores }) {
  if (state === "running") return progress < 1 ? `Training: ${Math.floor(100 * progress)}%` : "Exporting and scoring…";
  if (state === "done") return `Both scored on checked images or areas that training held back (${scores.new.images}).`;
  return { idle: "", stopped: "Stopped.", failed: `Failed: ${error}` }[state];
}

export function setUpTraining({ beforeTraining, onTrained, countWith }) {
  let timer;

  async function show(status) {
    const running = status.state === "running";
    if (!running) await onTrained();
    if (status.state === "done") {
      $("comparison").tBodies[0].replaceChildren(...ROWS.map(([title, key, digits]) => {
        const cells = ["old", "new"].map((age) => element("td", {}, status.scores[age][key].toFixed(digits)));
        return element("tr", {}, element("th", {}, title), ...cells);
      }));
      $("use-new").onclick = () => countWith(status.model);
    }
    $("train").hidden = running;
    $("stop").hidden = $("training").hidden = !running;
    $("training").value = status.progress ?? 0;
    $("training-state").textContent = describe(status);
    $("comparison").hidden = $("use-new").hidden = status.state !== "done";
    clearTimeout(timer);
    if (running) timer = setTimeout(poll, POLL_MS);
  }

  const poll = () => call("GET", "training").then(show, () => (timer = setTimeout(poll, POLL_MS)));

  $("lesson").onsubmit = reporting(async (event) => {
    event.preventDefault();
    await beforeTraining();
    const lesson = { object: $("lesson-object").value, minutes: $("lesson-minutes").valueAsNumber, model: $("model").value };
    await show(await call("POST", "training", {}, lesson));
  });
  $("stop").onclick = reporting(async () => show(await call("DELETE", "training")));
  poll();
}
