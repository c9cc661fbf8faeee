// The canvas and its toolbar.

import { $, setText } from "../dom.js";
import { objectById } from "../objects.js";
import { onRender, render, state } from "../state.js";
import { counted } from "../words.js";
import { Editor } from "./editor.js";
import { drawMarks } from "./marks.js";
import { TOOLS } from "./tools.js";
import { Viewer } from "./viewer.js";
import { finishZone } from "./zone-tool.js";

const POINT_TOOLS = ["add", "delete", "move", "select"];
const PLOT_HINT =
  "Give each thing inside the outline one point. Grey points belong to other plots.";
const toolButtons = $("toolbar").querySelectorAll("[data-tool]");
let colours = [];
let drawn = [];
let shownId = null;

export const viewer = new Viewer($("canvas"), (pen) => {
  drawMarks(pen, editor, colours, $("show-density").checked && !state.plot);
});
export const editor = new Editor(viewer);

function hint() {
  const isBlind = !editor.showsPoints && POINT_TOOLS.includes(editor.tool);
  if (isBlind) return "Points are hidden, so they cannot be changed.";
  return state.plot ? PLOT_HINT : TOOLS[editor.tool].hint;
}

function showStage() {
  const { sheet } = editor;
  if (sheet !== viewer.image) {
    viewer.show(sheet);
    editor.cancel();
  }
  if (sheet && state.activeId !== shownId) {
    editor.selected = new Set();
    shownId = state.activeId;
  }
  for (const button of toolButtons) button.ariaPressed = button.dataset.tool === editor.tool;
  $("canvas").dataset.tool = editor.tool;
  setText($("hint"), hint());
  const selected = sheet ? editor.selectedPoints.length : 0;
  $("delete-selected").hidden = !selected;
  setText($("delete-selected"), `Delete ${counted(selected, "point")}`);
  $("finish-zone").hidden = editor.sketch.length < 3;
  const hasOutlines = ({ points }) => sheet.outlines?.ofAll(points).length;
  $("show-outlines").disabled = !sheet?.labels.objects.some(hasOutlines);
  if (!sheet) return;
  state.sheet?.forgetUndoneSteps(state.undo?.number ?? 0);
  $("undo").disabled = !sheet.past.length && !editor.sketch.length;
  $("redo").disabled = !sheet.future.length || editor.sketch.length > 0;
  colours = sheet.labels.objects.map(({ id }) => objectById(id)?.colour ?? "#ffe600");
  // Most renders bring news of a job, which does not change the picture.
  const { tool, sketch, showsPoints } = editor;
  const shown = [sheet.labels, sheet.fileZones, shownId, colours.join(), tool, sketch, showsPoints];
  shown.push(editor.selected, editor.selected.size);
  shown.push(editor.showsOutlines, editor.pointedAt, editor.unmeasured);
  if (shown.some((part, at) => part !== drawn[at])) viewer.redraw();
  drawn = shown;
}

export function setUpStage() {
  for (const button of toolButtons) button.onclick = () => editor.choose(button.dataset.tool);
  $("undo").onclick = () => editor.undo();
  $("redo").onclick = () => editor.redo();
  $("fit").onclick = () => viewer.fit();
  $("delete-selected").onclick = () => editor.deleteSelected();
  $("finish-zone").onclick = () => finishZone(editor);
  $("show-density").onchange = () => viewer.redraw();
  $("show-points").onchange = () => {
    editor.showsPoints = $("show-points").checked;
    render();
  };
  $("show-outlines").onchange = () => {
    editor.showsOutlines = $("show-outlines").checked;
    render();
  };
  onRender(showStage);
}
