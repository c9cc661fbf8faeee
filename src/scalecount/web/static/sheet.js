// One image's labels: edits, undo, and keeping in step with the server.

import { call } from "./api.js";
import {
  blankLabels,
  fromServer,
  labelsOf,
  learns,
  patchBetween,
  toServer,
  workBetween,
  workLost,
} from "./labels.js";
import { Outlines } from "./outlines.js";
import { state } from "./state.js";

const RETRY_MS = 2000;
const UNDO_STEPS = 500;

const idsOf = (objects) => objects.map(({ id }) => id).join();

export class Sheet {
  past = [];
  future = [];
  outlines = new Outlines();
  // Why the last save failed.
  problem = null;
  // The server's reply with the labels that someone else saved over the same revision.
  conflict = null;
  // Saved `work` of this tab that another has replaced since, and the `labels` that held it.
  overwritten = null;
  // How many changes of the whole folder this tab is waiting for. They are not another's doing.
  ownChanges = 0;
  #isBehind = false;
  #lastSent = null;
  #syncing = null;
  // The labels as they were before this tab's edits.
  #base = null;

  // `listener` has `onEdit()`, `beforeSave(ids)`, `onSaved()`, `onChange()` and `undoFolder(step)`.
  constructor(name, opened, listener) {
    const { width, height, tile, georeferenced } = opened;
    Object.assign(this, { name, width, height, tile, georeferenced, listener });
    this.#store(opened);
    this.labels = this.#base = this.stored;
  }

  get unsaved() {
    return this.labels !== this.stored;
  }

  of(id) {
    return labelsOf(this.labels, id) ?? blankLabels(id);
  }

  // The labels of the object that tools and the panel work on.
  get active() {
    return this.of(state.activeId);
  }

  edit(changes) {
    this.future = [];
    this.#step(this.past, { ...this.labels, ...changes });
  }

  editObject(changes, id = state.activeId) {
    const { objects } = this.labels;
    const [at, changed] = [
      objects.findIndex((each) => each.id === id),
      { ...this.of(id), ...changes },
    ];
    this.edit({ objects: at < 0 ? [...objects, changed] : objects.with(at, changed) });
  }

  // A change of the whole folder is undone in its turn among this image's edits.
  noteFolderStep(number) {
    [this.past, this.future] = [[...this.past, { folderStep: number }], []];
  }

  forgetUndoneSteps(last) {
    this.past = this.past.filter(({ folderStep = 0 }) => folderStep <= last);
  }

  undo() {
    const step = this.past.pop();
    if (step?.folderStep) this.listener.undoFolder(step.folderStep);
    else if (step) this.#step(this.future, step);
  }

  redo() {
    if (this.future.length) this.#step(this.past, this.future.pop());
  }

  #step(history, labels) {
    history.push(this.labels);
    history.splice(0, history.length - UNDO_STEPS);
    this.labels = labels;
    this.overwritten = null;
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

  #store(reply) {
    this.stored = fromServer(reply);
    this.revision = reply.labels.revision;
    this.#storeFigures(reply);
  }

  #storeFigures({ summaries, row, scale, outlines, file_zones: fileZones }) {
    Object.assign(this, { summaries, row, scale, fileZones });
    this.outlines.add(outlines);
  }

  async #send() {
    const { labels } = this;
    const patch = patchBetween(this.stored, labels, this.revision);
    patch.outlines = this.outlines.toSend(this.stored, labels);
    await this.listener.beforeSave(labels.objects.map(({ id }) => id));
    try {
      const { revision, summaries, row, scale } = await call("PATCH", "labels", this.#query, patch);
      Object.assign(this, { stored: labels, revision, summaries, row, scale });
      this.#lastSent = null;
      // The server files the labels of an object that was merged away under the other.
      if (idsOf(summaries) !== idsOf(labels.objects)) this.#isBehind = true;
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
      if (revision === this.revision && idsOf(latest.summaries) === idsOf(this.stored.objects)) {
        return this.#storeFigures(latest);
      }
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
      this.#take(merged ? fromServer({ ...merged, ruler: mine.ruler }) : this.stored, onlyCounts);
    } catch (error) {
      this.#isBehind = true;
      if (error.status !== 409) throw error;
    }
  }

  // If only the reply to a save was lost, the other version is this page's own.
  #meet(latest) {
    const theirs = fromServer(latest);
    if (this.#lastSent && !workBetween(this.#lastSent, theirs).length) this.#store(latest);
    else this.conflict = latest;
    this.#lastSent = null;
  }

  #take(labels, onlyCounts) {
    const before = this.labels;
    const isNewCount = (each) => {
      const old = labelsOf(before, each.id);
      if (!each.last_count || each.last_count.revision === old?.last_count?.revision) return false;
      // A count that follows from a correction is undone with that correction.
      return !(old && learns(old) && each.last_count.model === (old.last_count?.model ?? null));
    };
    this.labels = labels;
    if (onlyCounts) {
      if (labels.objects.some(isNewCount)) [this.past, this.future] = [[...this.past, before], []];
      return;
    }
    const work = this.ownChanges ? [] : workLost(this.#base, before, labels);
    if (work.length) this.overwritten = { work, labels: before };
    // Undoing past someone else's edits would drop their work unseen.
    [this.past, this.future] = [this.past.filter(({ folderStep }) => folderStep), []];
  }
}
