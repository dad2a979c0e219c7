import pytest

from harness import Sim


@pytest.fixture
def sim(tmp_path):
    """Every test also checks that no process and no temporary file outlives its runs."""
    folder = tmp_path / "a folder 秒杀"
    folder.mkdir()
    runner = Sim(folder)
    yield runner
    assert runner.leftovers() == []
