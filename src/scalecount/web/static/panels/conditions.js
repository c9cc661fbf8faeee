// What stands in the way of work. These messages are drawn from the state, so they end with it.

import { call } from "../api.js";
import { $, setText } from "../dom.js";
import { reopenImage } from "../folder.js";
import { fromServer, workBetween } from "../labels.js";
import { notify, reporting, showCondition } from "../notices.js";
import { onRender, render, state } from "../state.js";
import { listed } from "../words.js";

const discard = { id: "take-theirs", label: "Discard my changes", run: reopenImage };
const keep = { id: "keep-mine", label: "Keep mine", run: () => state.sheet.keepMine() };
const restore = {
  id: "restore-mine",
  label: "Put mine back",
  run: () => state.sheet.edit(state.sheet.overwritten.labels),
};
const accept = {
  id: "accept-theirs",
  label: "Dismiss",
  run() {
    state.sheet.overwritten = null;
    render();
  },
};

function conflictText({ stored, labels, conflict }) {
  const work = (version) => listed(workBetween(stored, version), 7);
  const [theirs, mine] = [work(fromServer(conflict)), work(labels)];
  return (
    "Another tab has changed this image, so your changes are not saved. " +
    `Keeping yours drops ${theirs ? `its changes: ${theirs}` : "its model's points"}. ` +
    (mine ? `Discarding drops yours: ${mine}.` : "")
  );
}

function showSaving({ sheet, online, trouble }) {
  if (sheet?.conflict) showCondition("saving", conflictText(sheet), [discard, keep]);
  else if (sheet?.problem && (sheet.unsaved || sheet.problem.status)) {
    const isRefused = sheet.problem.status && sheet.problem.status !== 401;
    const kept = sheet.unsaved ? " Your changes are kept here, and saving is tried again." : "";
    const actions = [sheet.unsaved ? discard : { id: "reopen", label: "Reopen", run: reopenImage }];
    showCondition("saving", sheet.problem.message + kept, isRefused ? actions : []);
  } else showCondition("saving", online ? "" : trouble);
  let word = sheet?.revision ? "Saved" : "";
  if (sheet?.unsaved) word = sheet.problem || sheet.conflict ? "Not saved" : "Saving…";
  if (sheet?.overwritten) word = "Replaced";
  setText($("saved"), word);
  const lost = sheet?.overwritten && listed(sheet.overwritten.work, 7);
  const text = lost && `Another tab has replaced your work on this image. Gone: ${lost}.`;
  showCondition("overwritten", text, [restore, accept]);
}

function showFailure({ name, failure, rows, sheet, plot, video }) {
  $("empty").hidden = name !== null || Boolean(video);
  $("failure").hidden = !failure || Boolean(plot ?? video);
  for (const part of document.querySelectorAll(".needs-image"))
    part.disabled = !sheet && !plot && !video;
  const cause = sheet && !video && rows.get(name)?.error;
  showCondition("count-failure", cause && `The last count failed: ${cause}`);
  if (!failure) return;
  const { replaced = false, same_size: sameSize = false } = failure.reply ?? {};
  const other = `${name} is no longer the image that its labels were made for.`;
  setText($("failure-text"), replaced ? other : failure.message);
  $("keep-labels").hidden = !sameSize;
  $("start-afresh").hidden = !replaced && !failure.message.includes(".scalecount.json");
}

export function setUpConditions() {
  $("keep-labels").onclick = reporting("labels", async () => {
    await call("POST", "labels/keep", { image: state.name });
    await reopenImage();
  });
  $("start-afresh").onclick = reporting("labels", async () => {
    const reply = await call("DELETE", "labels", { image: state.name });
    await reopenImage();
    if (reply.set_aside) notify("labels", `The old labels are kept in ${reply.set_aside}.`);
  });
  onRender(() => {
    showSaving(state);
    showFailure(state);
  });
}
