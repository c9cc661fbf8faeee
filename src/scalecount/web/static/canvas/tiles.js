// The tiles of one image: fetched a few at a time, and kept for a while.

import { request } from "../api.js";

const KEPT_TILES = 300;
const LOADING_AT_ONCE = 4;
const RETRY_MS = 2000;

export class Tiles {
  // Why a tile that was asked for could not be had.
  problem = null;
  #tiles = new Map();
  #loading = 0;
  #closing = new AbortController();

  constructor(image, onChange) {
    Object.assign(this, { image, onChange });
  }

  close() {
    this.#closing.abort();
  }

  // The tile's picture, if it has come. Only tiles in view are fetched.
  get(level, column, row, fetching) {
    const key = `${level} ${column} ${row}`;
    const tile = this.#tiles.get(key) ?? { picture: null, isWanted: true };
    this.#tiles.delete(key);
    this.#tiles.set(key, tile);
    if (this.#tiles.size > KEPT_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
    if (fetching && tile.isWanted && this.#loading < LOADING_AT_ONCE) {
      const query = { image: this.image.name, level, column, row, quick: true };
      this.#load(tile, this.image.tileSource ?? { route: "tile", query });
    }
    return tile.picture;
  }

  // A rough tile stands in while the server makes the sharp one.
  async #load(tile, { route, query }) {
    const { signal } = this.#closing;
    let isFinal = false;
    tile.isWanted = false;
    this.#loading++;
    try {
      const response = await request("GET", route, query, undefined, signal);
      tile.picture = await createImageBitmap(await response.blob());
      isFinal = !response.headers.has("Scalecount-Rough");
      if (this.problem?.tile === tile) this.problem = null;
    } catch (error) {
      if (error.status) this.problem = { tile, message: error.message };
    }
    this.#loading--;
    if (signal.aborted) return;
    if (!isFinal) {
      setTimeout(() => {
        tile.isWanted = true;
        this.onChange();
      }, RETRY_MS);
    }
    this.onChange();
  }
}
