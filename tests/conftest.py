import os
import re
import zlib

import pytest

from harness import Sim
from quick_postgres import quick_postgres
from suites import QUICK, SANITIZED, SEARCHES, SOAK


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The slow tests of services come first and mixed, so that the workers finish together."""
    for item in items:
        for mark, patterns in ("soak", SOAK), ("sanitized", SANITIZED):
            if re.search("|".join(patterns), item.nodeid):
                item.add_marker(mark)
        if re.search(SEARCHES, item.nodeid) and not re.search("|".join(QUICK), item.nodeid):
            item.add_marker("slow")

    def place(item):
        is_slow = re.match("test_(discover|demo|service(?!_restore))", item.path.name)
        return (0, zlib.crc32(item.nodeid.encode())) if is_slow else (1, 0)
    items.sort(key=place)


@pytest.fixture(scope="session")
def postgres_folder():
    with quick_postgres() as folder:
        yield folder


@pytest.fixture
def sim(tmp_path, postgres_folder):
    """Every test also checks that no process and no temporary file outlives its runs."""
    folder = tmp_path / "a folder 秒杀"
    folder.mkdir()
    runner = Sim(folder)
    runner.env["PATH"] = f"{postgres_folder}:{os.environ['PATH']}"
    yield runner
    assert runner.leftovers() == []


@pytest.fixture(scope="session")
def shared_browser():
    from browser import chromium  # Only the tests of pages need Selenium.
    with chromium() as running:
        yield running


@pytest.fixture
def browser(shared_browser):
    """Every test also checks that its pages log no error and fetch nothing."""
    yield shared_browser
    assert shared_browser.complaints() == []


@pytest.fixture(scope="session")
def output_of(tmp_path_factory):
    """The --out folder of a command, which is run once for all the tests that only read it."""
    folders = {}

    def folder_of(words):
        if words not in folders:
            runner = Sim(tmp_path_factory.mktemp("output"))
            runner(f"{words} --out kept")
            folders[words] = runner.folder / "kept"
        return folders[words]
    return folder_of
