// An image's labels as `{ objects, zones }`, and the edits of them.
// Nothing is changed in place, so an undo step is just the earlier value.

import { distance, keyOf, nearest } from "./geometry.js";
import { counted, folded } from "./words.js";

export const UNNAMED = "objects";
const SAME_OBJECT = 0.6;

export function newObject(name) {
  return {
    object: name,
    points: [],
    removed: [],
    checked: false,
    checked_areas: [],
    margin: null,
    examples: [],
    last_count: null,
  };
}

export function fromServer({ objects, zones }) {
  return { objects: objects.length ? objects : [newObject(UNNAMED)], zones };
}

export const toServer = (labels, revision) => ({ ...labels, revision });

// Points at the start and the end of a list that have not changed are not sent again.
export function patchBetween(stored, labels, revision) {
  const objects = labels.objects.map((object, at) => {
    const [before, after] = [stored.objects[at]?.points ?? [], object.points];
    const most = Math.min(before.length, after.length);
    let [first, last] = [0, 0];
    while (first < most && before[first] === after[first]) first++;
    while (first + last < most && before.at(-1 - last) === after.at(-1 - last)) last++;
    const points = after.slice(first, after.length - last);
    return { labels: { ...object, points }, keep_first: first, keep_last: last };
  });
  return { revision, objects, zones: labels.zones };
}

export const isCounted = ({ points, margin, checked }) =>
  points.length > 0 || margin !== null || checked;

// Whether each correction is followed by a better count.
export const learns = ({ examples, last_count: last }) =>
  last?.model ? last.learns : examples.length > 0;

export function findObject(objects, name) {
  return objects.findIndex(({ object }) => folded(object) === folded(name));
}

export function unusedName(objects) {
  let name = UNNAMED;
  for (let number = 2; findObject(objects, name) >= 0; number++) name = `${UNNAMED} ${number}`;
  return name;
}

// A model's point leaves a trace when it goes, so that no count restores it.
export function withoutPoints({ points, removed }, isGone) {
  // An earlier release moved a model's point a little without leaving one.
  const needsTrace = (point) =>
    point.score !== null || (point.size && !nearest(removed, point, SAME_OBJECT * point.size));
  return {
    points: points.filter((point) => !isGone(point)),
    removed: [...removed, ...points.filter(isGone).filter(needsTrace)],
  };
}

export function withPointMoved({ points, removed }, from, to) {
  const at = points.findIndex((point) => distance(point, from) === 0);
  const moved = { ...from, ...to, score: null };
  // A count that ended during the drag may have taken the point away.
  if (at < 0) return { points: [...points, moved] };
  return {
    points: points.with(at, moved),
    removed: points[at].score === null ? removed : [...removed, points[at]],
  };
}

// The model's points of one object that a person has marked in the other.
function markedTwice(object, other) {
  const twice = new Set();
  const found = object.points.filter(({ score }) => score !== null);
  for (const own of other.points.filter(({ score }) => score === null)) {
    const point = nearest(found, own, Infinity);
    if (point && distance(point, own) < SAME_OBJECT * (point.size ?? 0)) twice.add(point);
  }
  return twice;
}

// Two objects that are given one name. A check holds only if it was made of both.
export function joined(kept, other) {
  const twice = new Set([...markedTwice(kept, other), ...markedTwice(other, kept)]);
  const taken = new Set(kept.points.filter((point) => !twice.has(point)).map(keyOf));
  const points = [...kept.points, ...other.points.filter((point) => !taken.has(keyOf(point)))];
  const counts = kept.margin ? kept : other;
  const has = ({ points }) => points.length > 0;
  const checks = [kept, other].filter((each) => has(each) || each.checked);
  const partly = checks.filter(({ checked }) => !checked);
  return {
    ...kept,
    points: points.filter((point) => !twice.has(point)),
    removed: [...kept.removed, ...other.removed, ...twice],
    examples: [...kept.examples, ...other.examples],
    margin: counts.margin,
    last_count: counts.last_count,
    checked: checks.length > 0 && partly.length === 0,
    checked_areas: partly.length === 1 ? partly[0].checked_areas : [],
  };
}

const WORK = {
  "placed point": ({ points }) => points.filter(({ score }) => score === null),
  "deleted point": ({ removed }) => removed,
  "example box": ({ examples }) => examples,
  "checked area": ({ checked_areas: areas }) => areas,
  "whole-image check": ({ checked, object }) => (checked ? [object] : []),
  "object name": ({ object }) => (object === UNNAMED ? [] : [object]),
};

// What a person did to get from `base` to `labels`, as phrases such as "2 placed points".
export function workBetween(base, labels) {
  const kinds = Object.entries(WORK).map(([noun, of]) => [noun, (all) => all.objects.flatMap(of)]);
  const phrases = [];
  for (const [noun, itemsOf] of [...kinds, ["zone", ({ zones }) => zones]]) {
    const [before, after] = [base, labels].map(
      (each) => new Set(itemsOf(each).map((item) => JSON.stringify(item))),
    );
    const added = [...after].filter((item) => !before.has(item)).length;
    const gone = [...before].filter((item) => !after.has(item)).length - added;
    if (added) phrases.push(counted(added, noun));
    if (gone > 0) phrases.push(`the removal of ${counted(gone, noun)}`);
  }
  return phrases;
}
