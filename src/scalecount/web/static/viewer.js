// A canvas that pans and zooms over an image, drawn from the server's tiles.

import { address } from "./api.js";

const KEPT_TILES = 300;
const LOADING_AT_ONCE = 4;
const MOST_SCALE = 32;

export class Viewer {
  image = null;
  scale = 1;
  // The image's pixel at the middle of the canvas.
  x = 0;
  y = 0;
  #tiles = new Map();
  #loading = 0;
  #due = false;

  constructor(canvas, drawMarks) {
    Object.assign(this, { canvas, drawMarks });
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  show(image) {
    this.image = image;
    this.#tiles = new Map();
    this.fit();
  }

  get #fittingScale() {
    const { canvas, image } = this;
    return Math.min(canvas.clientWidth / image.width, canvas.clientHeight / image.height);
  }

  fit() {
    this.look(this.image.width / 2, this.image.height / 2, this.#fittingScale);
  }

  look(x, y, scale = this.scale) {
    this.scale = Math.max(Math.min(scale, MOST_SCALE), this.#fittingScale / 2);
    this.x = Math.min(Math.max(x, 0), this.image.width);
    this.y = Math.min(Math.max(y, 0), this.image.height);
    this.redraw();
  }

  zoom(factor, about = this) {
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
    return { left: this.x - across, top: this.y - down, right: this.x + across, bottom: this.y + down };
  }

  redraw() {
    if (this.#due || !this.image) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw();
    });
  }

  #draw() {
    const { canvas, image, bounds } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) => Math.round(n * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    const scale = this.scale * devicePixelRatio;
    pen.reset();
    const coarsest = Math.max(0, Math.ceil(Math.log2(Math.max(image.width, image.height) / image.tile)));
    const wanted = Math.min(coarsest, Math.max(0, Math.floor(0.3 - Math.log2(scale))));
    // Coarser tiles stand in until all the wanted ones have come.
    const layers = [];
    for (let level = wanted; level <= coarsest; level++) {
      layers.unshift(this.#visible(level, level === wanted || level === coarsest));
      if (layers[0].every((tile) => tile.picture)) break;
    }
    for (const { picture, box } of layers.flat()) {
      const [left, right] = [box.left, box.right].map((x) => Math.round((x - bounds.left) * scale));
      const [top, bottom] = [box.top, box.bottom].map((y) => Math.round((y - bounds.top) * scale));
      if (picture) pen.drawImage(picture, left, top, right - left, bottom - top);
    }
    pen.setTransform(scale, 0, 0, scale, -bounds.left * scale, -bounds.top * scale);
    this.drawMarks(pen);
  }

  #visible(level, fetching) {
    const { image, bounds } = this;
    const span = image.tile * 2 ** level;
    const found = [];
    for (let row = Math.max(0, Math.floor(bounds.top / span)); row * span < Math.min(bounds.bottom, image.height); row++) {
      for (let column = Math.max(0, Math.floor(bounds.left / span)); column * span < Math.min(bounds.right, image.width); column++) {
        const [left, top] = [column * span, row * span];
        const box = { left, top, right: Math.min(left + span, image.width), bottom: Math.min(top + span, image.height) };
        found.push({ box, picture: this.#tile(address("tile", { image: image.name, level, column, row }), fetching) });
      }
    }
    return found;
  }

  #tile(source, fetching) {
    const tiles = this.#tiles;
    let picture = tiles.get(source);
    if (!picture) {
      // Few at a time, so that tiles which have left the view are never asked for.
      if (!fetching || this.#loading >= LOADING_AT_ONCE) return null;
      this.#loading++;
      picture = Object.assign(new Image(), { src: source });
      picture.onload = picture.onerror = ({ type }) => {
        if (type === "error") setTimeout(() => tiles.delete(source), 2000);
        this.#loading--;
        this.redraw();
      };
    }
    tiles.delete(source);
    tiles.set(source, picture);
    if (tiles.size > KEPT_TILES) tiles.delete(tiles.keys().next().value);
    return picture.complete && picture.naturalWidth ? picture : null;
  }
}
