// Places are `{ x, y }`; the corners of polygons are `[x, y]`, as the server has them.

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export const placeOf = ([x, y]) => ({ x, y });

export const keyOf = ({ x, y }) => `${x} ${y}`;

// Left, top, right, bottom.
export function boxBetween(a, b) {
  return [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.max(a.x, b.x), Math.max(a.y, b.y)];
}

export function cornersOf([left, top, right, bottom]) {
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}

export function isInside({ x, y }, corners) {
  let inside = false;
  let [x0, y0] = corners.at(-1);
  for (const [x1, y1] of corners) {
    if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) inside = !inside;
    [x0, y0] = [x1, y1];
  }
  return inside;
}

// Rings are of parts and of their holes, so a place is inside if an odd number hold it.
export const isInsideRings = (place, rings) =>
  rings.filter((ring) => isInside(place, ring)).length % 2 === 1;

// The candidate that is nearest to a place, if any is within reach.
export function nearest(candidates, place, reach) {
  let [found, least] = [null, reach];
  for (const candidate of candidates) {
    if (Math.abs(candidate.x - place.x) >= least) continue;
    const gap = distance(candidate, place);
    if (gap < least) [found, least] = [candidate, gap];
  }
  return found;
}
