"""Runs the real program, for the end-to-end tests and the benchmarks."""

import json
import os
import shutil
import socket as sockets
import subprocess
import tempfile
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("SECKILL_BUILD", ROOT / "build"))
BINARY = BUILD / "seckill-sim"
EXAMPLES = ROOT / "scenarios/services"
SHARED = ["scenarios", "tests"]
RESERVED = []
LEVELS = tomllib.loads((ROOT / "scenarios/play/levels.toml").read_text())["level"]
UNWINNABLE = ["fencing", "unique-index"]


def wait_until(holds, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := holds()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return value


class Sim:
    """Runs seckill-sim in a folder, with a TMPDIR of its own by which leftovers are known."""

    def __init__(self, folder, program=BINARY, timeout=300):
        self.program = program
        self.folder = Path(folder)
        self.tmp = self.folder / "tmp"
        self.tmp.mkdir()
        self.timeout = timeout
        self.env = {**os.environ, "TMPDIR": str(self.tmp), "LC_ALL": "C.UTF-8"}

    def start(self, words, *more, env=None, prefix=(), **options):
        arguments = [*words.split(), *map(str, more)]
        if arguments[:1] in (["service"], ["discover"]):
            for file in (self.folder / word for word in arguments if word.endswith(".toml")):
                assert not any(file.resolve().is_relative_to(ROOT / folder) for folder in SHARED), \
                    f"a service may write beside {file}, where other tests read, so run a copy"
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([*prefix, self.program, *arguments], text=True, cwd=self.folder,
                                env={**self.env, **(env or {})}, **options)

    def __call__(self, words, *more, code=None, **options):
        with self.start(words, *more, **options) as process:
            try:
                out, err = process.communicate(timeout=self.timeout)
            finally:
                process.kill()
        assert "Sanitizer" not in err and "runtime error" not in err, err
        assert code in (None, process.returncode), f"exit {process.returncode}\n{out}{err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def json(self, words, *more, **options):
        done = self(words, *more, "--json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def copy(self, source, to="."):
        """Copies a folder of the checkout, without what a build or a developer's run left in it."""
        return shutil.copytree(ROOT / source, self.folder / to, dirs_exist_ok=True,
                               ignore=shutil.ignore_patterns("target", "shop.db*", "__pycache__"))

    def example(self, name):
        """A file in our own copy of the example services."""
        folder = self.folder / "examples"
        if not folder.exists():
            self.copy(EXAMPLES, folder)
            (folder / "spring/target").symlink_to(EXAMPLES / "spring/target")
        return folder / name

    def processes(self):
        """Those that descend from our runs: by environment, or for redis-server by folder."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if (f"TMPDIR={self.tmp}\0".encode() in (entry / "environ").read_bytes()
                        or os.readlink(entry / "cwd").startswith(f"{self.tmp}/")):
                    found.append(int(entry.name))
            except OSError:
                pass
        return found

    def leftovers(self):
        return self.processes() + list(self.tmp.iterdir())


@contextmanager
def running(*words, **options):
    with subprocess.Popen(list(map(str, words)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def with_mounts(script):
    """The words that start a program after this script, with mounts that only they can see."""
    words = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*words, "true"]).returncode != 0:
        pytest.skip("this system does not let us make a mount namespace")
    return [*words, "sh", "-ec", f'{script}; exec "$@"', "-"]


@contextmanager
def redis_server(*options):
    """Yields the path of a new server's socket."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "redis.sock"
        with running("redis-server", "--port", 0, "--bind", "127.0.0.1", "--unixsocket", socket,
                     "--save", "", *options, cwd=folder, stdout=subprocess.DEVNULL):
            assert wait_until(lambda: subprocess.run(
                ["redis-cli", "-s", socket, "ping"], capture_output=True).returncode == 0)
            yield socket


@contextmanager
def proxy_to(socket):
    """Yields the proxy's port, and its process, whose output lists the lock commands."""
    with running(BUILD / "tests/proxy-stand", socket, stdout=subprocess.PIPE, text=True) as stand:
        yield int(stand.stdout.readline()), stand


def free_port():
    """It stays bound, so the system gives it to nobody else. A server can still listen on it."""
    RESERVED.append(holder := sockets.socket())
    holder.setsockopt(sockets.SOL_SOCKET, sockets.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


# Flags, and the exact violations for one buyer.
AIMED = [
    ("--lock setnx --fault slow@commit", "duplicate-order foreign-unlock"),
    ("--lock token --fault slow@commit", "duplicate-order"),
    ("--lock token --fault pause@release", "foreign-unlock"),
    ("--lock lua --fault pause@release", ""),
    ("--lock lua --fault pause@commit", "duplicate-order"),
    ("--lock lua --fault pause@commit --unique-index", ""),
    ("--lock lua --fault failover@commit", "duplicate-order"),
    ("--lock lua --fault crash@commit", ""),
    ("--lock lua --fault crash@commit --lease 1000m", "stuck-lock"),
    ("--lock two-step --fault crash@set-expiry", "stuck-lock"),
    ("--lock watchdog --fault slow@commit", ""),
    ("--lock watchdog --fault pause@commit", "duplicate-order"),
    ("--lock redlock --fault pause@commit", "duplicate-order"),
    ("--lock fenced-write --fault pause@commit", "duplicate-order"),
    ("--lock fenced --fault pause@commit", ""),
    ("--lock lua --fault evict", "duplicate-order"),
    ("--lock lua --fault error-reply", ""),
    ("--lock lua --fault late-request", ""),
    ("--lock setnx --fault late-request@release", "foreign-unlock"),
    ("--lock two-step --fault late-request", "stuck-lock"),
    ("--lock watchdog --fault error-reply@renew", "duplicate-order"),
    ("--lock watchdog --fault slow@renew", "duplicate-order"),
    ("--flow stream --fault error-reply@commit", ""),
    ("--flow queue --fault crash@commit", "lost-order"),
    ("--flow stream --fault crash@ack", ""),
]

# Flags for one buyer, and the cause of their duplicate order if they get one.
LOCK_SERVER_CASES = [
    ("--lock mysql --fault slow", ""),
    ("--lock mysql --fault pause", ""),
    ("--lock mysql --fault crash", ""),
    ("--lock mysql --fault restart", "lock-lost"),
    ("--lock mysql --fault lost-reply", ""),
    ("--lock mysql --fault error-reply@release", ""),
    ("--lock zookeeper --fault slow", ""),
    ("--lock zookeeper --fault pause", "lease-ended"),
    ("--lock zookeeper --fault crash", ""),
    ("--lock zookeeper --fault restart", ""),
    ("--lock zookeeper --fault lost-reply", ""),
    ("--lock zookeeper --fault error-reply@release", ""),
]

# The example service's environment and our flags, and a violation that must appear.
SERVICES = [
    ({"MISTAKE": "local-lock"}, "", "duplicate-order"),
    ({"MISTAKE": "bare-del"}, "", "foreign-unlock"),
    ({"MISTAKE": "get-then-del"}, "", "foreign-unlock"),
    ({"MISTAKE": "wrong-owner"}, "", "stuck-lock"),
    ({"MISTAKE": "stock-first"}, "", "stock-leak"),
    ({}, "", ""),
    ({}, "--fault pause", "duplicate-order"),
    ({"UNIQUE_INDEX": "1"}, "--fault pause", ""),
]
