// Success and cost, over the goals of the served folders.

import { fill, h, onChange } from "../common/dom.js";
import { ofBrowser } from "../common/storage.js";
import { compact, count, dollars, duration, number, percent } from "../common/words.js";
import { get } from "../served/api.js";
import { heading } from "../served/heading.js";
import { patiently, scheduled } from "../served/pacing.js";
import { columns } from "./columns.js";
import { costOf, tokensOf, unpricedCalls } from "./figures.js";
import { table } from "./table.js";

const PERIODS = [7, 30, 90, 365];
const OUTCOMES = [
  ["verified", "Verified", "good"],
  ["unverified", "Done, not verified", "busy"],
  ["failed", "Failed", "bad"],
  ["other", "Unfinished", "plain"],
];
const LOOK_MS = 60_000;

export class StatsView {
  #life = new AbortController();
  #content = h("div.stats", h("p.empty.late", "Reading the goals…"));
  #refresh = scheduled(() => this.#read(), this.#life.signal);
  #period;

  constructor(shell) {
    const kept = Number(ofBrowser.get("days")) || 30;
    const options = PERIODS.map((days) => h("option", { value: days, selected: days === kept }, `Last ${days} days`));
    const onchange = () => {
      ofBrowser.set("days", this.#period.value);
      this.#refresh();
    };
    this.#period = h("select", { "aria-label": "Period", onchange }, options);
    this.element = h("div.view", heading("Statistics", this.#period), this.#content);
    shell.setTitle("Statistics");
    this.#refresh();
  }

  close() {
    this.#life.abort();
  }

  async #read() {
    const { signal } = this.#life;
    const reading = patiently(() => get("stats", { days: this.#period.value }, signal), signal);
    this.#draw(await reading.catch((error) => ({ fault: error.message })));
    this.#refresh(LOOK_MS);
  }

  #draw = onChange(({ fault, total, days, models, flows }) => {
    if (fault || !total.goals) {
      fill(this.#content, h("p.empty", fault ?? "No goal has run in this period."));
      return;
    }
    const hasFlows = flows.some((row) => row.name !== "none");
    fill(this.#content, tiles(total), outcomeChart(days), costChart(days), tokenChart(days), ranking("Model", models), hasFlows && ranking("Flow", flows));
  });
}

function tiles(total) {
  const tile = (name, value, remark) => h("div.card", h("dt", name), h("dd.figure", value), h("dd.muted", remark));
  const { checked, verified, input_tokens: read, output_tokens: written } = total;
  return h(
    "dl.tiles",
    tile("Goals", number(total.goals), count(total.calls, "model call")),
    tile("Passed their check", checked ? percent(total.verified_rate) : "–", checked ? `${number(verified)} of ${number(checked)} checked` : "No goal was checked"),
    tile("Cost", costOf(total), unpricedCalls(total) ? `Not known for ${count(unpricedCalls(total), "call")}` : "At today’s prices"),
    tile("Tokens", tokensOf(total), read === null ? "Not reported" : `${compact(read)} in, ${compact(written)} out`),
  );
}

function outcomeChart(days) {
  const series = OUTCOMES.map(([name, label, tone]) => ({ label, tone, of: (day) => day.outcomes[name] }));
  const describe = (day) =>
    series.flatMap(({ label, of }) => (of(day) ? `${number(of(day))} ${label.toLowerCase()}` : [])).join("; ") || "none";
  return columns({ title: "Goals a day", days, series, describe, format: compact, isWhole: true });
}

function costChart(days) {
  return columns({
    title: "Cost a day",
    days,
    series: [{ tone: "busy", of: (day) => day.cost }],
    format: dollars,
    describe: (day) => costOf(day) + (unpricedCalls(day) ? `; not known for ${count(unpricedCalls(day), "call")}` : ""),
    isUnknown: (day) => unpricedCalls(day) > 0,
    unknownLabel: "Has calls of unknown cost",
  });
}

function tokenChart(days) {
  return columns({
    title: "Tokens a day",
    days,
    series: [
      { label: "In", tone: "plain", of: (day) => day.input_tokens },
      { label: "Out", tone: "busy", of: (day) => day.output_tokens },
    ],
    format: compact,
    describe: tokensOf,
    isUnknown: (day) => day.calls_without_usage > 0,
    unknownLabel: "Has calls that reported none",
    isWhole: true,
  });
}

function ranking(what, rows) {
  const title = `By ${what.toLowerCase()}`;
  const cells = (row) => [
    row.name,
    number(row.goals),
    row.checked ? passRate(row) : h("span.muted", "not checked"),
    costOf(row),
    tokensOf(row),
    row.latency_p50_ms === null ? "–" : duration(row.latency_p50_ms / 1000),
  ];
  const heads = [what, "Goals", "Passed their check", "Cost", "Tokens", "Median reply"];
  return h("section.card.chart", h("h2", title), table(title, heads, rows.map(cells)));
}

function passRate({ verified_rate: rate, verified, checked }) {
  const meter = h("span.meter", h("span.fill-good", { style: { width: percent(rate) } }));
  return h("span.rate", meter, percent(rate), h("span.muted", ` ${number(verified)} of ${number(checked)}`));
}
