// Sets up each part of the page, and opens the first image.

import { setUpStage } from "./canvas/stage.js";
import { loadRows, openImage, wantedImage } from "./folder.js";
import { setUpKeys } from "./keys.js";
import { notify } from "./notices.js";
import { setUpAudit } from "./panels/audit.js";
import { setUpChecking } from "./panels/checking.js";
import { setUpConditions } from "./panels/conditions.js";
import { setUpCounting } from "./panels/counting.js";
import { setUpExamples } from "./panels/examples.js";
import { setUpExporting } from "./panels/exporting.js";
import { setUpImageList } from "./panels/image-list.js";
import { setUpObjects } from "./panels/objects.js";
import { setUpProgress } from "./panels/progress.js";
import { setUpRuler } from "./panels/ruler.js";
import { setUpSettings } from "./panels/settings.js";
import { setUpSizes } from "./panels/sizes.js";
import { setUpTotal } from "./panels/total.js";
import { setUpTraining } from "./panels/training.js";
import { isUploading, setUpUploads } from "./panels/uploads.js";
import { openVideo, setUpVideos } from "./panels/videos.js";
import { setUpZones } from "./panels/zones.js";
import { state } from "./state.js";
import { watchServer } from "./status.js";
import { closeVideo } from "./video.js";

const inAddress = (names) => names.find((name) => `#${encodeURIComponent(name)}` === location.hash);
const imageInAddress = () => inAddress([...state.rows.keys()]);

const firstImage = () => imageInAddress() ?? state.rows.keys().next().value ?? null;

async function onNewListing() {
  await loadRows();
  const { name, sheet } = state;
  const isGone = Boolean(name) && !state.rows.has(name);
  if (wantedImage() !== name || (sheet && (!isGone || sheet.unsaved))) return;
  const video = inAddress(state.videos) ?? (state.rows.size ? null : state.videos[0]);
  await openImage(name && !isGone ? name : firstImage());
  if (video && !state.video) await openVideo(video);
  if (isGone) notify("remove", `${name} is no longer in the folder.`);
}

setUpStage();
setUpImageList();
setUpUploads();
setUpConditions();
setUpObjects();
setUpCounting();
setUpProgress();
setUpSettings();
setUpExamples();
setUpSizes();
setUpRuler();
setUpChecking();
setUpTotal();
setUpAudit();
setUpZones();
setUpTraining();
setUpExporting();
setUpVideos();
setUpKeys();
window.onbeforeunload = (event) => {
  const isUnsaved = [state.sheet, state.plot, state.video].some((each) => each?.unsaved);
  if (isUnsaved || isUploading()) event.preventDefault();
};
window.onhashchange = async () => {
  const [image, video] = [imageInAddress(), inAddress(state.videos)];
  if (video && !state.plot) await openVideo(video);
  else if (image && (await closeVideo())) await openImage(image);
};

await watchServer(onNewListing);
