// An image's labels as `{ objects, zones, ruler }`, and the edits of them.
// Nothing is changed in place, so an undo step is just the earlier value.

import { distance, nearest } from "./geometry.js";
import { counted } from "./words.js";

const SAME_OBJECT = 0.6;

export function blankLabels(id) {
  return {
    id,
    points: [],
    removed: [],
    checked: false,
    checked_areas: [],
    margin: null,
    examples: [],
    last_count: null,
  };
}

// Names belong to the folder, so an image's objects go by their ids alone.
export function fromServer({ labels: { objects, zones }, ruler }) {
  return { objects: objects.map(({ object: _name, ...labels }) => labels), zones, ruler };
}

export const toServer = ({ objects, zones }, revision) => ({ objects, zones, revision });

export const labelsOf = ({ objects }, id) => objects.find((each) => each.id === id);

// Points at the start and the end of a list that have not changed are not sent again.
export function patchBetween(stored, labels, revision) {
  const objects = labels.objects.map((object) => {
    const [before, after] = [labelsOf(stored, object.id)?.points ?? [], object.points];
    const most = Math.min(before.length, after.length);
    let [first, last] = [0, 0];
    while (first < most && before[first] === after[first]) first++;
    while (first + last < most && before.at(-1 - last) === after.at(-1 - last)) last++;
    const points = after.slice(first, after.length - last);
    return { labels: { ...object, points }, keep_first: first, keep_last: last };
  });
  const { shared = false, ...ruler } = labels.ruler ?? {};
  const newRuler = { ruler: labels.ruler && ruler, shares_ruler: shared };
  const isSameRuler = JSON.stringify(labels.ruler) === JSON.stringify(stored.ruler);
  return { revision, objects, zones: labels.zones, ...(!isSameRuler && newRuler) };
}

export const isCounted = ({ points, margin, checked }) =>
  points.length > 0 || margin !== null || checked;

// Whether each correction is followed by a better count.
export const learns = ({ examples, last_count: last }) =>
  last?.model ? last.learns : examples.length > 0;

// A model's point leaves a trace when it goes, so that no count restores it.
export function withoutPoints({ points, removed }, isGone) {
  // A point that has a size but no score was the model's until it was moved.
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

const WORK = {
  "placed point": ({ points }) => points.filter(({ score }) => score === null),
  "deleted point": ({ removed }) => removed,
  "example box": ({ examples }) => examples,
  "checked area": ({ checked_areas: areas }) => areas,
  "whole-image check": ({ checked, id }) => (checked ? [id] : []),
};

// For each kind of work, its noun and what each of the versions holds of it.
function workIn(...versions) {
  const kinds = Object.entries(WORK).map(([noun, of]) => [noun, (all) => all.objects.flatMap(of)]);
  kinds.push(["zone", ({ zones }) => zones.map(({ name, polygon }) => [name, polygon])]);
  kinds.push(["ruler", ({ ruler }) => (ruler ? [[ruler.line, ruler.metres]] : [])]);
  return kinds.map(([noun, itemsOf]) => [
    noun,
    ...versions.map((each) => new Set(itemsOf(each).map((item) => JSON.stringify(item)))),
  ]);
}

// What a person did to get from `base` to `labels`, as phrases such as "2 placed points".
export function workBetween(base, labels) {
  const phrases = [];
  for (const [noun, before, after] of workIn(base, labels)) {
    const added = [...after].filter((item) => !before.has(item)).length;
    const gone = [...before].filter((item) => !after.has(item)).length - added;
    if (added) phrases.push(counted(added, noun));
    if (gone > 0) phrases.push(`the removal of ${counted(gone, noun)}`);
  }
  return phrases;
}

// What was added between `base` and `mine`, and is not in `theirs`.
export function workLost(base, mine, theirs) {
  return workIn(base, mine, theirs).flatMap(([noun, before, own, other]) => {
    const lost = [...own].filter((item) => !before.has(item) && !other.has(item)).length;
    return lost ? [counted(lost, noun)] : [];
  });
}
