// Numbers, times and names in words.

export const count = (value) => value?.toLocaleString("en");
export const number = (value, digits = 3) => String(Number(value.toPrecision(digits)));
export const percent = (value) => `${(100 * value).toFixed(1)}%`;
export const words = (name) => sentence(name.replaceAll("_", " "));
export const sentence = (text) => text.slice(0, 1).toUpperCase() + text.slice(1);
const METRICS = { mse: "Mean squared error", accuracy: "Accuracy", auroc: "AUROC" };
export const metricName = (metric) => METRICS[metric];
const measure = (value, metric) => (metric === "accuracy" ? percent(value) : number(value));

export const ratio = (value) => (value > 100 ? "> 100" : value.toFixed(2));

export function score({ mean, ci95, interval }, metric) {
  if (interval)
    return `${measure(mean, metric)} (${interval.map((end) => measure(end, metric)).join(" to ")})`;
  if (ci95 == null) return measure(mean, metric);
  return `${measure(mean, metric)} ± ${metric === "accuracy" ? percent(ci95) : number(ci95, 2)}`;
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${number(size / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function moment(iso) {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export const episodeName = ({ ways, shots }) => `${ways ? `${ways}-way ` : ""}${shots}-shot`;

export function exampleForm({ shape }) {
  if (shape.length === 3) return `${shape[0]} × ${shape[1]} images`;
  return shape[0] === 1 ? "1 input" : `${shape[0]} inputs`;
}
