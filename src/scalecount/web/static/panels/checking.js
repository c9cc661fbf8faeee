// Checking the active object: where to look first, and what has been checked.

import { viewer } from "../canvas/stage.js";
import { $, element, setText, showRows } from "../dom.js";
import { doubtfulPlaces } from "../doubt.js";
import { notify } from "../notices.js";
import { activeObject } from "../objects.js";
import { onRender, state } from "../state.js";

let visited = { of: null, keys: new Set() };

function goToDoubt() {
  const { name, active } = state.sheet;
  const places = doubtfulPlaces(active);
  if (!places.length) return notify("doubt", "There are no unchecked model points.");
  const of = `${name}/${active.id}`;
  if (visited.of !== of || places.every(({ key }) => visited.keys.has(key))) {
    visited = { of, keys: new Set() };
  }
  const { key, x, y, side } = places.find((place) => !visited.keys.has(place.key));
  visited.keys.add(key);
  const { clientWidth, clientHeight } = viewer.canvas;
  viewer.look(x, y, (0.8 * Math.min(clientWidth, clientHeight)) / side);
}

function makeChip(at) {
  const onclick = () => {
    state.sheet.editObject({ checked_areas: state.sheet.active.checked_areas.toSpliced(at, 1) });
  };
  const ariaLabel = `Remove checked area ${at + 1}`;
  return element("li", {}, element("button", { onclick, ariaLabel }, `Area ${at + 1} ✕`));
}

function showChecks() {
  const { sheet } = state;
  const scope = state.objects.length > 1 ? ` for ${activeObject().name}` : "";
  $("checked").checked = Boolean(sheet?.active.checked);
  setText($("checked-text"), `The whole image is checked${scope}`);
  showRows($("areas"), sheet?.active.checked_areas ?? [], makeChip, () => {});
}

export function setUpChecking() {
  $("doubt").onclick = goToDoubt;
  $("checked").onchange = () => state.sheet.editObject({ checked: $("checked").checked });
  onRender(showChecks);
}
