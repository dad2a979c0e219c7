"""Each cause on a sale that has it, with its advice; and each "try ..." really tried."""

import tomllib

import pytest

from harness import EXAMPLES, ROOT
from homework import SECKILL
from service_cases import (CAUSE_CASES, CHARGE_CASES, FAULT_CASES, JOB_CASES, OPEN_CAUSE_CASES,
                           SQL_BUGS, SYSTEM_CASES)

TEXTS = tomllib.loads((ROOT / "store/base/messages/en.toml").read_text())
SCRIPTS = {
    "del": "return redis.call('DEL', KEYS[1])",
    "set": "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return 1",
    "silent": "redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])",
    "seconds": "return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'EX', ARGV[2])",
    "forever": "return redis.call('SETNX', KEYS[1], ARGV[1])",
    "one": "return 1",
    "zero": "redis.call('PEXPIRE', KEYS[1], ARGV[2]) return 0",
    "evicts": "if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 1 end\n"
              "redis.call('DEL', KEYS[1]) return 0",
    "swaps": "local old = redis.call('GETSET', KEYS[1], ARGV[1])\n"
             "redis.call('PEXPIRE', KEYS[1], ARGV[2]) return old and 0 or 1",
}
# The course's seckill.lua, and then with one mistake each.
SCRIPTS |= {"seckill": SECKILL, "one-more": SECKILL.replace("<= 0", "< 0"),
            "one-less": SECKILL.replace("<= 0", "<= 1"), "truth": SECKILL.replace(" == 1", ""),
            "no-sadd": SECKILL.replace("redis.call('sadd'", "-- "),
            "no-xadd": SECKILL.replace("redis.call('xadd'", "-- ")}
RESERVING = ["run --flow stream --reserve", "explore --flow stream --reserve"]
S = "--lock script"
BOTH = ["run --users 1", "explore"]
TWO_BUYERS = ["run --users 2 --attempts 1", "explore --users 2 --attempts 1"]

