// Drawing outlines. The pen is in the image's pixels; `pixel` is one screen pixel in those units.

// In pixels of the screen: a smaller outline would lie under its point, and a shorter side is
// not seen.
const SMALLEST = 5;
const SHORTEST_SIDE = 3;
// More are drawn as hairlines, which is several times as quick.
const MOST_BOLD = 400;
// So many make one path. A path for each, or one for all, is slower.
const AT_ONCE = 50;

function trace(pen, outline, pixel) {
  for (const ring of outline.rings) {
    let [x, y] = ring;
    pen.moveTo(x, y);
    for (let at = 2; at < ring.length; at += 2) {
      const isNear = Math.abs(ring[at] - x) + Math.abs(ring[at + 1] - y) < SHORTEST_SIDE * pixel;
      if (isNear && at < ring.length - 2) continue;
      x = ring[at];
      y = ring[at + 1];
      pen.lineTo(x, y);
    }
  }
}

// Those that the border cuts are dashed.
export function strokeOutlines(pen, outlines, colour, width, pixel) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width * pixel });
  for (const isCut of [true, false]) {
    const alike = outlines.filter(({ saved }) => saved.cut === isCut);
    pen.setLineDash(isCut ? [4 * pixel, 3 * pixel] : []);
    for (let first = 0; first < alike.length; first += AT_ONCE) {
      pen.beginPath();
      for (const outline of alike.slice(first, first + AT_ONCE)) trace(pen, outline, pixel);
      pen.stroke();
    }
  }
}

// Each of the `layers` has `outlines` and a `colour`.
export function drawOutlines(pen, layers, { left, top, right, bottom }, pixel) {
  const isSeen = ({ saved: { box } }) =>
    box[2] >= left &&
    box[0] <= right &&
    box[3] >= top &&
    box[1] <= bottom &&
    Math.max(box[2] - box[0], box[3] - box[1]) >= SMALLEST * pixel;
  const shown = layers.map(({ outlines, colour }) => ({ seen: outlines.filter(isSeen), colour }));
  const count = shown.reduce((sum, { seen }) => sum + seen.length, 0);
  const width = count > MOST_BOLD ? 1 / devicePixelRatio : 1.5;
  for (const { seen, colour } of shown) strokeOutlines(pen, seen, colour, width, pixel);
}
