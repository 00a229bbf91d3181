from tests.extending.conftest import configure, plug

__all__ = ["configure", "plug"]
