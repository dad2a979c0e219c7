import json
import os
import resource
import signal
from pathlib import Path

import pytest
import redis

from harness import free_port, redis_server, wait_until, with_mounts

LONG_RUN = "run --users 1000000 --stock 1000000 --attempts 1"


def nodes_of(sim):
    """Waits for both nodes to have started their threads."""
    def threaded():
        found = [pid for pid in sim.processes()
                 if len(list(Path(f"/proc/{pid}/task").glob("*"))) > 8]
        return found if len(found) == 2 else []
    assert wait_until(threaded)
    return threaded()


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def test_a_missing_redis_server_names_the_remedy(sim):
    assert "apt install redis-server" in sim("run", code=4, env={"PATH": "/nowhere"}).stderr
    sim("explore", code=0, env={"PATH": "/nowhere"})


def test_the_private_mariadb_starts_where_no_host_name_resolves(sim):
    sim.write("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
    no_names = with_mounts("mount --bind /dev/null /etc/hosts; "
                           "mount --bind nsswitch.conf /etc/nsswitch.conf")
    assert sim.json("run --lock mysql --users 1", code=0, prefix=no_names)["verdict"] == "clean"


def test_own_redis_keeps_its_keys_and_its_password(sim):
    port = free_port()
    with redis_server("--port", port, "--requirepass", "p@ss/word") as socket:
        client = redis.Redis(unix_socket_path=str(socket), password="p@ss/word", db=2)
        client.set("lock:order:1", "theirs")
        url = f"redis://:p%40ss%2Fword@127.0.0.1:{port}/2"
        runs = [sim.start(f"run -v --json --out kept{n} --redis {url} {flags}", stderr=log)
                for n, flags in enumerate(["", "--flow stream"])
                for log in [open(sim.folder / f"log{n}", "w")]]
        assert [json.loads(run.communicate()[0])["orders"] for run in runs] == [100, 100]
        assert client.keys() == [b"lock:order:1"]
        assert "cmdstat_flushdb" not in client.info("commandstats")
        for path in [*sim.folder.glob("kept*/*"), *sim.folder.glob("log*")]:
            assert b"p%40ss" not in path.read_bytes() and b"p@ss" not in path.read_bytes()
        wrong = sim(f"run --redis redis://:hunter2@127.0.0.1:{port}", code=4).stderr
        assert "password" in wrong and "hunter2" not in wrong
        assert "password" in sim(f"run --redis unix://{socket}", code=4).stderr
    assert "cannot reach" in sim(f"run --redis {url}", code=4).stderr


def test_a_full_disk_is_no_verdict(sim):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    assert "disk space" in sim("run --users 5000", code=4, preexec_fn=small_disk).stderr


def test_limits_on_threads_are_named(sim):
    def small_memory():
        resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
    assert "ulimit" in sim("run --nodes 1 --threads 4096", code=4, preexec_fn=small_memory).stderr


def test_limits_of_64_by_64_threads_work(sim):
    assert sim.json("run --nodes 64 --threads 64", code=0)["orders"] == 100


def test_a_node_that_dies_unasked_is_no_verdict(sim):
    with sim.start(LONG_RUN) as run:
        os.kill(nodes_of(sim)[0], signal.SIGKILL)
        assert "died unasked" in run.communicate()[1]
    assert run.returncode == 4


@pytest.mark.parametrize("flags", ["", "--fault pause --lease 30s"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_an_interrupt_or_a_kill(sim, flags, ending):
    with sim.start(f"{LONG_RUN} {flags} --out kept") as run:
        nodes = nodes_of(sim)
        assert not flags or wait_until(lambda: "T" in map(state_of, nodes))
        run.send_signal(ending)
        run.communicate()
    if ending == signal.SIGKILL:
        assert wait_until(lambda: not sim.leftovers())
    else:
        assert run.returncode == 130
    assert list(sim.folder.glob("kept/*")) == []


def test_eight_runs_in_one_folder_do_not_disturb_each_other(sim):
    runs = [sim.start(f"run --json --out kept --stock {stock}") for stock in range(1, 9)]
    assert [json.loads(run.communicate()[0])["orders"] for run in runs] == list(range(1, 9))
    kept = json.loads((sim.folder / "kept/result.json").read_text())
    assert sim.json("audit kept/ledger.sqlite", code=0)["orders"] == kept["orders"]
