// What is being edited on the canvas but is not yet in the labels: a selection, a sketch, a drag.

import { boxBetween, distance, keyOf, nearest } from "../geometry.js";
import { withoutPoints } from "../labels.js";
import { render, state } from "../state.js";
import { Gestures } from "./gestures.js";
import { TOOLS } from "./tools.js";

// In pixels of the screen.
const MOUSE_REACH = 10;
const FINGER_REACH = 16;

export class Editor {
  tool = "pan";
  showsPoints = true;
  showsOutlines = true;
  // The places of the active object's selected points. They outlast a count; the points do not.
  selected = new Set();
  // The corners of the zone that is being drawn.
  sketch = [];
  // What a drag would do: `{ box }`, `{ point }`, `{ line }`, `{ ruler }` or
  // `{ zone, polygon }`.
  preview = null;
  // A ruler's line, while its length is being asked for.
  unmeasured = null;
  // The place under the mouse, or where a finger last tapped.
  #hovered = null;

  constructor(viewer) {
    this.viewer = viewer;
    this.gestures = new Gestures(viewer, this);
  }

  get sheet() {
    return state.plot ?? state.video ?? state.sheet;
  }

  choose(tool) {
    this.tool = tool;
    this.cancel();
  }

  cancel() {
    this.gestures.reset();
    Object.assign(this, { selected: new Set(), sketch: [], preview: null, unmeasured: null });
    this.#hovered = null;
    render();
  }

  measure(line) {
    this.unmeasured = line;
    render();
  }

  // The outline whose measurements are shown: the one under the mouse, or the selected point's.
  get pointedAt() {
    const { outlines, labels } = this.sheet ?? {};
    if (!outlines || !this.showsOutlines) return null;
    const hovered = this.#hovered && outlines.at(this.#hovered, labels);
    const [selected] = this.selected.size === 1 ? this.selectedPoints : [];
    return hovered ?? (selected && outlines.of(selected)) ?? null;
  }

  // Without an event, the mouse has left the canvas.
  hover(event) {
    const before = this.pointedAt;
    this.#hovered = event ? this.viewer.pointAt(event) : null;
    if (this.pointedAt !== before) render();
  }

  undo() {
    this.gestures.reset();
    if (this.sketch.length) this.sketch = this.sketch.slice(0, -1);
    else this.sheet.undo();
    render();
  }

  redo() {
    this.gestures.reset();
    if (!this.sketch.length) this.sheet.redo();
  }

  get selectedPoints() {
    if (!this.selected.size || !this.showsPoints) return [];
    return this.sheet.active.points.filter((point) => this.selected.has(keyOf(point)));
  }

  deleteSelected() {
    const gone = new Set(this.selectedPoints);
    this.selected = new Set();
    if (gone.size)
      this.sheet.editObject(withoutPoints(this.sheet.active, (point) => gone.has(point)));
  }

  click(event) {
    this.#hovered = this.viewer.pointAt(event);
    TOOLS[this.tool].click?.(this, this.#pointer(event));
    render();
  }

  doubleClick(event) {
    TOOLS[this.tool].doubleClick?.(this, this.#pointer(event));
    render();
  }

  // A tool's drag has `preview(place)`, and `end(preview)` for when the pointer is lifted.
  startDrag(event) {
    const drag = TOOLS[this.tool].drag?.(this, this.#pointer(event));
    const show = (preview) => {
      this.preview = preview;
      this.viewer.redraw();
    };
    if (!drag) return null;
    return {
      move: (moved) => show(drag.preview(this.#pointer(moved).place)),
      cancel: () => show(null),
      end: () => {
        const { preview } = this;
        show(null);
        drag.end(preview);
        render();
      },
    };
  }

  // A drag that draws a box from `start`, and hands it to `use` unless it is flat.
  boxDrag(start, use) {
    const least = 2 / this.viewer.scale;
    return {
      preview: (place) => ({ box: boxBetween(start, place) }),
      end({ box }) {
        if (box[2] - box[0] > least && box[3] - box[1] > least) use(box);
      },
    };
  }

  // The nearest point of any object, as `{ point, id }`. Hidden points cannot be touched.
  pointNear({ place, reach }) {
    const objects = this.showsPoints ? this.sheet.labels.objects : [];
    const found = objects.map(({ points }) => nearest(points, place, reach));
    const point = nearest(found.filter(Boolean), place, reach);
    return point && { point, id: objects[found.indexOf(point)].id };
  }

  #pointer(event) {
    const exact = this.viewer.pointAt(event);
    const within = (value, most) => Math.round(100 * Math.min(Math.max(value, 0), most)) / 100;
    const place = { x: within(exact.x, this.sheet.width), y: within(exact.y, this.sheet.height) };
    const isFinger = event.pointerType === "touch";
    const reach = (isFinger ? FINGER_REACH : MOUSE_REACH) / this.viewer.scale;
    return { place, reach, isFinger, isOnImage: distance(place, exact) < 1, adds: event.shiftKey };
  }
}
