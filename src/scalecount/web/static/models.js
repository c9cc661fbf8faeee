// What counts each object: a model, or examples.

import { changeObject, choose, hasExamples, isUnnamed, isUsed, modelOf } from "./objects.js";
import { state } from "./state.js";
import { folded, shortModelName } from "./words.js";

// No model's name has two slashes.
export const EXAMPLES = { value: "//examples", text: "Examples", model: null };
// For objects that nothing counts yet: the option that was picked, by id. Count makes it theirs.
export const picked = new Map();

// One for each model, or for each name of one that was saved from several objects' examples.
export function modelOptions() {
  return state.models.flatMap(({ name, object, learns }) => {
    const things = learns ? object.split(", ") : [object];
    return things.map((thing) => ({
      value: things.length > 1 ? `${name}//${thing}` : name,
      text: shortModelName(name) + (things.length > 1 ? `: ${thing}` : ""),
      model: name,
      thing,
    }));
  });
}

// The object's own; until it has one, a suggestion.
export function optionOf(object) {
  const options = modelOptions();
  const isOf = (name) => (option) => folded(option.thing) === folded(name);
  if (object.model) {
    const own = options.filter(({ model }) => model === object.model);
    const missing = { value: object.model, text: `${shortModelName(object.model)} (missing)` };
    const found = own.find(isOf(object.model_object ?? object.name)) ?? own[0];
    return found ?? { ...missing, model: object.model, thing: object.name };
  }
  if (hasExamples(object)) return EXAMPLES;
  const suggested = picked.get(object.id) ?? options.findLast(isOf(object.name));
  if (suggested || state.objects.length > 1) return suggested ?? EXAMPLES;
  return options.find(({ model }) => model === state.choices.model) ?? options[0] ?? EXAMPLES;
}

export const hasTrainedModel = (object) => Boolean(object.model) && !modelOf(object)?.learns;

// The object that has this model already, or the name of what it counts.
export function objectFor({ value, thing }) {
  return (
    state.objects.find((each) => each.model && optionOf(each).value === value) ??
    state.objects.find(({ name }) => folded(name) === folded(thing))
  );
}

// An object that nobody has named takes the model's name, and so joins one that has it.
export function giveModel(object, option, options = undefined) {
  const change = { model: option.model, model_object: option.thing ?? null };
  const wasModels = object.model && folded(optionOf(object).thing) === folded(object.name);
  if (option.model && (isUnnamed(object) || (wasModels && !isUsed(object)))) {
    change.name = objectFor(option)?.name ?? option.thing.slice(0, 200);
  }
  if (option.model) choose({ model: option.model });
  return changeObject(object.id, change, options);
}