# Commands, flags, the finding, its cause; and the keys of its Why and its Next, and what to try.
CASES = [
    (BOTH, "--lock none", "duplicate-order no-shared-lock no-lock shared-lock", "--lock lua"),
    (BOTH, "--lock mutex", "duplicate-order no-shared-lock mutex-on-each-node shared-lock",
     "--lock lua"),
    (BOTH, "--lock mutex --fault pause",
     "duplicate-order no-shared-lock mutex-on-each-node unique-index", "--unique-index"),
    (BOTH[:1], "--lock none --think 50ms --lease 10ms",
     "duplicate-order no-shared-lock no-lock unique-index", "--unique-index"),
    (BOTH, "--flow unlock-before-commit",
     "duplicate-order unlocked-before-commit unlocked-before-commit unlock-after-commit",
     "--flow standard"),
    (BOTH, "--fault pause", "duplicate-order lease-ended lease-ended unique-index",
     "--unique-index"),
    (BOTH[1:], "--lock lua --fault clock-jump",
     "duplicate-order lock-lost clock-jumped unique-index", "--unique-index"),
    (BOTH[1:], "--lock watchdog --fault partition",
     "duplicate-order lease-ended renewal-cut-off unique-index", "--unique-index"),
    (BOTH[1:], "--lock zookeeper --fault pause",
     "duplicate-order lease-ended session-expired unique-index", "--unique-index"),
    (BOTH[1:], "--lock mysql --fault restart",
     "duplicate-order lock-lost connection-lost unique-index", "--unique-index"),
    (BOTH, "--lock fenced-write --fault slow",
     "duplicate-order lease-ended lease-ended-fenced fence-the-count", "--lock fenced"),
    (BOTH, f"{S} --renew zero.lua --fault slow",
     "duplicate-order lease-ended renewal-stopped renewal-reply", ""),
    (BOTH, f"{S} --renew one.lua --fault slow",
     "duplicate-order lease-ended renewal-did-nothing renewal-expiry", ""),
    (BOTH, "--fault slow --unique-index --fail-on two-holders",
     "two-holders lease-ended lease-ended renew", "--lock watchdog"),
    (BOTH, "--fault pause --unique-index --fail-on two-holders",
     "two-holders lease-ended lease-ended accept-two-holders", ""),
    (BOTH, "--fault pause --stall 400ms --unique-index --fail-on two-holders",
     "two-holders lease-ended lease-ended longer-lease", "--lease 1s"),
    (BOTH, "--lock fenced --fault pause --fail-on two-holders",
     "two-holders lease-ended lease-ended accept-two-holders", ""),
    (BOTH, "--fault restart", "duplicate-order lock-lost lock-lost unique-index", "--unique-index"),
    (BOTH[1:], "--lock redlock --fault failover --attempts 2",
     "duplicate-order lock-lost lock-lost unique-index", "--unique-index"),
    (BOTH[1:], f"{S} --acquire evicts.lua",
     "duplicate-order lock-deleted lock-deleted compare-and-delete", ""),
    (BOTH, f"{S} --acquire set.lua",
     "duplicate-order granted-while-held granted-while-held refuse-held-lock", ""),
    (BOTH, f"{S} --acquire one.lua", "duplicate-order unknown unknown read-timeline", ""),
    (BOTH[1:], "--flow stream --fault failover@ack --users 2 --attempts 2 --nodes 1",
     "duplicate-order reservation-lost buyer-forgotten unique-index", "--unique-index"),
    (BOTH, "--lock token --fault pause@release",
     "foreign-unlock check-then-delete check-then-delete compare-and-delete", "--lock lua"),
    (BOTH, "--lock setnx --fault pause@release",
     "foreign-unlock unchecked-release unchecked-release compare-and-delete", "--lock lua"),
    (BOTH, f"{S} --renew set.lua --fault pause@release",
     "foreign-unlock renewal-overwrote renewal-overwrote check-owner-first", ""),
    (BOTH, f"{S} --acquire evicts.lua",
     "foreign-unlock removed-outside-release removed-outside-release check-owner-first", ""),
    (BOTH, f"{S} --acquire swaps.lua",
     "stuck-lock value-overwritten value-overwritten check-owner-first", ""),
    (BOTH, f"{S} --acquire silent.lua",
     "stuck-lock grant-not-reported grant-not-reported grant-reply", ""),
    (BOTH, f"{S} --release one.lua",
     "stuck-lock release-missed release-missed release-what-was-taken", ""),
    (BOTH, "--lock watchdog --fault lost-reply@acquire --retries 1 --lease 10m",
     "stuck-lock acquire-resent resend-counted-twice no-resend", "--retries 0"),
    (BOTH, "--lock lua --fault lost-reply@acquire --retries 1 --lease 10m",
     "stuck-lock acquire-resent resend-met-itself no-resend", "--retries 0"),
    (["run --users 2"], "--fault lost-reply --fault crash --retries 1 --lease 10m",
     "stuck-lock acquire-resent resend-met-itself no-single-setting", ""),
    (BOTH, "--lock two-step --fault crash@set-expiry",
     "stuck-lock no-expiry no-expiry expiry-with-key", ""),
    (BOTH[1:], "--lock two-step --fault crash", "stuck-lock no-expiry no-expiry expiry-with-key",
     "--lock lua"),
    (BOTH, f"{S} --acquire forever.lua --fault crash",
     "stuck-lock no-expiry no-expiry expiry-with-key", ""),
    (BOTH, "--fault crash --lease 10m", "stuck-lock lease-too-long lease-too-long shorter-lease",
     "--lease 10s"),
    (BOTH, "--fault crash --lease 2s --max-lockout 1s",
     "stuck-lock lease-too-long lease-too-long shorter-lease", "--lease 1s"),
    (BOTH, "--fault crash --lease 2s --max-lockout 0",
     "stuck-lock lease-too-long lease-too-long allow-the-lease", "--max-lockout 2s"),
    (BOTH, f"{S} --acquire seconds.lua --fault crash",
     "stuck-lock lease-too-long lease-too-long check-the-unit", ""),
    (BOTH[1:], "--lock mutex --fault pause --unique-index --fail-on two-holders",
     "two-holders no-shared-lock mutex-on-each-node accept-two-holders", ""),
    (TWO_BUYERS, "--stock 1 --stock-guard none",
     "oversold unguarded-write unguarded-write positive-guard", "--stock-guard positive"),
    (TWO_BUYERS, "--stock 1 --flow no-return",
     "oversold refusal-ignored refusal-ignored return-refusals", "--flow standard"),
    (TWO_BUYERS, "--stock 1 --flow no-return",
     "stock-surplus refusal-ignored refusal-ignored return-refusals", "--flow standard"),
    (TWO_BUYERS, "--stock-guard cas", "undersold stale-condition stale-condition positive-guard",
     "--stock-guard positive"),
    (BOTH, "--flow stock-first", "stock-leak not-undone not-undone one-transaction",
     "--flow standard"),
    (BOTH, "--flow no-return --window ended",
     "outside-window window-ignored window-ignored return-refusals", "--flow standard"),
    (BOTH, "--flow queue --fault crash", "lost-order queue-lost queue-lost durable-queue",
     "--flow stream"),
    (BOTH[1:], "--flow stream --fault restart",
     "lost-order reservation-lost order-forgotten commit-first", "--flow standard"),
    (BOTH, "--fault evict", "duplicate-order lock-lost lock-evicted unique-index",
     "--unique-index"),
    (BOTH, "--lock watchdog --fault error-reply",
     "duplicate-order lease-ended renewal-failed renew-after-failure", ""),
    (BOTH, "--fault late-request@commit",
     "duplicate-order unlocked-before-commit unlocked-before-commit unique-index",
     "--unique-index"),
    (BOTH, "--fault lost-reply@commit --fail-on unreported-order",
     "unreported-order outcome-unknown outcome-unknown look-before-refusing", ""),
    (BOTH, "--flow queue --fault error-reply@commit",
     "lost-order not-retried not-retried keep-until-committed", "--flow stream"),
    (RESERVING, "one-more.lua", "lost-order reservation-wrong accepted-too-many count-the-stock",
     ""),
    (RESERVING, "one-less.lua", "undersold reservation-wrong refused-too-soon count-the-stock", ""),
    (RESERVING, "no-sadd.lua",
     "duplicate-order reservation-wrong accepted-twice remember-the-buyer", ""),
    (RESERVING, "no-xadd.lua", "lost-order reservation-wrong not-queued add-the-entry", ""),
    (RESERVING, "no-xadd.lua", "undersold reservation-wrong not-queued add-the-entry", ""),
    (BOTH, "--flow queue --fault restart@next-id",
     "undersold reservation-lost stock-forgotten stock-in-ledger", "--flow standard"),
]
# A change to the example service, its environment and flags, and what is said of its stuck lock.
SERVICE_CASES = [
    ("lock.release()", "cache.evalsha('0' * 40, 1, key)", {},
     "release-failed release-failed handle-release-error"),
    ("", "", {"MISTAKE": "wrong-owner"}, "not-released not-released release-on-every-path"),
]
AUDITED_RACE = "duplicate-order unknown found-by-race replay-the-trace"
OUT_OF_SIGHT = "duplicate-order order-of-calls order-out-of-sight read-marked-calls"
AFTER_FAULT = "duplicate-order order-of-calls order-after-fault read-marked-calls"


