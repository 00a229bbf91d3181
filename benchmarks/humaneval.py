"""HumanEval as goals, beside one plain completion a problem.

python -m benchmarks.humaneval suite PROBLEMS.jsonl -n 40 > humaneval.toml
python -m benchmarks.humaneval complete PROBLEMS.jsonl -n 40 -m MODEL
"""

import argparse
import ast
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tomlkit

from rx.app.bench.goals import for_a_model
from rx.app.bench.scoring import Examiner, confinement, lay_out
from rx.app.config.layers import chosen_model, load_config
from rx.app.options import Options
from rx.bench.statistics import rate
from rx.bench.suite import VERSION, Goal, Suite, python_command
from rx.core.errors import ModelUnavailable, RxError, UsageError
from rx.core.events import ModelFailed
from rx.core.history import Message
from rx.core.interrupt import Interrupt
from rx.core.prompt import Request
from rx.host.text import decode_text
from rx.models.connect import open_model

_TIMEOUT_S, _REPLY_TOKENS = 20, 768
_TASK = (
    "Complete this Python function. Reply with all of it, in one code block.\n\n```python\n{}```"
)


class Problem(NamedTuple):
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str

    @property
    def name(self) -> str:
        return re.sub("[^a-z0-9]+", "-", self.task_id.lower())

    @property
    def hidden_test(self) -> str:
        # The prompt comes first, since some tests call its helpers.
        imported = f"from solution import {self.entry_point}"
        return f"{self.prompt}\n{imported}\n{self.test}\ncheck({self.entry_point})\n"


def read_problems(path: Path, count: int) -> list[Problem]:
    try:
        lines = [line for line in decode_text(path.read_bytes()).split("\n") if line.strip()]
        rows = map(json.loads, lines[:count])
        problems = [Problem(*(row[field] for field in Problem._fields)) for row in rows]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"Could not read {path} ({error!r}). Name HumanEval's JSONL.") from error
    if not 0 < len(problems) == count:
        raise UsageError(f"{path} holds {len(lines)} problems. Give -n a number from 1 to that.")
    return problems


def passes(examiner: Examiner, solution: str, test: str) -> bool:
    files = {"solution.py": solution}
    goal = Goal("", "", (), files, None, (), python_command(test), None, _TIMEOUT_S)
    with tempfile.TemporaryDirectory() as folder:
        lay_out(goal, Path(folder))
        return examiner.test(goal, Path(folder)).status == "ok"


def examples(problem: Problem) -> Iterator[str]:
    """The docstring's calls and their results, as doctests or as `f(1) => 2`, made into asserts."""
    call = rf"\b({problem.entry_point}\(.*?\))"
    arrow = r"[ \t]*(?:\n|#?[ \t]*(?:=+>|->|➞|==?|(?:should )?returns?))"
    for found in re.finditer(rf"{call}{arrow}[ \t]*(.+)", problem.prompt):
        try:
            ast.parse(found[1])
            wanted = ast.literal_eval(found[2].strip().rstrip("."))
        except (SyntaxError, ValueError):
            continue
        yield f"got = {found[1]}\nassert got == {wanted!r}, got\n"


def goal_table(problem: Problem, examiner: Examiner) -> dict[str, object]:
    solved = problem.prompt + problem.canonical_solution
    head = f"from solution import {problem.entry_point}\n"
    # A few docstrings are wrong, and a check must not turn a right answer away.
    sound = [one for one in examples(problem) if passes(examiner, solved, head + one)]
    if not sound:
        print(f"{problem.task_id} has no usable example: its check only imports.", file=sys.stderr)
    return {
        "name": problem.name,
        "goal": f"Implement {problem.entry_point} in solution.py, as its docstring describes.",
        "check": "python3 examples.py",
        "protect": ["examples.py"],
        "python_test": problem.hidden_test,
        "solution": f"cat > solution.py <<'END_OF_SOLUTION'\n{solved}\nEND_OF_SOLUTION\n",
        "timeout_s": _TIMEOUT_S,
        "files": {"solution.py": problem.prompt, "examples.py": "\n".join([head, *sound])},
    }


def program_in(reply: str, problem: Problem) -> str:
    """A reply holds the whole function or only its body, in a code block or bare."""
    blocks = re.findall(r"```[^\n]*\n(.*?)(?:```|\Z)", reply, re.S) or [reply]
    code = next((block for block in blocks if f"def {problem.entry_point}" in block), blocks[0])
    return f"{problem.prompt}\n{code}"


def complete(problems: list[Problem], flags: Options, examiner: Examiner) -> None:
    def say(text: str) -> None:
        print(text, file=sys.stderr)

    choice, verdicts = chosen_model(for_a_model(flags, load_config(Path.cwd(), say))), []
    with open_model(choice, say=say) as connection:
        # With no tools, envelope mode only caps the reply, and samples as a goal's first attempt.
        model = connection.spec | {"tool_mode": "envelope", "max_output_tokens": _REPLY_TOKENS}
        for problem in problems:
            request = Request(model, "", [], (Message("user", _TASK.format(problem.prompt)),))
            while isinstance(
                reply := connection.model.reply(request, lambda *_: None), ModelFailed
            ):
                if reply.retry_in_s is None:
                    raise ModelUnavailable(reply.error)
            solved = passes(examiner, program_in(reply.text, problem), problem.hidden_test)
            verdicts.append(solved)
            run = {"type": "run", "goal": problem.name, "solved": solved, **reply.usage}
            run |= {"seconds": reply.duration_ms / 1000, "reply": reply.text}
            print(json.dumps(run), flush=True)
    share = {"count": sum(verdicts)} | rate([[solved] for solved in verdicts])._asdict()
    print(json.dumps({"type": "summary", "goals": len(problems), "solved": share}))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=("suite", "complete"))
    parser.add_argument("problems", type=Path)
    parser.add_argument("-n", type=int, default=40, help="how many problems, from the first")
    parser.add_argument("-m", "--model")
    parser.add_argument("--base-url")
    given = parser.parse_args()
    try:
        problems = read_problems(given.problems, given.n)
        examiner = Examiner(confinement(Suite([given.problems.resolve()], [])), Interrupt())
        if given.job == "complete":
            complete(problems, Options(model=given.model, base_url=given.base_url), examiner)
        else:
            goals = [goal_table(problem, examiner) for problem in problems]
            hide = [str(given.problems.resolve())]  # it holds the tests too
            print(tomlkit.dumps({"version": VERSION, "hide": hide, "goals": goals}), end="")
    except RxError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main())
