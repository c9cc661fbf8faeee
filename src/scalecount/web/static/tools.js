// What the mouse and fingers do on the canvas.

const REACH = 12;
const SLIP = 4;
const SAME_OBJECT = 0.6;

export const HINTS = {
  move: "Drag to pan, scroll or pinch to zoom. Drag a point to move it; click one and press Delete.",
  add: "Click each object that has no point.",
  delete: "Click each wrong point.",
  zone: "Click the corners. Click the first again, or press Enter, to finish; Escape cancels.",
  check: "Drag a box around a part where every point is right and none is missing.",
};

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class Tools {
  tool = "move";
  // Null while nothing may be edited.
  sheet = null;
  selected = null;
  carried = null;
  sketch = [];
  #pointers = new Map();
  #press = null;

  constructor(viewer) {
    this.viewer = viewer;
    const { canvas } = viewer;
    canvas.onpointerdown = (event) => this.#down(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#up(event);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      viewer.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), viewer.pointAt(event));
    }, { passive: false });
  }

  cancel() {
    Object.assign(this, { selected: null, carried: null, sketch: [] });
    this.#press = null;
    this.viewer.redraw();
  }

  #onImage(event) {
    const { x, y } = this.viewer.pointAt(event);
    const { width, height } = this.viewer.image;
    const within = (value, most) => Math.round(100 * Math.min(Math.max(value, 0), most)) / 100;
    return { x: within(x, width), y: within(y, height) };
  }

  #nearest(place) {
    let [found, least] = [null, REACH / this.viewer.scale];
    for (const point of this.sheet?.labels.points ?? []) {
      const gap = distance(point, place);
      if (gap < least) [found, least] = [point, gap];
    }
    return found;
  }

  #down(event) {
    if (!this.viewer.image) return;
    this.viewer.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    if (this.#pointers.size > 1) return this.cancel();
    const acts = event.button === 0 && this.sheet;
    const point = acts ? this.#nearest(this.viewer.pointAt(event)) : null;
    this.#press = { event, acts, point, start: this.#onImage(event), dragged: false };
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const { viewer } = this;
    const press = this.#press;
    const other = [...this.#pointers.values()].find((each) => each !== before);
    if (press && !press.dragged && distance(event, press.event) < SLIP) return;
    this.#pointers.set(event.pointerId, event);
    if (press) press.dragged = true;
    if (other) {
      viewer.zoom(distance(event, other) / Math.max(1, distance(before, other)), viewer.pointAt(other));
    } else if (press?.acts && this.tool === "check") {
      const [a, b] = [press.start, this.#onImage(event)];
      this.sketch = [[a.x, a.y], [b.x, a.y], [b.x, b.y], [a.x, b.y]];
    } else if (press?.point && this.tool === "move") {
      this.carried = this.#onImage(event);
    } else {
      viewer.look(viewer.x - (event.x - before.x) / viewer.scale, viewer.y - (event.y - before.y) / viewer.scale);
    }
    viewer.redraw();
  }

  #up(event) {
    this.#pointers.delete(event.pointerId);
    const press = this.#press;
    this.#press = null;
    if (event.type === "pointercancel") return this.cancel();
    if (!press?.acts || !this.sheet) return;
    if (!press.dragged) this.#click(press);
    else if (this.carried) this.replace(press.point, { ...press.point, ...this.carried, score: null });
    else if (this.tool === "check") {
      const [[left, top], , [right, bottom]] = this.sketch;
      if (left !== right && top !== bottom) this.sheet.edit({ checked_areas: [...this.sheet.labels.checked_areas, this.sketch] });
      this.cancel();
    }
    this.viewer.redraw();
  }

  #click({ point, start, event }) {
    if (this.tool === "move") this.selected = point;
    if (this.tool === "delete" && point) this.replace(point, null);
    if (this.tool === "add" && distance(start, this.viewer.pointAt(event)) < 1) {
      this.sheet.edit({ points: [...this.sheet.labels.points, { ...start, size: null, score: null }] });
    }
    if (this.tool === "zone") {
      const again = this.sketch.some(([x, y]) => distance({ x, y }, start) < REACH / this.viewer.scale);
      if (again) this.finishZone();
      else this.sketch = [...this.sketch, [start.x, start.y]];
    }
  }

  // A model's point leaves a trace, unless it only moved a little, so that no count restores it.
  replace(point, by) {
    const { points, removed } = this.sheet.labels;
    const nearby = by && distance(point, by) < SAME_OBJECT * (point.size ?? 0);
    this.cancel();
    this.sheet.edit({
      points: points.filter((each) => each !== point).concat(by ?? []),
      removed: point.size === null || nearby ? removed : [...removed, point],
    });
  }

  finishZone() {
    if (this.tool !== "zone" || this.sketch.length < 3) return;
    const { zones } = this.sheet.labels;
    let number = zones.length + 1;
    while (zones.some(({ name }) => name === `Zone ${number}`)) number++;
    this.sheet.edit({ zones: [...zones, { name: `Zone ${number}`, polygon: this.sketch }] });
    this.cancel();
  }
}
