// From values to positions.

import { typeset } from "../format.js";

/** Returns the least and the greatest of the values that are numbers. They are never equal. */
export function extent(values, margin = 0) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values.filter(Number.isFinite)) {
    [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  if (low > high) return [0, 1];
  const room = high > low ? (high - low) * margin : Math.abs(low) / 100 || 1;
  return [low - room, high + room];
}

export function linear([low, high], [start, end]) {
  return (value) => start + ((value - low) / (high - low)) * (end - start);
}

/** Maps a value to a percentage of a chart's width, for charts that stretch. */
export function across(domain) {
  const scale = linear(domain, [0, 100]);
  return (value) => `${scale(value).toFixed(2)}%`;
}

/** Returns round values in the domain, each with a label that tells it from its neighbours. */
export function ticks([low, high], about = 6) {
  const rough = (high - low) / about;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  const size = Math.max(Math.abs(low), Math.abs(high));
  const format = new Intl.NumberFormat("en", {
    notation: size >= 1e15 || size < 1e-3 ? "scientific" : size >= 1e4 ? "compact" : "standard",
    maximumSignificantDigits: Math.min(Math.ceil(Math.log10(size / step)) + 1, 15),
    signDisplay: "negative",
    useGrouping: false,
  });
  return Array.from({ length: count }, (_, i) => {
    const value = (first + i) * step;
    return { value, label: typeset(format.format(value)) };
  });
}
