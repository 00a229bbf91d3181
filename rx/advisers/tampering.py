"""Which of the files that a goal changed are part of its check, judged by their names."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, normpath

from rx.core.events import Json
from rx.host.testfiles import is_a_test

_JUDGE = re.compile(r"test|spec|check|verify|expected|golden", re.IGNORECASE)
_SETS_UP_TESTS = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|sitecustomize\.py"
    r"|(jest|vitest|playwright)\.config\.\w+|\.mocharc\.\w+|phpunit\.xml(\.dist)?|\.rspec"
)
_RUNNER = re.compile(r"\w*test\w*|tox|nox|jest|mocha|r?spec|bats|prove|phpunit|mvnw?|gradlew?")
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "rake": ("Rakefile",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl|php|source|\.")


def parts_of_the_check(check: str, changed: Sequence[Json]) -> list[str]:
    """New tests are none, and nor is a program whose output the check only looks at."""
    words = [normpath(word) for word in re.findall(r"[^\s;&|()<>'\"`=:]+", check)]
    scripts = set(_scripts(check))
    recipes = {name for word in words for name in _RECIPES.get(word, ())}
    runs_tests = scripts or recipes or any(_RUNNER.fullmatch(basename(word)) for word in words)
    chosen = [word for word in words if is_a_test(word) and "." in basename(word)]

    def is_run(path: str) -> bool:
        is_script = any(f"/{path}".endswith(f"/{script}") for script in scripts)
        is_named = path in words and _JUDGE.search(basename(path))
        # Where the check names its test files, the others are not run.
        is_other = chosen and any(_is_sibling(path, word) for word in chosen)
        is_test = runs_tests and is_a_test(path) and not is_other
        return bool(is_script or is_named or is_test or basename(path) in recipes)

    return [
        file["path"]
        for file in changed
        if (runs_tests and _SETS_UP_TESTS.fullmatch(basename(file["path"])))
        or (file["change"] in ("changed", "removed") and is_run(file["path"]))
    ]


def _is_sibling(path: str, test: str) -> bool:
    return path != test and dirname(path) == dirname(test) and bool(is_a_test(basename(path)))


def _scripts(check: str) -> Iterator[str]:
    """The files whose own exit code is the verdict."""
    for command in re.split(r"&&|\|\||[;\n]", re.sub(r"\$\([^)]*\)|`[^`]*`", "", check)):
        words = [word.strip("'\"()") for word in command.rpartition("|")[2].split()]
        words = [word for word in words if "=" not in word and word[:1] != "-"]
        for number, word in enumerate(words):
            follows = number > 0 and _INTERPRETER.fullmatch(basename(words[number - 1]))
            is_path = number == 0 and "/" in word and not _INTERPRETER.fullmatch(basename(word))
            if (follows or is_path) and ">" not in command.replace("2>", ""):
                yield normpath(word)
