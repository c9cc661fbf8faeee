// What each tool does with a click and a drag. A drag that a tool has no use for pans.

import { cornersOf, distance, isInside, keyOf, placeOf } from "../geometry.js";
import { isCounted, withoutPoints, withPointMoved } from "../labels.js";
import { hasTrainedModel } from "../models.js";
import { notify } from "../notices.js";
import { activate, activeObject, addDraft, isUsed } from "../objects.js";
import { state } from "../state.js";
import { dragHandle, zoneTool } from "./zone-tool.js";

// In the image's pixels. The server counts from no smaller example.
const SMALLEST_EXAMPLE = 3;
const SHORTEST_RULER = 3;

function selectPoint(editor, pointer) {
  const found = editor.pointNear(pointer);
  const isOtherObject = found && found.id !== state.activeId;
  if (isOtherObject) activate(found.id);
  if (isOtherObject || !pointer.adds) editor.selected = new Set();
  if (found && !editor.selected.delete(keyOf(found.point))) editor.selected.add(keyOf(found.point));
}

// In a crowd a finger is always near some point, so it moves only one that it tapped first.
function dragPoint(editor, pointer) {
  const { sheet } = editor;
  const found = editor.pointNear(pointer);
  if (!found || (pointer.isFinger && !editor.selected.has(keyOf(found.point)))) return null;
  return {
    preview: (place) => ({ point: place }),
    end({ point: place }) {
      editor.selected = new Set();
      sheet.outlines?.follow(found.point, place);
      sheet.editObject(withPointMoved(sheet.of(found.id), found.point, place), found.id);
    },
  };
}

// An object that was only carried over from another image may not be what the boxes show, and
// examples do not take the place of a trained model. In both cases they start a new object.
function isMeant(sheet, object) {
  if (sheet.active.examples.length) return true;
  if (hasTrainedModel(object)) return false;
  return isCounted(sheet.active) || !isUsed(object) || state.chosenIn === sheet.name;
}

function addExample(sheet, box) {
  if (Math.min(box[2] - box[0], box[3] - box[1]) < SMALLEST_EXAMPLE) {
    notify("example", `An example must be at least ${SMALLEST_EXAMPLE} px wide and high.`);
    return;
  }
  if (sheet === state.video) return sheet.setExamples([...sheet.active.examples, box]);
  if (!isMeant(sheet, activeObject())) {
    const from = state.activeId;
    state.branched = { from, id: addDraft() };
  }
  const { examples, last_count: last } = sheet.active;
  sheet.editObject({ examples: [...examples, box], last_count: last?.model ? null : last });
}

function dragRuler(editor, { place: start, reach }) {
  if (editor.sheet !== state.sheet) return null;
  return {
    preview: (end) => ({ ruler: [start, end].map(({ x, y }) => [x, y]) }),
    end({ ruler }) {
      if (editor.sheet.scale.source === "map") {
        notify("ruler", "This image is a map, so its coordinates give its resolution.");
      } else if (distance(start, placeOf(ruler[1])) > Math.max(reach, SHORTEST_RULER)) {
        editor.measure(ruler);
      }
    },
  };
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
      const object = sheet.of(found.id);
      sheet.editObject(
        withoutPoints(object, (point) => point === found.point),
        found.id,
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
  line: {
    hint: "Drag a line where things cross; for people, where their heads pass. The arrow points in.",
    drag: ({ sheet }, { place: start, reach }) => ({
      preview: (end) => ({ line: [start, end].map(({ x, y }) => [x, y]) }),
      end({ line }) {
        if (distance(start, placeOf(line[1])) > reach) sheet.addLine(line);
      },
    }),
  },
  ruler: {
    hint: "Drag along a ruler or a scale bar, then type the line's length.",
    drag: dragRuler,
  },
  check: {
    hint: "Drag a box around a part where every point is right and none is missing.",
    drag: (editor, { place }) =>
      editor.boxDrag(place, (box) => {
        const areas = [...editor.sheet.active.checked_areas, cornersOf(box)];
        editor.sheet.editObject({ checked_areas: areas });
      }),
  },
};
