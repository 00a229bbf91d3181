// The file that `rx show --html` writes: one goal, from the data in the document.

import { ChangesPanel } from "./changes/panel.js";
import { h } from "./common/dom.js";
import { prose } from "./common/prose.js";
import { lookOf } from "./common/states.js";
import { themeButton } from "./common/theme.js";
import { moment, oneLine } from "./common/words.js";
import { FlowPanel } from "./flow/panel.js";
import { placeIn } from "./goal/address.js";
import { DetailsPanel } from "./goal/details.js";
import { GoalFrame } from "./goal/frame.js";
import { TimelinePanel } from "./timeline/panel.js";
import { readerOf } from "./timeline/stored.js";

const { report, events, diff, flow, written_at: writtenAt } = JSON.parse(document.getElementById("goal").textContent);
const timeline = new TimelinePanel({ read: readerOf(events), linkTo: (step) => `#/step/${step}` });
const [changes, graph, details] = [new ChangesPanel(), new FlowPanel(), new DetailsPanel()];
const result =
  report.result &&
  h(`div.bubble.result.tone-${lookOf(report.state).tone}`, h("div.entry-title", h("h2", "Result")), prose(report.result));
const frame = new GoalFrame({
  base: "#",
  panels: { timeline: [result, timeline.element], changes: changes.element, flow: graph.element, details: details.element },
  lead: h("span.logo", "rx"),
  actions: themeButton(),
});

async function followAddress() {
  const { tab, step } = placeIn(location.hash.split("/").slice(1));
  frame.showTab(tab);
  if (tab === "changes") changes.show(diff);
  if (tab === "flow") graph.show(flow ?? { fault: "This goal has no flow." });
  if (step) await timeline.reveal(step);
  else scrollTo(0, 0);
}

frame.show(report);
details.show(report);
document.title = `${oneLine(report.goal, 60)} · rx`;
document.body.append(
  h("main", frame.element),
  h("footer.colophon", `Written by rx on ${moment(writtenAt)}. Known secrets are masked.`),
);
addEventListener("hashchange", followAddress);
timeline.showFrom(1).then(followAddress);
