"""A flow's stages: as they go by in a transcript, and as they stand."""

from rx.app.lineage import FLOW_STARTED, RX, is_sub_run
from rx.cli.output import formats
from rx.cli.output.screen import Style, out
from rx.core.events import Event, Json
from rx.flows import ledger
from rx.flows.expressions import as_text

_LINE_CHARS, _ARTIFACT_CHARS = 200, 2400
_STYLES: dict[str, Style] = {"done": "green", "failed": "red", "not run": "dim", "on call": "dim"}
_MARKS = {"done": "✓", "failed": "✗", "not run": "○", "on call": "○", "running": "●"}


class StageLines:
    def __init__(self, *, full: bool) -> None:
        self._full = full
        self._branches: dict[str, str] = {}  # by run
        self._modelled: set[str] = set()
        self._branch: str | None = None  # whose step was shown last
        self._artifacts: set[str] = set()  # the runs whose artifact is no text that was shown

    def recall(self, event: Event) -> None:
        if event.type != "run.configured" or not is_sub_run(event.run):
            return
        if branch := event.data["options"].get("branch"):
            self._branches[event.run] = branch
        if event.data["model"].get("provider") != RX:
            self._modelled.add(event.run)

    def has_a_model(self, run: str) -> bool:
        return run in self._modelled

    def turn_to(self, run: str) -> bool:
        """True if a line now says that what follows is another branch's."""
        before, self._branch = self._branch, self._branches.get(run)
        if self._branch in (None, before):
            return False
        *_, number, _ = str(self._branch).split(".")
        out.line(out.paint(f"[branch {number}]", "cyan"))
        return True

    def show(self, event: Event) -> None:
        kind, data = event.type, event.data
        if kind == FLOW_STARTED and data["round"] > 1:
            out.line(out.paint(f"The flow {data['name']} starts again.", "dim"))
        elif kind == ledger.STARTED:
            self._branch = None
            role = f" ({data['role']})" * (data["role"] not in ("", data["stage"]))
            out.line(out.paint(f"{'▸' if out.has_symbols else '>>'} {event.run}{role}", "bold"))
        elif kind == ledger.JUDGED and data["verdict"] == "reject":
            self._say(f"{event.run}: rejected ({data['phase']}). {data['reason']}", "yellow")
        elif kind == ledger.JUDGED and "artifact" in data:
            self._artifacts.add(event.run)
        elif kind == ledger.RANKED and data["winner"]:
            order = ", ".join(map(str, data["order"]))
            self._say(f"Branch {data['winner']} wins. The order is {order}.", "dim")
        elif kind == ledger.FINISHED:
            self._show_end(event.run, data)

    def _show_end(self, run: str, data: Json) -> None:
        artifact = f"{data['produces']}: {as_text(data['artifact'])}"
        if data["status"] == "failed":
            self._say(f"{run} failed. {data['reason']}", "red")
        elif data["status"] == "defaulted":
            self._say(f"{run} failed, so its default holds. {artifact}", "yellow")
        elif run in self._artifacts:
            self._say(artifact, "dim", _ARTIFACT_CHARS)
        self._artifacts.discard(run)

    def _say(self, text: str, style: Style, most: int = _LINE_CHARS) -> None:
        out.line(out.paint(text if self._full else formats.one_line(text, most), style))


def draw_stages(flow: Json, indent: int) -> None:
    stages = flow["stages"]
    width = max(len(stage["name"]) + 2 * stage["depth"] for stage in stages)
    for stage in stages:
        state, visits = stage["state"], stage["visits"]
        mark = _MARKS.get(state, "■") if out.has_symbols else "-"
        name = f"{'  ' * stage['depth']}{mark} {stage['name']}".ljust(width + 2)
        notes = [f"{len(visits)} times"] * (len(visits) > 1)
        for last in visits[-1:]:
            notes += [formats.count(len(last["rejections"]), "rejection")] * bool(
                last["rejections"]
            )
            notes += [f"branch {last['winner']} won"] * bool(last["winner"])
            notes += [formats.one_line(last["said"], 60)] * bool(last["said"])
        standing = out.paint(f"{name}  {state:<9}", _STYLES.get(state, "yellow"))
        out.line(f"{' ' * indent}{standing}  {out.paint(', '.join(notes), 'dim')}".rstrip())
