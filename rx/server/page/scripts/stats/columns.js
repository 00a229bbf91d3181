// A chart with a column a day, and the same figures as a table.

import { disclosure, fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { table } from "./table.js";

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const dayName = (day) => DAY.format(new Date(day.day));

/**
 * `series` holds `{ label, tone, of(day) }`, stacked from below. `format` words a value, and
 * `describe` a day. A day for which `isUnknown` holds is hatched, as its column is too short.
 */
export function columns({ title, days, series, format, describe, isUnknown = () => false, unknownLabel, isWhole }) {
  const sums = days.map((day) => series.reduce((sum, each) => sum + (each.of(day) ?? 0), 0));
  const top = roundedUp(Math.max(...sums), isWhole);
  const reading = h("p.reading");
  const read = (day) => fill(reading, day && `${dayName(day)}: ${describe(day)}`);
  const column = (day) =>
    h(
      isUnknown(day) ? "div.column.unknown" : "div.column",
      { onpointerenter: () => read(day) },
      series.map(({ of, tone }) => of(day) > 0 && h(`span.fill.fill-${tone}`, { style: { height: `${(100 * of(day)) / top}%` } })),
    );
  const key = (swatch, label) => h("li", h(`span.swatch.${swatch}`), label);
  const ticks = [days[0], days[Math.floor((days.length - 1) / 2)], days.at(-1)];
  const busyDays = days.filter((day) => day.goals > 0).reverse();
  return h(
    "figure.card.chart",
    h(
      "figcaption",
      h("h2", title),
      h("ul.legend", series.length > 1 && series.map(({ label, tone }) => key(`fill-${tone}`, label)), days.some(isUnknown) && key("unknown", unknownLabel)),
    ),
    h(
      "div.plot",
      { role: "img", "aria-label": `${title}. The figures are in the table that follows.` },
      h("div.scale", [top, top / 2, 0].map((value) => h("span", sums.some(Boolean) ? format(value) : ""))),
      h(days.length > 45 ? "div.columns.dense" : "div.columns", { onpointerleave: (event) => event.pointerType === "mouse" && read(null) }, days.map(column)),
      h("div.ticks", ticks.map((day) => h("span", dayName(day)))),
    ),
    reading,
    disclosure("details.folded", [icon("chevron"), "As a table"], () =>
      table(title, ["Day", title], busyDays.map((day) => [dayName(day), describe(day)])),
    ),
  );
}

/** A round number whose half is round too. */
function roundedUp(most, isWhole) {
  if (!most) return 2;
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((factor) => factor * unit).find((value) => value >= most);
  return isWhole ? 2 * Math.ceil(top / 2) : top;
}
