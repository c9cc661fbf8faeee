// Drawing zones, and reshaping them by their handles.

import { distance, nearest, placeOf } from "../geometry.js";

// A handle at each corner, and one amid each side that makes a new corner.
export function zoneHandles(polygon) {
  const corners = polygon.map(placeOf);
  return corners.flatMap((corner, at) => {
    const next = corners[(at + 1) % corners.length];
    const middle = { x: (corner.x + next.x) / 2, y: (corner.y + next.y) / 2 };
    return [
      { ...corner, at, isCorner: true },
      { ...middle, at: at + 1, isCorner: false },
    ];
  });
}

function handleNear({ sheet }, { place, reach }) {
  const handles = sheet.labels.zones.flatMap(({ polygon }, zone) =>
    zoneHandles(polygon).map((handle) => ({ ...handle, zone, polygon })),
  );
  return nearest(handles, place, reach);
}

function reshape(sheet, at, polygon) {
  const { zones } = sheet.labels;
  if (zones[at]) sheet.edit({ zones: zones.with(at, { ...zones[at], polygon }) });
}

// A corner that is dropped on its neighbour goes, as long as three are left.
export function dragHandle(editor, pointer) {
  const handle = handleNear(editor, pointer);
  if (!handle) return null;
  const { zone, at, isCorner } = handle;
  const others = handle.polygon.toSpliced(at, isCorner ? 1 : 0);
  const neighbours = [others.at(at - 1), others[at % others.length]].map(placeOf);
  return {
    preview(place) {
      const joins = others.length >= 3 && nearest(neighbours, place, pointer.reach / 2);
      return { zone, polygon: joins ? others : others.toSpliced(at, 0, [place.x, place.y]) };
    },
    end: ({ polygon }) => reshape(editor.sheet, zone, polygon),
  };
}

export function finishZone(editor) {
  const { sheet, sketch: polygon } = editor;
  if (polygon.length < 3) return;
  const { zones } = sheet.labels;
  const names = new Set(zones.map(({ name }) => name));
  let number = zones.length + 1;
  while (names.has(`Zone ${number}`)) number++;
  editor.sketch = [];
  sheet.edit({ zones: [...zones, { name: `Zone ${number}`, polygon, joined: false }] });
}

export const zoneTool = {
  hint: "Click the corners, then the first again or Enter. Drag a zone's handles to reshape it.",
  click(editor, { place, reach }) {
    const { sketch } = editor;
    if (sketch.length >= 3 && distance(placeOf(sketch[0]), place) < reach) finishZone(editor);
    else editor.sketch = [...sketch, [place.x, place.y]];
  },
  doubleClick: finishZone,
  drag: (editor, pointer) => (editor.sketch.length ? null : dragHandle(editor, pointer)),
};
