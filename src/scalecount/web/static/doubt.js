// The places where the model is least sure, for a person to look at first.

import { isInside } from "./geometry.js";

const OBJECTS_ACROSS = 12;

// Squares with the most expected wrong points come first.
export function doubtfulPlaces({ points, checked, checked_areas: areas }) {
  const isOpen = (point) => point.score !== null && !areas.some((area) => isInside(point, area));
  const open = checked ? [] : points.filter(isOpen);
  const sizes = Float64Array.from(open, ({ size }) => size ?? 16).sort();
  const side = OBJECTS_ACROSS * sizes[sizes.length >> 1];
  const places = new Map();
  for (const { x, y, score } of open) {
    const [column, row] = [Math.floor(x / side), Math.floor(y / side)];
    const key = `${column} ${row}`;
    if (!places.has(key)) {
      places.set(key, { key, x: (column + 0.5) * side, y: (row + 0.5) * side, side, doubt: 0 });
    }
    places.get(key).doubt += (1 - score) ** 2;
  }
  return [...places.values()].sort((a, b) => b.doubt - a.doubt);
}
