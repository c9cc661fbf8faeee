// A plot of a sample, while it is being checked. Tools edit it as they do an image's sheet.
// Its points are its own: the image's labels, and any later count, have no part in them.

import { isInsideRings } from "./geometry.js";
import { blankLabels } from "./labels.js";
import { clearEvents, notify } from "./notices.js";
import { render } from "./state.js";

// The ground that is shown on each side, as a share of the plot's longer side, and in pixels.
const SURROUNDINGS = 0.15;
const LEAST_SURROUNDINGS = 16;

function withSurroundings(rings) {
  const [xs, ys] = [0, 1].map((axis) => rings.flat().map((corner) => corner[axis]));
  const [left, top] = [xs, ys].map((all) => all.reduce((a, b) => Math.min(a, b)));
  const [right, bottom] = [xs, ys].map((all) => all.reduce((a, b) => Math.max(a, b)));
  const more = Math.max(SURROUNDINGS * Math.max(right - left, bottom - top), LEAST_SURROUNDINGS);
  return [left - more, top - more, right + more, bottom + more];
}

export class Plot {
  past = [];
  future = [];

  constructor(id, { image, points, ...opened }) {
    Object.assign(this, opened, { id, name: image, focus: withSurroundings(opened.rings) });
    this.labels = this.opened = { objects: [{ ...blankLabels(id), points }], zones: [] };
  }

  get unsaved() {
    return this.labels !== this.opened;
  }

  get active() {
    return this.labels.objects[0];
  }

  of() {
    return this.active;
  }

  holds(place) {
    return isInsideRings(place, this.rings);
  }

  // A point that is moved out of the plot is no longer in it, and none can be added outside.
  editObject({ points }) {
    const before = new Set(this.active.points);
    const kept = points.filter((point) => before.has(point) || this.holds(point));
    if (kept.length < points.length && points.length > before.size) {
      notify("plot", "That is outside the plot. A thing is in it if its centre is.");
      return;
    }
    this.future = [];
    this.#step(this.past, { ...this.labels, objects: [{ ...this.active, points: kept }] });
  }

  undo() {
    if (this.past.length) this.#step(this.future, this.past.pop());
  }

  redo() {
    if (this.future.length) this.#step(this.past, this.future.pop());
  }

  #step(history, labels) {
    history.push(this.labels);
    this.labels = labels;
    clearEvents();
    render();
  }
}
