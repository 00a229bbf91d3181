"""Which files are tests, judged by their paths."""

import re

_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)/"
    r"|(^|[/_.-])(tests?|specs?)([_.-][^/]*)?$|[a-z](Tests?|Spec)\.\w+$"
)


def is_a_test(path: str) -> bool:
    return bool(_TEST.search(path))
