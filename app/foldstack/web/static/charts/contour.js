/**
 * Finds where a surface crosses a level, as line segments (marching squares).
 * `values` run over the grid of both axes, the second changing fastest.
 */
export function contour([xs, ys], values, level) {
  const corner = (i, j) => [xs[i], ys[j], values[i * ys.length + j]];
  const segments = [];
  for (let i = 0; i + 1 < xs.length; i++) {
    for (let j = 0; j + 1 < ys.length; j++) {
      const corners = [corner(i, j), corner(i + 1, j), corner(i + 1, j + 1), corner(i, j + 1)];
      const crossings = corners.flatMap((a, k) => crossing(a, corners[(k + 1) % 4], level));
      while (crossings.length) segments.push(crossings.splice(0, 2));
    }
  }
  return segments;
}

function crossing([ax, ay, a], [bx, by, b], level) {
  if (a > level === b > level) return [];
  const along = (level - a) / (b - a);
  return [[ax + along * (bx - ax), ay + along * (by - ay)]];
}
