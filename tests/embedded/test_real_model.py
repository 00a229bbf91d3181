import sys
from pathlib import Path

import pytest

from tests.embedded.real_goal import run_and_check_log


@pytest.mark.real
@pytest.mark.timeout(300)
def test_a_goal_on_the_real_engine_leaves_a_valid_log(tmp_path):
    rx = Path(sys.executable).with_name("rx")
    printed = run_and_check_log(rx, tmp_path, {"HOME": str(tmp_path)})
    assert "Converting" in printed
    assert "llama_" not in printed
