// A video's first frame, with the lines, zones and examples on it. Tools edit it as they do a sheet.

import { call } from "./api.js";
import { blankLabels } from "./labels.js";
import { clearEvents, notify } from "./notices.js";
import { render, state } from "./state.js";

const RETRY_MS = 2000;

export class Video {
  past = [];
  future = [];
  fileZones = [];
  // Why the last save failed.
  problem = null;
  #saving = null;

  constructor(name, { width, height, marks, count }) {
    const { revision, size, lines, zones, examples, model, object, every } = marks;
    Object.assign(this, { name, width, height, revision, count });
    this.isResized = Boolean(size) && `${size}` !== `${[width, height]}`;
    // The whole frame is one tile.
    this.tile = Math.max(width, height);
    this.tileSource = { route: "video/frame", query: { video: name } };
    const objects = [{ ...blankLabels(null), examples }];
    this.labels = this.stored = { lines, zones, objects, model, object, every };
  }

  get unsaved() {
    return this.labels !== this.stored;
  }

  get active() {
    return this.labels.objects[0];
  }

  edit(changes) {
    this.future = [];
    this.#step(this.past, { ...this.labels, ...changes });
  }

  // Examples take the place of a model.
  setExamples(examples) {
    const model = examples.length > this.active.examples.length ? null : this.labels.model;
    this.edit({ objects: [{ ...this.active, examples }], model });
  }

  addLine(corners) {
    const { lines } = this.labels;
    let number = lines.length + 1;
    while (lines.some(({ name }) => name === `Line ${number}`)) number++;
    this.edit({ lines: [...lines, { name: `Line ${number}`, corners }] });
  }

  undo() {
    if (this.past.length) this.#step(this.future, this.past.pop());
  }

  redo() {
    if (this.future.length) this.#step(this.past, this.future.pop());
  }

  #step(history, labels) {
    history.push(this.labels);
    Object.assign(this, { labels, isResized: false });
    this.save();
    clearEvents();
    render();
  }

  // One request at a time; changes made meanwhile go in the next.
  save() {
    this.#saving ??= this.#send().finally(() => {
      this.#saving = null;
      render();
    });
    return this.#saving;
  }

  async #send() {
    this.problem = null;
    try {
      while (this.unsaved) {
        const { labels, revision } = this;
        const { objects, ...rest } = labels;
        const marks = { ...rest, examples: objects[0].examples, revision };
        const reply = await call("PUT", "video", { video: this.name }, marks);
        Object.assign(this, reply, { stored: labels });
      }
    } catch (error) {
      this.problem = error;
      if (!error.status || error.status === 401) setTimeout(() => this.save(), RETRY_MS);
    }
  }

  discard() {
    this.labels = this.stored;
  }
}

// Gives whether no video is open now.
export async function closeVideo() {
  await state.video?.save();
  if (state.video?.unsaved) {
    notify("open", "This video stays open until its changes are saved or discarded.");
    return false;
  }
  state.video = null;
  return true;
}
