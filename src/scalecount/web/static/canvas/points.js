// Drawing points. The pen is in the image's pixels; `pixel` is one screen pixel in those units.

const UNSURE_BELOW = 0.6;
const MOST_SHAPED_MARKS = 2500;

// A model's point is a disc, or a ring if it is unsure. A person's is a diamond.
function drawMark(pen, { x, y, size, score }, colour, pixel) {
  const radius = Math.min(Math.max(0.2 * (size ?? Infinity), 2.5 * pixel), 5.5 * pixel);
  pen.beginPath();
  if (score === null) {
    const reach = Math.max(1.3 * radius, 5 * pixel);
    pen.moveTo(x - reach, y);
    pen.lineTo(x, y - reach);
    pen.lineTo(x + reach, y);
    pen.lineTo(x, y + reach);
    pen.closePath();
  } else pen.arc(x, y, radius, 0, 2 * Math.PI);
  const isUnsure = score !== null && score < UNSURE_BELOW;
  pen.fillStyle = isUnsure ? "#000" : colour;
  pen.strokeStyle = isUnsure ? colour : "#000";
  pen.lineWidth = (isUnsure ? 1.75 : 1) * pixel;
  pen.fill();
  pen.stroke();
}

// Many thousands are set as single pixels, which is far quicker than drawing each.
function drawSpecks(pen, layers, { left, top }, pixel, side) {
  const [width, height] = [pen.canvas.clientWidth, pen.canvas.clientHeight];
  const specks = new ImageData(width, height);
  const cells = new Uint32Array(specks.data.buffer);
  for (const { points, colour } of layers) {
    const channels = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
    const [value] = new Uint32Array(Uint8Array.of(...channels, 255).buffer);
    for (const { x, y } of points) {
      const column = Math.max(0, Math.round((x - left) / pixel - side / 2));
      const first = Math.max(0, Math.round((y - top) / pixel - side / 2));
      for (let row = first; row < first + side; row++) {
        cells.fill(value, row * width + column, row * width + Math.min(column + side, width));
      }
    }
  }
  const layer = new OffscreenCanvas(width, height);
  layer.getContext("2d").putImageData(specks, 0, 0);
  pen.drawImage(layer, left, top, width * pixel, height * pixel);
}

// Each of the `layers` has `points` and a `colour`.
export function drawPoints(pen, layers, bounds, pixel) {
  const { left, top, right, bottom } = bounds;
  const isInView = ({ x, y }) => x >= left && x <= right && y >= top && y <= bottom;
  const shown = layers.map(({ points, colour }) => ({ points: points.filter(isInView), colour }));
  const count = shown.reduce((sum, { points }) => sum + points.length, 0);
  if (count > MOST_SHAPED_MARKS) {
    drawSpecks(pen, shown, bounds, pixel, count > 10 * MOST_SHAPED_MARKS ? 1 : 3);
    return;
  }
  for (const { points, colour } of shown) {
    for (const point of points) drawMark(pen, point, colour, pixel);
  }
}
