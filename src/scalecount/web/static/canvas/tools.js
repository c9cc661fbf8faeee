// What each tool does with a click and a drag. A drag that a tool has no use for pans.

import { cornersOf, isInside, keyOf } from "../geometry.js";
import { newObject, unusedName, withoutPoints, withPointMoved } from "../labels.js";
import { dragHandle, zoneTool } from "./zone-tool.js";

function selectPoint(editor, pointer) {
  const found = editor.pointNear(pointer);
  const isOtherObject = found && found.at !== editor.sheet.activeAt;
  if (isOtherObject) editor.sheet.activate(found.at);
  if (isOtherObject || !pointer.adds) editor.selected = new Set();
  if (found && !editor.selected.delete(keyOf(found.point))) editor.selected.add(keyOf(found.point));
}

// In a crowd a finger is always near some point, so it moves only one that it tapped first.
function dragPoint(editor, pointer) {
  const { sheet } = editor;
  const found = editor.pointNear(pointer);
  if (!found || (pointer.isFinger && !editor.selected.has(keyOf(found.point)))) return null;
  const { object: name } = sheet.labels.objects[found.at];
  return {
    preview: (place) => ({ point: place }),
    end({ point: place }) {
      const at = sheet.labels.objects.findIndex(({ object }) => object === name);
      editor.selected = new Set();
      if (at >= 0)
        sheet.editObject(withPointMoved(sheet.labels.objects[at], found.point, place), at);
    },
  };
}

// Examples do not take the place of a trained model's points: they start an object of their own.
function addExample(sheet, box) {
  const { examples, last_count: last } = sheet.active;
  if (examples.length || !last?.model || last.learns) {
    sheet.editObject({ examples: [...examples, box], last_count: last?.model ? null : last });
    return;
  }
  const { objects } = sheet.labels;
  sheet.edit({ objects: [...objects, { ...newObject(unusedName(objects)), examples: [box] }] });
  sheet.activate(objects.length);
}

export const TOOLS = {
  pan: {
    hint: "Drag to pan; scroll or pinch to zoom.",
  },
  add: {
    hint: "Click each object that has no point.",
    click({ sheet, showsPoints }, { place, isOnImage }) {
      const point = { ...place, size: null, score: null };
      if (isOnImage && showsPoints) sheet.editObject({ points: [...sheet.active.points, point] });
    },
  },
  delete: {
    hint: "Click each wrong point.",
    click(editor, pointer) {
      const { sheet } = editor;
      const found = editor.pointNear(pointer);
      if (!found) return;
      const object = sheet.labels.objects[found.at];
      sheet.editObject(
        withoutPoints(object, (point) => point === found.point),
        found.at,
      );
    },
  },
  move: {
    hint: "Drag a point, or a zone's handle. With a finger, tap the point first.",
    click: selectPoint,
    drag: (editor, pointer) => dragHandle(editor, pointer) ?? dragPoint(editor, pointer),
  },
  select: {
    hint: "Drag a box around points, then press Delete. Shift selects more.",
    click: selectPoint,
    drag: (editor, { place, adds }) =>
      editor.boxDrag(place, (box) => {
        const corners = cornersOf(box);
        const inside = editor.sheet.active.points.filter((point) => isInside(point, corners));
        editor.selected = new Set([...(adds ? editor.selected : []), ...inside.map(keyOf)]);
      }),
  },
  example: {
    hint: "Drag a tight box around one object. About three are enough.",
    drag: (editor, { place }) => editor.boxDrag(place, (box) => addExample(editor.sheet, box)),
  },
  zone: zoneTool,
  check: {
    hint: "Drag a box around a part where every point is right and none is missing.",
    drag: (editor, { place }) =>
      editor.boxDrag(place, (box) => {
        const areas = [...editor.sheet.active.checked_areas, cornersOf(box)];
        editor.sheet.editObject({ checked_areas: areas });
      }),
  },
};
