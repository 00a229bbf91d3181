// Numbers and times, in words.

const PLAIN = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const AGES = [["d", 86400], ["h", 3600], ["m", 60]];

export const number = (value) => PLAIN.format(value);
export const compact = (value) => COMPACT.format(value);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  if (minutes < 60) return `${minutes}m ${whole % 60}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function moment(at) {
  const date = new Date(at);
  return Number.isNaN(date.getTime()) ? "" : MOMENT.format(date);
}

export function age(at) {
  const seconds = (Date.now() - new Date(at)) / 1000;
  const [unit, size] = AGES.find(([, least]) => seconds >= least) ?? [];
  return unit ? `${Math.floor(seconds / size)}${unit} ago` : "just now";
}

/** A small sum keeps two digits, and so never reads as nothing. */
export function dollars(value) {
  const digits = value && value < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return value.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

export function oneLine(text, most) {
  const letters = [...text.slice(0, most * 4).trim().replace(/\s+/g, " ")];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
}

export function folderName(path) {
  return path.split("/").findLast(Boolean) ?? path;
}