def is_worded_as(text, table, key):
    return all(piece.split("}")[-1] in text for piece in TEXTS[table][key].split("{"))


def check_wording(result, finding, cause, why, advice):
    said = result["advice"][finding]
    assert result["causes"][finding] == cause
    assert is_worded_as(said["why"], "why", why), said
    assert is_worded_as(said["next"], "advice", advice), said


@pytest.mark.parametrize("command, flags, words, to_try", [
    (command, *rest) for commands, *rest in CASES for command in commands])
def test_a_cause_and_its_advice_follow_the_evidence(sim, command, flags, words, to_try):
    for name, source in SCRIPTS.items():
        sim.write(f"{name}.lua", source)
    finding = words.split()[0]
    result = sim.json(f"{command} {flags}", code=1)
    check_wording(result, *words.split())
    assert result["advice"][finding]["try"] == to_try
    if to_try:
        assert finding not in sim.json(f"{command} {flags} {to_try}")["violations"]


@pytest.mark.parametrize("old, new, env, words", SERVICE_CASES)
def test_a_service_is_given_a_cause_only_from_its_redis_commands(sim, old, new, env, words):
    sim.copy(EXAMPLES)
    source = (sim.folder / "shop.py").read_text()
    sim.write("shop.py", source.replace(old, new).replace("suppress(LockError)",
                                                          "suppress(Exception)"))
    result = sim.json("service shop.toml --users 1 --attempts 1", env=env, code=1)
    check_wording(result, "stuck-lock", *words.split())


