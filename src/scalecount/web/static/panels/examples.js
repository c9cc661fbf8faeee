// The active object's example boxes.

import { editor } from "../canvas/stage.js";
import { $, element, setText, showRows } from "../dom.js";
import { isCounted, learns } from "../labels.js";
import { activeObject, isUnnamed, objectById } from "../objects.js";
import { onRender, state } from "../state.js";
import { rename } from "./objects.js";

function removeExample(at) {
  const { sheet } = state;
  const examples = sheet.active.examples.toSpliced(at, 1);
  const { points, checked, checked_areas: areas, last_count: last } = sheet.active;
  // The last example takes its count with it, unless some of that has been checked.
  const takesCount = !examples.length && last && !last.model && !checked && !areas.length;
  const own = points.filter(({ score }) => score === null);
  sheet.editObject({
    examples,
    ...(takesCount && { points: own, margin: null, last_count: null }),
  });
}

function makeChip(at) {
  const properties = { onclick: () => removeExample(at), ariaLabel: `Remove example ${at + 1}` };
  return element("li", {}, element("button", properties, `Box ${at + 1} ✕`));
}

function guide(object) {
  if (learns(object)) {
    const next = activeObject().model
      ? "Save again to use that in other images."
      : "Count all then does the other images.";
    return `Add missed points and delete wrong ones: the rest learn from each. ${next}`;
  }
  return "Drag a box around each of about three of them, and the rest are counted.";
}

function showExamples() {
  const object = state.sheet?.active;
  const isNew = object && !isCounted(object) && editor.tool === "example";
  $("example-section").hidden = !object || !(isNew || object.examples.length || learns(object));
  if (!object) return;
  setText($("example-guide"), guide(object));
  showRows($("examples"), object.examples, makeChip, () => {});
  $("save-model").hidden = !learns(object);
  const { branched } = state;
  const from = branched?.id === object.id && isUnnamed(activeObject()) && objectById(branched.from);
  $("branched").hidden = !from;
  if (from) setText($("same-object"), `They are ${from.name}`);
}

export function setUpExamples() {
  $("same-object").onclick = () => rename(activeObject(), objectById(state.branched.from).name);
  onRender(showExamples);
}
