// One image's labels: edits, undo, and saving each change.
// Labels are never changed in place, so an undo step is just the earlier object.

import { call } from "./api.js";

const RETRY_MS = 2000;
const UNDO_STEPS = 500;

export class Sheet {
  past = [];
  future = [];
  problem = null;
  counting = false;
  #saving = null;

  constructor(name, opened, onChange) {
    Object.assign(this, opened, { name, onChange });
    this.revision = this.labels.revision;
    this.stored = this.labels;
  }

  get unsaved() {
    return this.labels !== this.stored;
  }

  edit(changes) {
    this.future = [];
    this.#step(this.past, { ...this.labels, ...changes });
  }

  undo() {
    if (this.past.length) this.#step(this.future, this.past.pop());
  }

  redo() {
    if (this.future.length) this.#step(this.past, this.future.pop());
  }

  #step(history, labels) {
    history.push(this.labels);
    history.splice(0, history.length - UNDO_STEPS);
    this.labels = labels;
    if (!this.unsaved) this.problem = null;
    this.onChange();
    this.save();
  }

  // One request at a time; changes made meanwhile go in the next.
  save() {
    this.#saving ??= this.#send().finally(() => (this.#saving = null));
    return this.#saving;
  }

  async #send() {
    while (this.unsaved) {
      const labels = this.labels;
      try {
        const body = { ...labels, revision: this.revision };
        Object.assign(this, await call("PUT", "labels", { image: this.name }, body));
        this.stored = labels;
        this.problem = null;
      } catch (error) {
        this.problem = error;
        if (error.status !== 409) setTimeout(() => this.save(), RETRY_MS);
        return;
      } finally {
        this.onChange();
      }
    }
  }

  // For actions that read the saved labels.
  async requireSaved() {
    await this.save();
    if (this.unsaved) throw new Error("Your changes are not saved yet.");
  }

  discard() {
    this.labels = this.stored;
  }

  async overwrite() {
    this.revision = (await call("GET", "labels", { image: this.name })).labels.revision;
    await this.save();
  }

  async recount(model) {
    await this.requireSaved();
    const { labels, summary, counted } = await call("POST", "recount", { image: this.name, model });
    // If another tab saved meanwhile, undoing past this count would drop its work unseen.
    this.past = labels.revision === this.revision + 1 ? [...this.past, this.labels] : [];
    Object.assign(this, { labels, summary, stored: labels, revision: labels.revision, future: [] });
    return counted;
  }
}
