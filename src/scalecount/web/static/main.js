// Sets up each part of the page, and opens the first image.

import { setUpStage } from "./canvas/stage.js";
import { loadModels, loadRows, openImage } from "./folder.js";
import { setUpKeys } from "./keys.js";
import { reporting } from "./notices.js";
import { setUpChecking } from "./panels/checking.js";
import { setUpConditions } from "./panels/conditions.js";
import { setUpCounting } from "./panels/counting.js";
import { setUpExamples } from "./panels/examples.js";
import { setUpExporting } from "./panels/exporting.js";
import { setUpImageList } from "./panels/image-list.js";
import { setUpObjects } from "./panels/objects.js";
import { setUpTraining } from "./panels/training.js";
import { setUpUploads } from "./panels/uploads.js";
import { setUpZones } from "./panels/zones.js";
import { render, state } from "./state.js";
import { watchServer } from "./status.js";

function imageInAddress() {
  const names = [...state.rows.keys()];
  return names.find((name) => `#${encodeURIComponent(name)}` === location.hash);
}

const firstImage = () => imageInAddress() ?? state.rows.keys().next().value ?? null;

async function onReconnect() {
  await loadRows();
  if (state.sheet) state.sheet.refresh();
  else await openImage(state.name ?? firstImage());
}

setUpStage();
setUpImageList();
setUpUploads();
setUpConditions();
setUpObjects();
setUpCounting();
setUpExamples();
setUpChecking();
setUpZones();
setUpTraining();
setUpExporting();
setUpKeys();
window.onbeforeunload = (event) => {
  if (state.sheet?.unsaved) event.preventDefault();
};
window.onhashchange = () => imageInAddress() && openImage(imageInAddress());

await reporting("start", async () => {
  await watchServer({ onModels: loadModels, onReconnect });
  await loadRows();
  render();
  await openImage(firstImage());
})();
