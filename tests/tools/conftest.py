from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.tools.harness import Bench


@pytest.fixture
def bench(tmp_path: Path) -> Iterator[Bench]:
    bench = Bench(tmp_path)
    yield bench
    bench.tools.close()
