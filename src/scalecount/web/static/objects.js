// The folder's objects, and which of them is worked on. Only a person's action changes that.

import { call } from "./api.js";
import { render, state } from "./state.js";
import { folded } from "./words.js";

const UNNAMED = "objects";
// As the server's, for an object that it has not heard of yet.
const PALETTE = "#ffe600 #ff5fd2 #4da6ff #ff8a2b #7dff4d #c39bff #ff5252 #ffffff".split(" ");

let queue = Promise.resolve();

// One request about objects at a time, so that an older answer never replaces a newer.
function inTurn(action) {
  const done = queue.then(action);
  queue = done.catch(() => {});
  return done;
}

export const objectById = (id) =>
  state.objects.find((each) => each.id === (state.mergedInto[id] ?? id));

export const objectNamed = (name) =>
  state.objects.find((each) => folded(each.name) === folded(name));

export const activeObject = () => objectById(state.activeId);

export const isUnnamed = ({ name }) => /^objects( \d+)?$/.test(name);

export const modelOf = (object) => state.models.find(({ name }) => name === object.model);

const isOnSheet = (id) => Boolean(state.sheet?.labels.objects.some((each) => each.id === id));

export const hasExamples = ({ id }) =>
  Boolean(state.sheet?.of(id).examples.length) ||
  [...state.rows.values()].some(({ examples }) => id in examples);

// Whether any image has its points or examples.
export const isUsed = (object) =>
  isOnSheet(object.id) ||
  hasExamples(object) ||
  [...state.rows.values()].some(({ counts }) => object.id in counts);

export function choose(choices) {
  if (Object.entries(choices).every(([key, value]) => state.choices[key] === value)) return;
  Object.assign(state.choices, choices);
  // If this fails, the choice still holds until the page is reloaded.
  call("PUT", "choices", {}, choices).catch(() => {});
}

// A draft that was never used goes when another object is taken up.
export function activate(id) {
  state.objects = state.objects.filter((o) => !o.isDraft || o.id === id || isOnSheet(o.id));
  Object.assign(state, { activeId: id, chosenIn: state.name });
  if (!activeObject().isDraft) choose({ object: activeObject().name });
  render();
}

// A new object, which the server hears of once it is named, marked or counted.
export function addDraft() {
  state.objects = state.objects.filter(({ id, isDraft }) => !isDraft || isOnSheet(id));
  let name = UNNAMED;
  for (let number = 2; objectNamed(name); number++) name = `${UNNAMED} ${number}`;
  const uses = (colour) => state.objects.filter((each) => each.colour === colour).length;
  const colour = PALETTE.toSorted((a, b) => uses(a) - uses(b))[0];
  const id = [...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("");
  state.objects.push({ id, name, colour, model: null, isDraft: true });
  state.activeId = id;
  return id;
}

async function store(id) {
  const draft = objectById(id);
  if (!draft?.isDraft) return;
  const stored = await call("POST", "objects", {}, { id, name: draft.name, colour: draft.colour });
  Object.assign(draft, stored, { isDraft: false });
}

export function storeDrafts(ids) {
  const drafts = ids.filter((id) => objectById(id)?.isDraft);
  return Promise.all(drafts.map((id) => inTurn(() => store(id))));
}

async function load() {
  const folder = await call("GET", "folder");
  const isWanted = ({ id }) => isOnSheet(id) || state.chosenIn !== null || !folder.objects.length;
  const drafts = state.objects.filter(
    (each) => each.isDraft && isWanted(each) && !folder.objects.some(({ id }) => id === each.id),
  );
  const { models, settings, undo, stamp, zone_file: zoneFile, merged_into: mergedInto } = folder;
  Object.assign(state, { models, settings, undo, stamp, zoneFile, mergedInto });
  state.objects = [...folder.objects, ...drafts];
  const active = activeObject() ?? objectNamed(state.choices.object ?? "") ?? state.objects[0];
  state.activeId = active?.id ?? addDraft();
}

export const loadFolder = () => inTurn(load);

// Sends a change of the whole folder. `send` gives the object to go on with, if that changes.
export async function changeFolder(send, { isUndoable = false } = {}) {
  const { sheet, activeId } = state;
  await sheet?.requireSaved();
  if (sheet) sheet.ownChanges++;
  try {
    const before = state.undo?.number;
    await inTurn(async () => {
      try {
        const next = await send();
        if (next?.id && state.activeId === activeId) state.activeId = next.id;
      } finally {
        await load();
      }
    });
    await sheet?.refresh();
    const step = state.undo?.number;
    if (isUndoable && step && step !== before) sheet?.noteFolderStep(step);
    if (!activeObject().isDraft) choose({ object: activeObject().name });
  } finally {
    if (sheet) sheet.ownChanges--;
    render();
  }
}

// A name that is taken merges the two objects.
export function changeObject(id, change, options = { isUndoable: true }) {
  return changeFolder(async () => {
    await store(id);
    await call("PATCH", "objects", { object: id }, change);
  }, options);
}

export function removeObject(id) {
  return changeFolder(
    async () => {
      await store(id);
      await call("DELETE", "objects", { object: id });
    },
    { isUndoable: true },
  );
}

export const undoFolderStep = (number) =>
  changeFolder(() => call("POST", "objects/undo", { number }));