def test_a_token_for_each_process_is_caught_where_the_sql_cannot_be_seen(sim):
    sim.copy(EXAMPLES)
    source = (sim.folder / "shop.py").read_text()
    sim.write("shop.py", source.replace("uuid.uuid4().hex", "str(os.getpid())"))
    result = sim.json("service shop.toml --users 40 --preemptions 1", code=1)
    assert result["causes"] == {"foreign-unlock": "unchecked-release"}


def test_no_cause_is_given_where_the_sql_cannot_be_seen(sim):
    sim.copy(EXAMPLES)
    result = sim.json("service shop.toml --users 5", env={"MISTAKE": "local-lock"}, code=1)
    check_wording(result, *OUT_OF_SIGHT.split())
    assert "sql-races" in result["not_checked"]


def test_every_why_and_every_advice_is_asserted_above():
    words = [case[2].split()[2:] for case in CASES]
    words += [case[3].split()[1:] for case in SERVICE_CASES]
    words += [case[2].split()[2:] for case in SQL_BUGS]
    words += [case.split()[2:] for case in (AUDITED_RACE, OUT_OF_SIGHT, AFTER_FAULT)]
    words += [case[3].split()[2:] for case in FAULT_CASES + CAUSE_CASES + OPEN_CAUSE_CASES
              if case[3]]
    words += [case[-1].split()[2:] for case in SYSTEM_CASES + JOB_CASES + CHARGE_CASES if case[-1]]
    assert {why for why, _ in words} == set(TEXTS["why"])
    assert {advice for _, advice in words} == set(TEXTS["advice"])


def test_the_advice_of_every_violated_cell_removes_its_finding(sim):
    cells = [cell for cell in sim.json("matrix", code=0)["cells"] if cell["violations"]]
    assert len(cells) > 30
    for cell in cells:
        fault = "" if cell["fault"] == "none" else f"--fault {cell['fault']}"
        assert "unknown" not in cell["causes"].values()
        for finding in cell["violations"]:
            to_try = cell["advice"][finding]["try"]
            if (cell["lock"], cell["fault"]) == ("watchdog", "error-reply"):
                continue  # Its advice is a change to the lock's own code.
            assert to_try, cell
            again = sim.json(f"explore --lock {cell['lock']} {fault} {to_try}")
            assert finding not in again["violations"] and again["exhaustive"], cell


def test_the_terminal_explains_each_violation(sim):
    text = sim("run --users 1 --lock setnx --fault slow", code=1).stdout
    for words in ["duplicate-order: The lease ended", "try --unique-index",
                  "foreign-unlock: The release deleted", "try --lock lua"]:
        assert words in text
