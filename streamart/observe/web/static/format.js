// Numbers and times for people.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const threeDigits = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const UNITS = [["y", 31536000], ["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

export const whole = formatter({ maximumFractionDigits: 0 });
export const short = (number) => (number >= 100 && number < 1e6 ? whole(number) : threeDigits(number));
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export function moment(time) {
  return time === null ? "never" : new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

// `now` is the worker's, so that a wrong clock on this machine does not matter.
export function ago(time, now) {
  if (time === null) return "never";
  const seconds = Math.abs(now - time) / 1000;
  if (seconds < 5) return "just now";
  const [unit, size] = UNITS.find(([, size]) => seconds >= size);
  const span = `${Math.floor(seconds / size)} ${unit}`;
  return time < now ? `${span} ago` : `in ${span}`;
}
