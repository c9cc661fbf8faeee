// An image's outlines. Each belongs to the point that has its `x`, `y` and `size`.
// None is forgotten while the image is open, since undoing may bring its point back.

import { distance, isInsideRings } from "./geometry.js";

const keyOfOwner = ({ x, y, size }) => `${x} ${y} ${size}`;

class Outline {
  #rings = null;

  // `saved` is what the server stores. The measurements are in pixels.
  constructor({ area, diameter, length, width, ...saved }) {
    Object.assign(this, { saved, measurements: { area, diameter, length, width } });
  }

  // Each ring is a flat list: x, y, x, y and so on.
  get rings() {
    this.#rings ??= this.saved.polygon
      .match(/[^()]*\d[^()]*/g)
      .map((ring) => Float32Array.from(ring.match(/[-\d.]+/g)));
    return this.#rings;
  }

  holds(place) {
    const [left, top, right, bottom] = this.saved.box;
    if (place.x < left || place.x > right || place.y < top || place.y > bottom) return false;
    const corners = (ring) =>
      Array.from({ length: ring.length / 2 }, (_, at) => [ring[2 * at], ring[2 * at + 1]]);
    return isInsideRings(place, this.rings.map(corners));
  }
}

export class Outlines {
  #byOwner = new Map();
  #ofPoints = new WeakMap();

  add(outlines) {
    for (const outline of outlines) {
      const key = keyOfOwner(outline);
      const isKnown = this.#byOwner.get(key)?.saved.polygon === outline.polygon;
      if (!isKnown) this.#byOwner.set(key, new Outline(outline));
    }
    this.#ofPoints = new WeakMap();
  }

  of(point) {
    return this.#byOwner.get(keyOfOwner(point));
  }

  // Those that the points have. It is asked for each frame, so it is remembered.
  ofAll(points) {
    if (!this.#byOwner.size) return [];
    if (!this.#ofPoints.has(points)) {
      this.#ofPoints.set(points, points.map((point) => this.of(point)).filter(Boolean));
    }
    return this.#ofPoints.get(points);
  }

  // A point keeps its outline if it is moved to a place inside it.
  follow(point, place) {
    const outline = this.of(point);
    if (outline?.holds(place)) this.add([{ ...outline.saved, ...outline.measurements, ...place }]);
  }

  // Of the outlines that hold a place, the one whose point is nearest.
  at(place, { objects }) {
    const around = objects.flatMap(({ points }) =>
      this.ofAll(points).filter((o) => o.holds(place)),
    );
    return around.sort((a, b) => distance(a.saved, place) - distance(b.saved, place))[0] ?? null;
  }

  // The server keeps only those of its own points, so others go with the points that it lacks.
  toSend(stored, labels) {
    if (!this.#byOwner.size) return [];
    const known = new Set(stored.objects.flatMap(({ points }) => points));
    const added = labels.objects.flatMap(({ points }) => points.filter((p) => !known.has(p)));
    return this.ofAll(added).map(({ saved }) => saved);
  }
}
