"""`doctor`, on this machine and on machines that are made to lack something."""

import os
import re
import shutil
import subprocess

from harness import with_mounts

SUDO = "" if os.geteuid() == 0 else "sudo "
WSL = {"WSL_DISTRO_NAME": "Ubuntu"}

# Watches a system call of its own process, as WSL does with mirrored networking.
WATCHED = ["/usr/bin/python3", "-c", """
import ctypes, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
allow, notify = 0x7fff0000, 0x7fc00000
rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
seccomp.seccomp_rule_add(rules, notify, seccomp.seccomp_syscall_resolve_name(b"acct"), 0)
assert seccomp.seccomp_load(rules) == 0
os.set_inheritable(seccomp.seccomp_notify_fd(rules), True)
os.execv(sys.argv[1], sys.argv[1:])
"""]


def rows_of(done):
    """From each part's name to its state and its text."""
    rows = re.findall(r"^  (\S+) +(\S+) +(.*(?:\n   .*)*)", done.stdout, re.M)
    return {name: (state, " ".join(text.split())) for state, name, text in rows}


def test_the_machine_of_the_tests_has_everything(sim):
    done = sim("doctor", code=0)
    rows = rows_of(done)
    assert done.stdout.startswith("READY")
    assert {name: state for name, (state, _) in rows.items()} == dict.fromkeys(
        "TMPDIR Redis Guard Java javac Maven MySQL PostgreSQL RabbitMQ ZooKeeper".split(), "ok")
    version = subprocess.check_output(["redis-server", "--version"], text=True)
    assert rows["Redis"][1].endswith(" " + re.search(r"v=(\S+)", version)[1])
    assert re.search(r"java \d+", rows["Java"][1])


def test_without_redis_it_is_not_ready_and_gives_the_command(sim):
    english, chinese = (sim(f"doctor --lang {language}", code=4, env={"PATH": "/nowhere"})
                        for language in ("en", "zh"))
    assert english.stdout.startswith("NOT READY") and chinese.stdout.startswith("未就绪")
    for done, missing in (english, "missing"), (chinese, "缺少"):
        state, text = rows_of(done)["Redis"]
        assert state == missing and text.endswith(f" {SUDO}apt install redis-server")
        assert max(map(len, done.stdout.splitlines())) <= 80


def test_with_redis_alone_it_is_ready_and_names_each_other_package(sim):
    (sim.folder / "redis-server").symlink_to(shutil.which("redis-server"))
    bare = with_mounts("for folder in /usr/sbin /usr/lib/postgresql /usr/lib/rabbitmq; do "
                       f"mount -t tmpfs none $folder; done; PATH='{sim.folder}'")
    rows = rows_of(sim("doctor", code=0, prefix=bare))
    for name, package in [("Java", "jdk-headless"), ("javac", "jdk-headless"), ("Maven", "maven"),
                          ("MySQL", "mariadb-server"), ("PostgreSQL", "postgresql"),
                          ("RabbitMQ", "rabbitmq-server"), ("ZooKeeper", "libzookeeper-java")]:
        state, text = rows[name]
        assert state == "missing" and package in text.split("apt install ")[1], name


def test_a_program_that_does_not_start_is_unusable(sim):
    for name in "redis-server", "java":
        sim.write(name, "#!/bin/sh\necho out of order\nexit 1\n").chmod(0o755)
    rows = rows_of(sim("doctor", code=4, env={"PATH": str(sim.folder)}))
    assert rows["Redis"][0] == rows["Java"][0] == "unusable"
    assert "out of order" in rows["Redis"][1]


def test_a_temporary_folder_that_is_not_there_is_named(sim):
    state, text = rows_of(sim("doctor", code=4, env={"TMPDIR": "/nowhere"}))["TMPDIR"]
    assert state == "unusable" and "/nowhere" in text


def test_where_the_guard_cannot_work_it_says_what_to_change(sim):
    state, text = rows_of(sim("doctor", code=0, prefix=WATCHED, env=WSL))["Guard"]
    assert state == "unusable" and "networkingMode=nat" in text
    state, text = rows_of(sim("doctor --lang zh", code=0, prefix=WATCHED, env=WSL))["连接守卫"]
    assert state == "不可用" and "镜像网络" in text.replace(" ", "")
    state, text = rows_of(sim("doctor", code=0, prefix=WATCHED))["Guard"]
    assert state == "unusable" and ("guard = false" in text or "microsoft" in os.uname().release)


def test_in_wsl_it_points_out_what_is_on_a_windows_drive(sim):
    drive = with_mounts("mount -t tmpfs none /mnt; mkdir -p /mnt/c/maven; cd /mnt/c; "
                        "cp /bin/true maven/mvn; PATH=/mnt/c/maven:$PATH")
    rows = rows_of(sim("doctor", code=0, prefix=drive, env=WSL))
    assert rows["Folder"][0] == "slow"
    assert rows["Maven"][0] == "unusable" and rows["Maven"][1].endswith("apt install maven")
    assert "Folder" not in rows_of(sim("doctor", code=0, env=WSL))
