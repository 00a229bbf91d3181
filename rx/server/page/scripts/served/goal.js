// A goal, live: keeps its report, its timeline and the open tab in step with the server.

import { ChangesPanel } from "../changes/panel.js";
import { fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { inline } from "../common/prose.js";
import { isAtWork, lookOf } from "../common/states.js";
import { oneLine } from "../common/words.js";
import { FlowPanel } from "../flow/panel.js";
import { linkToGoal } from "../goal/address.js";
import { DetailsPanel } from "../goal/details.js";
import { GoalFrame } from "../goal/frame.js";
import { TimelinePanel } from "../timeline/panel.js";
import { Actions } from "./actions.js";
import { Activity } from "./activity.js";
import { get, goalPath, post } from "./api.js";
import { Approval } from "./approval.js";
import { Composer } from "./composer.js";
import { backLink } from "./heading.js";
import { announce, clearNotice, tell, tellFault } from "./notices.js";
import { patiently, scheduled } from "./pacing.js";
import { readDiff, readFlow } from "./readings.js";
import { follow } from "./stream.js";
import { Tail } from "./tail.js";

const CHANGES_THE_STATE = ["goal.started", "goal.resumed", "run.stopped", "approval.answered", "message.added"];
const DIFF_PAGES = 8;
// No event tells of a crash, or of a message in the inbox.
const LOOK_AT_WORK_MS = 4000;
const LOOK_AT_REST_MS = 15_000;

export class GoalView {
  element = h("div");
  #life = new AbortController();
  #stream = null;
  #report = null;
  #acts = 0;
  #diffPages = DIFF_PAGES;
  #id;
  #shell;
  #frame;
  #timeline;
  #tail;
  #approval;
  #composer;
  #opened;
  #activity = new Activity();
  #flow = new FlowPanel();
  #details = new DetailsPanel(linkToGoal);
  #actions = new Actions((verb, body) => this.#act(verb, body));
  #jump = h("button.jump", { type: "button", hidden: true, onclick: () => this.#toTheEnd().catch(tellFault) });
  #changes = new ChangesPanel(() => {
    this.#diffPages *= 2;
    this.#refreshTab();
  });
  #refreshReport = scheduled(() => this.#readReport(), this.#life.signal);
  #refreshTab = scheduled(() => this.#readTab(), this.#life.signal);

  /** `shell` has `setTitle(text)` and `refreshList()`. */
  constructor(id, shell) {
    const { signal } = this.#life;
    const act = (verb, body) => this.#act(verb, body);
    this.#id = id;
    this.#shell = shell;
    this.#composer = new Composer(id, act);
    this.#approval = new Approval(id, act, (text, hasFocus) => this.#composer.adopt(text, hasFocus));
    this.#timeline = new TimelinePanel({
      read: (count, until) => patiently(() => get(goalPath(id, "steps"), { count, until }, signal), signal),
      linkTo: (step) => `${linkToGoal(id)}/step/${step}`,
      onFork: (step) => this.#actions.fork(step),
      onEnd: () => this.#follow(this.#timeline.lastSeq),
      onFault: tellFault,
    });
    const timeline = [this.#timeline.element, this.#activity.element, this.#approval.element];
    this.#frame = new GoalFrame({
      base: linkToGoal(id),
      panels: { timeline, changes: this.#changes.element, flow: this.#flow.element, details: this.#details.element },
      lead: backLink(),
      actions: this.#actions.elements,
    });
    this.#frame.element.append(h("div.dock", this.#jump, this.#composer.element));
    const isLive = () => this.#frame.tab === "timeline" && this.#timeline.isAtTheEnd;
    this.#tail = new Tail(this.element, isLive, () => this.#showJump(), signal);
    fill(this.element, h("p.empty.late", "Loading the goal…"));
  }

  /** Resolves when that place is in view. */
  async go({ tab, step }) {
    const { signal } = this.#life;
    this.#frame.showTab(tab);
    if (!(await (this.#opened ??= this.#open(step))) || signal.aborted || tab !== this.#frame.tab) return;
    this.#refreshTab();
    this.#tail.release();
    if (step) await this.#timeline.reveal(step).catch(tellFault);
    else if (tab === "timeline" && this.#timeline.isAtTheEnd) this.#tail.hold();
    else scrollTo(0, 0);
    this.#showJump();
  }

  close() {
    this.#life.abort();
    this.#stream?.abort();
  }

  /** The list has seen the goal in this state. */
  hear(state) {
    if (this.#report && state !== this.#report.state) this.#refreshReport();
  }

  async #open(step) {
    const { signal } = this.#life;
    try {
      const steps = step ? this.#timeline.showFrom(Math.max(step - 5, 1)) : this.#timeline.showLatest();
      const [report] = await Promise.all([patiently(() => get(goalPath(this.#id), {}, signal), signal), steps]);
      if (signal.aborted) return false;
      this.#show(report);
      if (!this.#stream) this.#follow(report.last_seq);
      fill(this.element, this.#frame.element);
      return true;
    } catch (error) {
      if (!signal.aborted) this.#showFault(error);
      return false;
    }
  }

  #showFault(error) {
    const title = h("h1", { tabindex: -1 }, "This goal can’t be shown");
    fill(this.element, h("div.empty", title, h("p", inline(error.message)), h("p", h("a", { href: "#/" }, "All goals"))));
    this.close();
  }

  #follow(after) {
    this.#stream?.abort();
    if (this.#life.signal.aborted) return;
    this.#stream = new AbortController();
    follow(this.#id, after, (events) => this.#take(events), this.#stream.signal);
    this.#showJump();
  }

  #take(events) {
    const isUrgent = ({ type, data }) => CHANGES_THE_STATE.includes(type) || data.verdict === "ask";
    const touchesTheTab = this.#frame.tab === "flow" ? /^(stage|flow)\./ : /^workspace\./;
    this.#timeline.append(events, this.#tail.isHeld);
    if (this.#report) this.#activity.show(this.#report, events.at(-1));
    this.#refreshReport(events.some(isUrgent) ? 50 : 1500);
    if (events.some(({ type }) => touchesTheTab.test(type))) this.#refreshTab(500);
  }

  async #act(verb, body) {
    const hadFocus = this.#approval.element.contains(document.activeElement);
    clearNotice();
    try {
      const report = await post(goalPath(this.#id, verb), body);
      this.#acts++;
      if (report.notices?.length && verb !== "stop") tell(report.notices.join("\n"));
      this.#show(report);
      // Not the message box, which would open a phone's keyboard.
      if (hadFocus && !report.waiting) this.#activity.element.focus({ preventScroll: true });
      if (this.#frame.tab === "timeline" && this.#timeline.isAtTheEnd) this.#tail.hold();
    } finally {
      this.#refreshReport(300);
    }
  }

  async #readReport() {
    const { signal } = this.#life;
    const acts = this.#acts;
    try {
      const report = await patiently(() => get(goalPath(this.#id), {}, signal), signal);
      if (acts === this.#acts) this.#show(report); // else an action's own answer may be newer
    } catch (error) {
      if (error.status === 404) this.#showFault(error);
      else if (!signal.aborted) this.#refreshReport(LOOK_AT_REST_MS);
    }
  }

  async #readTab() {
    const { signal } = this.#life;
    if (this.#frame.tab === "changes") this.#changes.show(await readDiff(this.#id, this.#diffPages, signal));
    else if (this.#frame.tab === "flow") this.#flow.show(await readFlow(this.#id, signal));
  }

  #show(report) {
    if (this.#life.signal.aborted) return;
    const before = this.#report;
    this.#report = report;
    for (const part of [this.#frame, this.#details, this.#actions, this.#composer]) part.show(report);
    this.#activity.show(report, this.#timeline.lastEvent);
    this.#approval.show(report.waiting);
    this.#showJump();
    this.#shell.setTitle(oneLine(report.goal, 60));
    this.#refreshReport(isAtWork(report.state) ? LOOK_AT_WORK_MS : LOOK_AT_REST_MS);
    if (before && (before.state !== report.state || before.waiting?.call !== report.waiting?.call)) {
      announce(report.waiting ? `The goal needs you. ${report.waiting.reason}` : lookOf(report.state, report.verified).label);
      this.#shell.refreshList();
      this.#refreshTab();
    }
  }

  #showJump() {
    const isAsking = Boolean(this.#report?.waiting);
    const label = isAsking ? "Needs your answer" : "Latest";
    this.#jump.hidden = this.#tail.isHeld || (this.#frame.tab !== "timeline" && !isAsking);
    this.#jump.classList.toggle("primary", isAsking);
    if (this.#jump.textContent !== label) fill(this.#jump, icon("down"), label);
  }

  async #toTheEnd() {
    if (!this.#timeline.isAtTheEnd) await this.#timeline.showLatest();
    history.pushState(null, "", linkToGoal(this.#id));
    await this.go({ tab: "timeline" });
    (this.#approval.element.firstChild ?? this.#activity.element).focus({ preventScroll: true });
  }
}
