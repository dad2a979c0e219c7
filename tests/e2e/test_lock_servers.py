"""The mysql and zookeeper locks, on their real servers."""

import os
import shutil
import signal

import pytest

from harness import LOCK_SERVER_CASES, Sim, wait_until

NO_SERVERS = "--db-server /nowhere --zookeeper-jar /nowhere"


@pytest.mark.parametrize("lock", ["mysql", "zookeeper"])
def test_the_default_sale_sells_out_cleanly(tmp_path, lock):
    folder = tmp_path / "秒杀 sale"
    folder.mkdir()
    sim = Sim(folder)
    result = sim.json(f"run --lock {lock} --out kept", code=0)
    assert (result["orders"], result["max_orders_per_user"]) == (100, 1)
    assert result["outcomes"]["lock-held"] > 0
    assert sim.json("audit kept/ledger.sqlite", code=0)["outcomes"] == result["outcomes"]
    assert not sim.leftovers()


@pytest.mark.parametrize("lock", ["mysql", "zookeeper"])
def test_a_waiter_gets_the_lock_of_a_holder_that_crashed(sim, lock):
    result = sim.json(f"run --lock {lock} --users 1 --fault crash --wait 20s --lease 2s", code=0)
    assert result["orders"] == 1
    assert "lock-held" not in result["outcomes"]
    assert "stuck-lock" not in result["not_checked"]


@pytest.mark.parametrize("flags, cause", LOCK_SERVER_CASES)
def test_each_fault_on_the_real_server(sim, flags, cause):
    result = sim.json(f"run --users 1 {flags} --out kept", code=int(bool(cause)))
    assert result["causes"] == ({"duplicate-order": cause} if cause else {})
    assert result["orders"] == (2 if cause else 1)
    assert sim.json("audit kept/ledger.sqlite")["causes"] == result["causes"]


@pytest.mark.parametrize("lock, fault", [("mysql", "evict"), ("zookeeper", "failover")])
def test_a_fault_of_redis_is_refused(sim, lock, fault):
    for command in "run", "explore":
        assert "fault of Redis" in sim(f"{command} --lock {lock} --fault {fault}", code=2).stderr


def test_a_missing_server_is_named_and_the_rest_goes_on(sim):
    assert "mariadb-server" in sim(f"run --lock mysql {NO_SERVERS}", code=4).stderr
    assert "libzookeeper-java" in sim(f"run --lock zookeeper {NO_SERVERS}", code=4).stderr
    only_redis = {"PATH": os.path.dirname(sim.write("bin/empty", ""))}
    os.symlink(shutil.which("redis-server"), sim.folder / "bin/redis-server")
    assert "find java" in sim("run --lock zookeeper", code=4, env=only_redis).stderr
    sim(f"run --nodes 2 --lock lua {NO_SERVERS}", code=0, env=only_redis)
    text = sim(f"matrix --live --lock zookeeper --attempts 2 {NO_SERVERS}", code=0).stdout
    assert "not confirmed on real processes" in " ".join(text.split())
    assert list(sim.json(f"demo 1 three-kinds {NO_SERVERS}", code=0)["skipped"]) == ["three-kinds"]
    sim(f"demo three-kinds {NO_SERVERS}", code=4)


@pytest.mark.parametrize("flags, words", [
    ("--lock mysql --threads 300", "limit of 512"),
    ("--lock zookeeper --lease 50ms", "at least 100ms"),
    ("--lock zookeeper --fault restart --lease 500ms", "at least 2000ms"),
    ("--lock zookeeper --fault pause --lease 900ms --stall 700ms", "last heartbeat")])
def test_a_sale_past_a_real_servers_limit_is_refused(sim, flags, words):
    assert words in " ".join(sim(f"run {flags}", code=2).stderr.split())


def test_a_search_has_no_such_limit(sim):
    text = sim("matrix --lease 50ms --attempts 2 --fault pause", code=0).stdout
    assert "zookeeper" in text
    text = sim("matrix --live --lock zookeeper --lease 50ms --attempts 2", code=0).stdout
    assert "at least 100ms" in " ".join(text.split())
    pause = "explore --lock zookeeper --fault pause --attempts 2 --lease 900ms --stall"
    assert "duplicate-order" in sim.json(f"{pause} 601ms", code=1)["violations"]
    assert sim.json(f"{pause} 600ms")["violations"] == {}


def test_the_built_in_check_passes_with_only_redis(sim):
    result = sim.json(f"check --built-in {NO_SERVERS} --junit tests.xml", code=0)
    assert (sim.folder / "tests.xml").read_text().count("<skipped ") == len(result["skipped"])
    assert {name.split("/")[1].split("-")[0] for name in result["skipped"]} == {
        "mysql", "zookeeper"}


@pytest.mark.parametrize("lock, server", [
    ("mysql", b"--skip-networking"), ("zookeeper", b"zoo.cfg")])
def test_no_server_outlives_a_kill(sim, lock, server):
    def is_running():
        for pid in sim.processes():
            try:
                with open(f"/proc/{pid}/cmdline", "rb") as words:
                    if server in words.read():
                        return True
            except OSError:
                pass
    with sim.start(f"run --lock {lock} --fault pause --lease 30s") as run:
        assert wait_until(is_running, 60)
        run.send_signal(signal.SIGKILL)
        run.communicate()
    assert wait_until(lambda: not sim.leftovers())
