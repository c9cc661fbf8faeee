// One image's labels: edits, undo, and keeping in step with the server.

import { call } from "./api.js";
import {
  findObject,
  fromServer,
  isCounted,
  learns,
  patchBetween,
  toServer,
  UNNAMED,
  workBetween,
} from "./labels.js";

const RETRY_MS = 2000;
const UNDO_STEPS = 500;

export class Sheet {
  past = [];
  future = [];
  // Why the last save failed.
  problem = null;
  // The server's reply with the labels that someone else saved over the same revision.
  conflict = null;
  #activeAt = 0;
  #isBehind = false;
  #lastSent = null;
  #syncing = null;

  // `listener` has `onEdit()`, `onSaved()` and `onChange()`.
  constructor(name, opened, preferredObject, listener) {
    const { width, height, tile, georeferenced } = opened;
    Object.assign(this, { name, width, height, tile, georeferenced, listener });
    this.#store(opened);
    const { objects } = this.stored;
    if (preferredObject && objects.length === 1 && objects[0].object === UNNAMED) {
      const isBlank = !isCounted(objects[0]) && !objects[0].examples.length;
      if (isBlank) objects[0].object = preferredObject;
    }
    this.labels = this.stored;
    this.#activeAt = Math.max(0, findObject(objects, preferredObject ?? ""));
  }

  get unsaved() {
    return this.labels !== this.stored;
  }

  // The object that tools and the panel work on.
  get activeAt() {
    return Math.min(this.#activeAt, this.labels.objects.length - 1);
  }

  get active() {
    return this.labels.objects[this.activeAt];
  }

  activate(at) {
    this.#activeAt = at;
    this.listener.onChange();
  }

  edit(changes) {
    this.future = [];
    this.#step(this.past, { ...this.labels, ...changes });
  }

  editObject(changes, at = this.activeAt) {
    const { objects } = this.labels;
    this.edit({ objects: objects.with(at, { ...objects[at], ...changes }) });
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
    if (!this.unsaved) this.problem = this.conflict = null;
    this.sync();
    this.listener.onEdit();
  }

  // The server has something newer, such as a count.
  refresh() {
    this.#isBehind = true;
    return this.sync();
  }

  // For actions that read the saved labels.
  async requireSaved() {
    await this.sync();
    if (this.unsaved) throw new Error("Your changes are not saved yet.");
  }

  keepMine() {
    if (this.conflict) this.#store(this.conflict);
    this.conflict = null;
    return this.sync();
  }

  discard() {
    this.labels = this.stored;
    this.problem = this.conflict = null;
    this.#isBehind = false;
  }

  // One request at a time; changes made meanwhile go in the next.
  sync() {
    this.#syncing ??= this.#exchange().finally(() => {
      this.#syncing = null;
    });
    return this.#syncing;
  }

  async #exchange() {
    while ((this.unsaved || this.#isBehind) && !this.conflict) {
      try {
        await (this.#isBehind ? this.#catchUp() : this.#send());
        this.problem = null;
      } catch (error) {
        this.problem = error;
        setTimeout(() => this.sync(), RETRY_MS);
        return;
      } finally {
        this.listener.onChange();
      }
    }
  }

  #store({ labels, summaries, row }) {
    this.stored = fromServer(labels);
    this.revision = labels.revision;
    this.summaries = summaries;
    this.row = row;
  }

  async #send() {
    const { labels } = this;
    const patch = patchBetween(this.stored, labels, this.revision);
    try {
      const { revision, summaries, row } = await call("PATCH", "labels", this.#query, patch);
      Object.assign(this, { stored: labels, revision, summaries, row });
      this.#lastSent = null;
      this.listener.onSaved();
    } catch (error) {
      if (error.status === 409) this.#isBehind = true;
      else {
        this.#lastSent ??= labels;
        throw error;
      }
    }
  }

  get #query() {
    return { image: this.name };
  }

  // A count is no conflict: the server lays it over the changes that are not saved yet.
  async #catchUp() {
    const mine = this.labels;
    this.#isBehind = false;
    try {
      const latest = await call("GET", "labels", this.#query);
      const { revision, counts_since_edit: counts = 0 } = latest.labels;
      if (revision === this.revision) return;
      const onlyCounts = revision > this.revision && revision - counts <= this.revision;
      if (this.unsaved && !onlyCounts) return this.#meet(latest);
      let merged = null;
      if (this.unsaved) {
        merged = await call("POST", "labels/merge", this.#query, toServer(mine, this.revision));
      }
      if (this.labels !== mine || (merged && merged.labels.revision !== revision)) {
        this.#isBehind = true;
        return;
      }
      this.#store(latest);
      this.#take(merged ? fromServer(merged.labels) : this.stored, onlyCounts);
    } catch (error) {
      this.#isBehind = true;
      if (error.status !== 409) throw error;
    }
  }

  // If only the reply to a save was lost, the other version is this page's own.
  #meet(latest) {
    const theirs = fromServer(latest.labels);
    if (this.#lastSent && !workBetween(this.#lastSent, theirs).length) this.#store(latest);
    else this.conflict = latest;
    this.#lastSent = null;
  }

  #take(labels, onlyCounts) {
    const before = this.labels;
    const earlier = ({ object }) => before.objects[findObject(before.objects, object)];
    const isNewCount = (each) => {
      const old = earlier(each);
      if (!each.last_count || each.last_count.revision === old?.last_count?.revision) return false;
      // A count that follows from a correction is undone with that correction.
      return !(old && learns(old) && each.last_count.model === (old.last_count?.model ?? null));
    };
    const countedAt = labels.objects.findIndex(isNewCount);
    this.#activeAt =
      countedAt < 0 ? Math.max(0, findObject(labels.objects, this.active.object)) : countedAt;
    this.labels = labels;
    // Undoing past someone else's edits would drop their work unseen.
    if (!onlyCounts) [this.past, this.future] = [[], []];
    else if (countedAt >= 0) [this.past, this.future] = [[...this.past, before], []];
  }
}
