// The folder's bands and resolution.

import { call } from "../api.js";
import { $, setValue } from "../dom.js";
import { telling } from "../notices.js";
import { changeFolder } from "../objects.js";
import { onRender, state } from "../state.js";

const save = telling("settings", (change) =>
  changeFolder(async () => {
    await call("PUT", "settings", {}, { ...state.settings, ...change() });
  }),
);

function bandsIn(text) {
  if (!/^[\d\s,]*$/.test(text)) throw new Error("Bands are numbers, such as 4,1,2.");
  return text.match(/\d+/g)?.map(Number) ?? null;
}

export function setUpSettings() {
  $("bands").onchange = ({ target: { value } }) => save(() => ({ bands: bandsIn(value) }));
  $("resolution").onchange = ({ target: { value } }) =>
    save(() => ({ resolution: value.trim() || null }));
  onRender(() => {
    setValue($("bands"), state.settings.bands?.join(",") ?? "");
    setValue($("resolution"), state.settings.resolution ?? "");
  });
}
