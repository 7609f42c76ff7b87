// Numbers and times as people read them.

export const NONE = "–";
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

export function number(value, digits = 4) {
  if (value === null || value === undefined) return NONE;
  const size = Math.abs(value);
  const options =
    size >= 1e12 || (size > 0 && size < 1e-5)
      ? { notation: "scientific", maximumSignificantDigits: 3 }
      : size >= 10 ** digits
        ? { maximumFractionDigits: 0 }
        : { maximumSignificantDigits: digits };
  return typeset(Number(value).toLocaleString("en", { ...options, signDisplay: "negative" }));
}

/** Writes `-2.5E-9` as `−2.5 × 10⁻⁹`, with spaces that do not break. */
export function typeset(text) {
  const raised = (power) => power.replace(/./g, (c) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[c] ?? "⁻");
  return text
    .replace(/^0E0$/, "0")
    .replace(/E(-?\d+)/, (_, power) => `\u202f×\u202f10${raised(power)}`)
    .replace("-", "−");
}

/** Returns zero for a value so far below `scale` that it is only a rounding error. */
export function withoutNoise(value, scale) {
  return value !== null && Math.abs(value) < 1e-12 * Math.abs(scale) ? 0 : value;
}

/** Keeps trailing zeros, so that a column of scores lines up. */
export function score(value) {
  const size = Math.abs(value);
  return size >= 1e-3 && size < 999 ? value.toPrecision(4) : number(value);
}

export function percent(share, decimals = 0) {
  if (share === null) return NONE;
  const step = 10 ** -decimals;
  // Rounding must not turn a small probability into zero, or a large one into certainty.
  if (share > 0 && share * 100 < step) return `<${step.toFixed(decimals)}%`;
  if (share < 1 && share * 100 > 100 - step) return `>${100 - step}%`;
  return `${(share * 100).toFixed(decimals)}%`.replace("-", "−");
}

export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** Eight steps of `1 week` are `8 weeks`. */
export function steps(count, step) {
  const [, unit] = /^1 (\w+)$/.exec(step) ?? [];
  return unit ? counted(count, unit) : `${counted(count, "step")} of ${step}`;
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${number(size / 1000 ** power, 3)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function duration(seconds) {
  return seconds < 120 ? `${number(seconds, 2)} s` : `${number(seconds / 60, 2)} min`;
}

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, length] = UNITS.find(([, each]) => seconds >= each) ?? [];
  return unit ? `${counted(Math.floor(seconds / length), unit)} ago` : "just now";
}

export function day(date) {
  return new Date(date).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
}

export function sentence(words) {
  return words[0].toUpperCase() + words.slice(1);
}
