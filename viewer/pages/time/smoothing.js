// Steps that repeat every few pixels draw as flickering stripes, which hide what differs between
// ranks. Such a picture is blurred along the time axis; any other is left as it is.

const RADIUS = 2;
const VISIBLE_STEP = 0.05;
const MOST_STEPS = 0.4;

/** The share of columns that differ from the one before. @param {Float32Array} values @param {number} columns */
function roughness(values, columns) {
  let steps = 0;
  for (let row = 0; row < values.length; row += columns)
    for (let at = row + 1; at < row + columns; at++)
      if (Math.abs(values[at] - values[at - 1]) > VISIBLE_STEP) steps++;
  return steps / values.length;
}

/** @param {Float32Array} values @param {number} columns */
function blur(values, columns) {
  const blurred = new Float32Array(values.length);
  for (let row = 0; row < values.length; row += columns) {
    const last = row + columns - 1;
    for (let at = row; at <= last; at++) {
      let total = 0;
      for (let near = at - RADIUS; near <= at + RADIUS; near++)
        total += values[near < row ? row : near > last ? last : near];
      blurred[at] = total / (2 * RADIUS + 1);
    }
  }
  return blurred;
}

/** @param {Float32Array[]} layers of shares, each row by row @param {number} columns */
export function calmed(layers, columns) {
  if (layers.every((layer) => roughness(layer, columns) < MOST_STEPS)) return layers;
  return layers.map((layer) => blur(blur(layer, columns), columns));
}
