import pytest

from tests.chat.support import Scripts


@pytest.fixture
def scripts(server):
    return Scripts(server)
