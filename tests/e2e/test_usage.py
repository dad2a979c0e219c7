import re

import pytest

COMMANDS = "run audit check explore replay matrix demo play service grade init list doctor".split()


@pytest.mark.parametrize("words, cause", [
    ("", "name a command"),
    ("runn", "choose from: run, audit"),
    ("run --lok lua", "--lok"),
    ("run --lock luaa", "choose from: none, mutex, two-step"),
    ("run --flow x", "stock-first"),
    ("run --fault boom", "lost-reply"),
    ("run --fault slow@nowhere", "count-orders"),
    ("run --expect dup", "duplicate-order"),
    ("run --expect clean,oversold", "--expect"),
    ("run --nodes 0", "--nodes"),
    ("run --nodes 65", "--nodes"),
    ("run --nodes two", "--nodes"),
    ("run --nodes 64 --threads 65", "--threads"),
    ("run --users 10000000", "--users"),
    ("run --stock -1", "--stock"),
    ("run --lease 300", "--lease"),
    ("run --lease 500us", "--lease"),
    ("run --fault pause --lease 31s", "--lease"),
    ("run --flow queue --lock lua", "--lock"),
    ("run --fault slow@set-expiry", "set-expiry"),
    ("run --lock synchronized", "Did you mean 'mutex'?"),
    ("run --lock Redisson", "Did you mean 'watchdog'?"),
    ("run --node 3", "Did you mean '--nodes'?"),
    ("run --nodes", "--nodes needs a value"),
    ("replay", "TRACE is required"),
    ("run --balance iphash", "Did you mean 'ip-hash'?"),
    ("run --flow nested --lock mutex", "not reentrant"),
    ("demo 0", "numbered from 1"),
    ("demo mutx", "Did you mean 'mutex-one-node'?"),
    ("demo synchronized", "Did you mean 'mutex-one-node'?"),
    ("demo redlock", "Did you mean 'redlock-debate'?"),
    ("matrix --lock synchronised", "Did you mean 'mutex'?"),
    ("run --fault clock", "Did you mean 'clock-jump'?"),
    ("run --expect duplicate_order", "Did you mean 'duplicate-order'?"),
    ("matrix --forbid stuck", "Did you mean 'stuck-lock'?"),
    ("run --lang zh_CN", "Did you mean 'zh'?"),
    ("grade unlok a.lua", "Did you mean 'unlock'?"),
    ("run --reserve-replies 1,0,2", "needs --reserve"),
    ("run --lock mutex --fault clock-jump", "has no key in Redis"),
    ("explore --flow stream --fault partition", "has no key in Redis"),
    ("explore --lock zookeeper --fault partition", "is not kept there"),
    ("run --fault clock-jump --redis unix:///nowhere", "--redis"),
    ("run --lang zh --lock redisson", "你是想写 'watchdog' 吗"),
    ("run --lang zh --nodes 0", "--nodes: 必须是 1 到 64 之间的整数"),
    ("run --lang zh --expect clean,oversold", "不能两者都给"),
    ("run --lock mutex --fault lost-reply", "no call that this fault can strike"),
    ("run --fault restart --redis unix:///nowhere", "--redis"),
    ("run --fault failover --redis unix:///nowhere", "--redis"),
    ("run --lock redlock --redis unix:///nowhere", "--redis"),
    ("run --lock script --redis unix:///nowhere", "--redis"),
    ("run --redis localhost", "redis://"),
    ("run --release unlock.lua", "--lock script"),
    ("run --lock script --release missing.lua", "missing.lua"),
    ("run missing.toml", "missing.toml"),
    ("run --out /dev/null", "--out"),
    ("run --junit .", "--junit"),
    ("run --out kept --junit kept/result.json", "--junit"),
    ("matrix --lock lua --fault pause@set-expiry", "cannot apply"),
    ("run --lang fr", "en, zh"),
    ("explore --users 5000", "--users"),
    ("explore --strategy best", "exhaustive, random"),
    ("demo nothing", "overselling, optimistic-guard"),
    ("check", "--built-in"),
    ("check tmp", "no .toml files"),
    ("audit missing.sqlite", "missing.sqlite"),
])
def test_bad_usage_names_its_cause_and_starts_nothing(sim, words, cause):
    done = sim(words, code=2, env={"PATH": "/nowhere"})
    assert cause in done.stderr
    assert done.stdout == ""


def test_a_name_that_is_near_to_none_gets_no_suggestion(sim):
    assert "Did you mean" not in sim("run --lock spinning", code=2).stderr


def test_all_of_help_and_list_is_translated(sim):
    def entries(words, language):
        text = sim(f"{words} --lang {language}", code=0).stdout
        return {" ".join(entry.split()) for entry in re.split(r"\n(?!   )", text)} - {""}

    for words in ["list", "--help"] + [f"{command} --help" for command in COMMANDS]:
        assert entries(words, "en") & entries(words, "zh") <= {"setnx SETNX"}, words


def test_help_fits_the_screen_and_names_everything_listed(sim):
    listed = sim.json("list", code=0)
    assert sim("--version", code=0).stdout.startswith("seckill-sim ")
    for command in COMMANDS:
        assert max(map(len, sim(f"{command} --help", code=0).stdout.splitlines()[2:])) <= 80
    text = sim("run --help").stdout
    for kind in "locks", "flows", "faults":
        assert [name for name in listed[kind] if name not in text] == []
    assert max(map(len, sim("list").stdout.splitlines())) <= 80


@pytest.mark.parametrize("command", ["run", "explore"])
def test_help_states_the_defaults_of_its_own_command(sim, command):
    text = " ".join(sim(f"{command} --help").stdout.split())
    config = sim.json(command, code=0)["config"]
    for name in "nodes", "users", "retries":
        assert re.search(rf"--{name} N [^(]*\(default (\d+)\)", text)[1] == str(config[name])


def test_help_offers_a_service_only_the_faults_that_it_takes(sim):
    text = sim("service --help").stdout
    for fault in sim.json("list")["faults"]:
        done = sim(f"service --fault {fault}", sim.example("shop.toml"),
                   "--redis-server", "/nowhere")
        assert done.returncode == (4 if fault in text else 2), fault
