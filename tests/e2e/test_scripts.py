import pytest

COMPARE = "if redis.call('get', KEYS[1]) == ARGV[{}] then\n  return redis.call('del', KEYS[1])\nend"
BARE_DEL = "return redis.call('del', KEYS[1])"
NO_EXPIRY = "return redis.call('setnx', KEYS[1], ARGV[1])"
RENEW = "return redis.call('pexpire', KEYS[1], ARGV[2])"


@pytest.mark.parametrize("command", ["run --users 1", "explore"])
@pytest.mark.parametrize("role, source, fault, violations", [
    ("release", COMPARE.format(1), "", []),
    ("release", COMPARE.format(1), "--fault pause@release", []),
    ("release", BARE_DEL, "--fault pause@release", ["foreign-unlock"]),
    ("release", COMPARE.format(2), "", ["stuck-lock"]),
    ("acquire", NO_EXPIRY, "--fault crash", ["stuck-lock"]),
    ("renew", RENEW, "--fault slow", []),
])
def test_both_engines_grade_a_script_alike(sim, command, role, source, fault, violations):
    script = sim.write("my 锁.lua", "\ufeff-- 释放锁\r\n" + source.replace("\n", "\r\n"))
    result = sim.json(f"{command} --lock script {fault} --{role}", script)
    assert list(result["violations"]) == violations
    assert result["exit_code"] == len(violations)


@pytest.mark.parametrize("command", ["run --users 1 --attempts 2", "explore"])
@pytest.mark.parametrize("source", [
    "return redis.call('set', KEYS[1], ARGV[1], 'PX', ARGV[2])",
    "redis.call('set', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) return 1",
], ids=["takes the key over", "only says that it did"])
def test_a_broken_acquire_is_not_blamed_on_a_correct_release(sim, command, source):
    sim.write("acquire.lua", source)
    result = sim.json(f"{command} --lock script --acquire acquire.lua", code=1)
    assert list(result["violations"]) == ["duplicate-order"]


def test_a_grant_that_does_not_say_so_is_explained(sim):
    sim.write("nil.lua", "redis.call('set', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])")
    assert "--granted" in sim("run --users 1 --lock script --acquire nil.lua", code=1).stdout


def test_a_correct_script_never_unlocks_another_under_any_fault(sim):
    sim.write("unlock.lua", COMPARE.format(1))
    cells = sim.json("matrix --lock script --release unlock.lua", code=0)["cells"]
    assert len(cells) == 1 + len(sim.json("list")["faults"])
    assert {name for cell in cells for name in cell["violations"]} == {"duplicate-order"}


@pytest.mark.parametrize("command", ["run", "explore"])
@pytest.mark.parametrize("source, cause", [
    ("local a = 1\nif a then", "bad.lua:2"),
    ("local a = 1\n\nreturn a.b", "bad.lua:3"),
    ("\nreturn redis.call('hget', KEYS[1], 'f')", "bad.lua:2"),
    ("redis.call('set', 'x', 1)\nwhile true do end", "bad.lua: the script never ends"),
])
def test_a_bad_script_is_blamed(sim, command, source, cause):
    sim.write("bad.lua", source)
    assert cause in sim(f"{command} --lock script --release bad.lua", code=2).stderr


def test_a_pattern_that_never_ends_is_stopped_too(sim):
    sim.write("slow.lua", "return string.find(string.rep('a', 99), string.rep('a*', 30) .. 'b')")
    assert "never ends" in sim("explore --lock script --release slow.lua", code=2).stderr


def test_the_explorer_names_a_command_that_it_lacks(sim):
    sim.write("counted.lua", "return redis.call('pfadd', KEYS[1], ARGV[1])")
    assert "PFADD" in sim("explore --lock script --acquire counted.lua", code=2).stderr


@pytest.mark.parametrize("source, name", [
    ("pcall(function() return cmsgpack.pack(1) end)", "'cmsgpack'"),
    ("redis.pcall('SET', KEYS[1], 'a', 'IFEQ', 'b')", "IFEQ"),
])
def test_the_explorer_stops_at_what_it_lacks_and_run_accepts_it(sim, source, name):
    sim.write("a.lua", f"{source}\n{COMPARE.format(1)}")
    error = sim("explore --lock script --release a.lua", code=2).stderr
    assert name in error and "`run` accepts it" in error
    sim("run --users 1 --lock script --release a.lua", code=0)


@pytest.mark.parametrize("command", ["run", "explore"])
def test_a_read_only_script_cannot_write_in_either_engine(sim, command):
    sim.write("a.lua", "#!lua flags=no-writes\r\n" + COMPARE.format(1))
    error = sim(f"{command} --lock script --release a.lua", code=2).stderr
    assert "a.lua:3" in error and "read-only" in error
