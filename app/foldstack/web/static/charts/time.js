// An axis of dates and times. They have no zone, so they are all taken as UTC.

import { extent } from "./scale.js";

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 60e3, 3600e3, 86400e3];
const MONTH = 30.44 * DAY;
const MOST_TICKS = 5;
const STEPS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 5, 15, 30].map((count) => count * unit)),
  ...[1, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
];
const MONTH_STEPS = [1, 2, 3, 6, ...[1, 2, 5, 10, 20, 50, 100, 2000].map((years) => 12 * years)];

/** Returns where a value lies on its axis. A number stays as it is. */
export function position(value) {
  return typeof value === "number" ? value : Date.parse(value.replace(/(T[\d:.]+)$/, "$1Z"));
}

/** Returns an axis for `plot` that holds these values, which are all numbers or all ISO dates. */
export function axisOf(title, values) {
  const positions = values.map(position);
  if (typeof values[0] === "number") return { title, domain: extent(positions, 0.04) };
  const isOneTime = new Set(positions).size === 1;
  const domain = isOneTime ? [positions[0] - DAY, positions[0] + DAY] : extent(positions, 0.04);
  return { title, domain, ticks: timeTicks(domain) };
}

function timeTicks([low, high]) {
  const least = (high - low) / MOST_TICKS;
  const step = STEPS.find((each) => each >= least);
  if (step) return labelled(multiples(low, high, step), clockFormat(step, high - low));

  const months = MONTH_STEPS.find((each) => each * MONTH >= least);
  const starts = multiples(low / MONTH - 1, high / MONTH + 1, months)
    .map((month) => Date.UTC(1970, month))
    .filter((start) => low <= start && start <= high);
  return labelled(starts, { year: "numeric", month: months < 12 ? "short" : undefined });
}

function clockFormat(step, length) {
  if (step >= DAY) return { day: "numeric", month: "short" };
  if (length > DAY) return { weekday: "short", hour: "2-digit", minute: "2-digit" };
  return { timeStyle: step < MINUTE ? "medium" : "short" };
}

function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function labelled(values, options) {
  const format = new Intl.DateTimeFormat("en-GB", { ...options, timeZone: "UTC" });
  return values.map((value) => ({ value, label: format.format(value) }));
}
