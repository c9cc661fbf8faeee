// A heat map of the points in view, on a grid that is fixed to the image so that it pans with it.

const CELLS_ACROSS = 160;
const BLUR_PASSES = 6;

function blurred(sums, columns) {
  const down = sums.map((sum, at) => sum + (sums[at - columns] ?? 0) + (sums[at + columns] ?? 0));
  return down.map((sum, at) => {
    const left = at % columns ? down[at - 1] : 0;
    const right = (at + 1) % columns ? down[at + 1] : 0;
    return left + sum + right;
  });
}

export function drawDensity(pen, points, { left, top, right, bottom }) {
  const cell = 2 ** Math.max(2, Math.round(Math.log2((right - left) / CELLS_ACROSS)));
  const [x0, y0] = [left, top].map((edge) => Math.floor(edge / cell) * cell);
  const [columns, rows] = [right - x0, bottom - y0].map((side) => Math.ceil(side / cell) + 1);
  let sums = new Float32Array(columns * rows);
  for (const { x, y } of points) {
    const [column, row] = [Math.floor((x - x0) / cell), Math.floor((y - y0) / cell)];
    if (column >= 0 && column < columns && row >= 0 && row < rows) sums[row * columns + column]++;
  }
  for (let pass = 0; pass < BLUR_PASSES; pass++) sums = blurred(sums, columns);
  const highest = sums.reduce((a, b) => Math.max(a, b), 1e-9);
  const pixels = new ImageData(columns, rows);
  for (const [at, sum] of sums.entries()) {
    const heat = Math.sqrt(sum / highest);
    const colour = [120 + 270 * heat, 420 * heat - 170, 190 - 300 * heat];
    pixels.data.set([...colour, Math.min(150, 400 * heat)], 4 * at);
  }
  const map = new OffscreenCanvas(columns, rows);
  map.getContext("2d").putImageData(pixels, 0, 0);
  pen.drawImage(map, x0, y0, columns * cell, rows * cell);
}
