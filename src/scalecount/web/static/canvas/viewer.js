// A canvas that pans and zooms over an image, drawn from the server's tiles.

import { showCondition } from "../notices.js";
import { Tiles } from "./tiles.js";

const MOST_SCALE = 32;

export class Viewer {
  image = null;
  scale = 1;
  // The image's pixel at the middle of the canvas.
  x = 0;
  y = 0;
  #tiles = null;
  #isDue = false;
  #isFitted = true;

  constructor(canvas, drawMarks) {
    Object.assign(this, { canvas, drawMarks });
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.redraw())).observe(canvas);
  }

  // `image` has a name, a width, a height and a tile size, and may have a `focus`: the box to fit.
  // Null shows nothing.
  show(image) {
    this.#tiles?.close();
    this.image = image;
    this.#tiles = image && new Tiles(image, () => this.redraw());
    this.fit();
    this.redraw();
  }

  get #fittingScale() {
    const { canvas, image } = this;
    return Math.min(canvas.clientWidth / image.width, canvas.clientHeight / image.height);
  }

  fit() {
    const { canvas, image } = this;
    if (image) {
      const [left, top, right, bottom] = image.focus ?? [0, 0, image.width, image.height];
      const scales = [canvas.clientWidth / (right - left), canvas.clientHeight / (bottom - top)];
      this.look((left + right) / 2, (top + bottom) / 2, Math.min(...scales));
    }
    this.#isFitted = true;
  }

  look(x, y, scale = this.scale) {
    this.scale = Math.max(Math.min(scale, MOST_SCALE), this.#fittingScale / 2);
    this.x = Math.min(Math.max(x, 0), this.image.width);
    this.y = Math.min(Math.max(y, 0), this.image.height);
    this.#isFitted = false;
    this.redraw();
  }

  // By so many pixels of the screen.
  pan(across, down) {
    this.look(this.x - across / this.scale, this.y - down / this.scale);
  }

  zoom(factor, about = { x: this.x, y: this.y }) {
    const before = this.scale;
    this.look(this.x, this.y, before * factor);
    const kept = before / this.scale;
    this.look(about.x + (this.x - about.x) * kept, about.y + (this.y - about.y) * kept);
  }

  pointAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return {
      x: this.x + (clientX - box.left - box.width / 2) / this.scale,
      y: this.y + (clientY - box.top - box.height / 2) / this.scale,
    };
  }

  get bounds() {
    const across = this.canvas.clientWidth / 2 / this.scale;
    const down = this.canvas.clientHeight / 2 / this.scale;
    const { x, y } = this;
    return { left: x - across, top: y - down, right: x + across, bottom: y + down };
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    const { canvas, image, bounds } = this;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.reset();
    showCondition("tiles", this.#tiles?.problem?.message);
    if (!image || !width || !height) return;
    const scale = this.scale * devicePixelRatio;
    for (const { picture, box } of this.#tilesFor(scale)) {
      const [left, right] = [box.left, box.right].map((x) => Math.round((x - bounds.left) * scale));
      const [top, bottom] = [box.top, box.bottom].map((y) => Math.round((y - bounds.top) * scale));
      if (picture) pen.drawImage(picture, left, top, right - left, bottom - top);
    }
    pen.setTransform(scale, 0, 0, scale, -bounds.left * scale, -bounds.top * scale);
    this.drawMarks(pen);
  }

  // Coarser tiles come first, and stand in until all the wanted ones have come.
  #tilesFor(scale) {
    const { width, height, tile } = this.image;
    const coarsest = Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / tile)));
    const wanted = Math.min(coarsest, Math.max(0, Math.floor(0.3 - Math.log2(scale))));
    this.#tiles.get(coarsest, 0, 0, true);
    const layers = [];
    for (let level = wanted; level <= coarsest; level++) {
      layers.unshift(this.#visible(level, level === wanted));
      if (layers[0].every(({ picture }) => picture)) break;
    }
    return layers.flat();
  }

  #visible(level, fetching) {
    const { image, bounds } = this;
    const span = image.tile * 2 ** level;
    const steps = (from, to) => {
      const first = Math.max(0, Math.floor(from / span));
      return Array.from({ length: Math.ceil(to / span) - first }, (_, step) => first + step);
    };
    const found = [];
    for (const row of steps(bounds.top, Math.min(bounds.bottom, image.height))) {
      for (const column of steps(bounds.left, Math.min(bounds.right, image.width))) {
        const [left, top] = [column * span, row * span];
        const right = Math.min(left + span, image.width);
        const bottom = Math.min(top + span, image.height);
        const picture = this.#tiles.get(level, column, row, fetching);
        found.push({ box: { left, top, right, bottom }, picture });
      }
    }
    return found;
  }
}
