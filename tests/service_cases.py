"""What each form of the test services must give. The tests run a row once, and the soak often."""

from harness import ROOT

KINDS = ["postgres", "mysql"]
SYSTEM = "system/service.toml"

# A form of market.py, and the race that shows it; its finding and cause, and its Why and its Next.
SQL_BUGS = [
    ("check_then_insert", "same-buyer",
     "duplicate-order no-shared-lock check-not-covered lock-or-constraint"),
    ("check_before_lock", "same-buyer",
     "duplicate-order checked-before-lock checked-before-lock check-under-lock"),
    ("unlock_before_commit", "same-buyer",
     "duplicate-order unlocked-before-commit unlocked-before-write unlock-after-commit"),
    ("stale_snapshot", "same-buyer",
     "duplicate-order stale-snapshot stale-snapshot lock-before-reading"),
    ("snapshot_before_update", "same-buyer",
     "duplicate-order stale-snapshot stale-snapshot lock-before-reading"),
    ("keeps_first_answer", "two-buyers",
     "stock-surplus checked-before-lock kept-first-answer check-under-lock"),
    ("checks_another_row_again", "same-buyer",
     "duplicate-order checked-before-lock checked-before-lock check-under-lock"),
    ("lost_update", "two-buyers", "stock-surplus lost-update lost-update update-in-place"),
    ("unguarded_last_unit", "last-unit",
     "oversold unguarded-write write-without-condition condition-in-write"),
    ("refusal_ignored", "last-unit", "oversold refusal-ignored no-row-changed check-rows-changed"),
    ("gives_up_on_conflict", "two-buyers",
     "undersold stale-condition condition-went-stale retry-or-ask-for-stock"),
    ("inserts_where_not_exists", "same-buyer",
     "duplicate-order no-shared-lock within-statement lock-within-statement"),
    ("decrement_not_undone", "same-buyer",
     "stock-leak not-undone write-left-behind write-in-transaction"),
]
# These databases' default isolation prevents these bugs.
NOT_SHOWN = [("postgres", "stale_snapshot"), ("postgres", "snapshot_before_update"),
             ("mysql", "inserts_where_not_exists")]
SQL_REPAIRS = ["lock_that_refuses", "lock_that_waits", "for_update", "advisory_lock",
               "serializable", "unique_index", "version_column", "deadlock_and_retry"]
# The races of races.toml, with the cause of each unless GUARDED is set.
OWN_RACES = {"cancel twice": "unguarded-write", "spend twice": "unguarded-write",
             "redeem twice": "no-shared-lock"}

LEASE_ENDED = "duplicate-order lease-ended lease-ended unique-index"
DELIVERED_AGAIN = "duplicate-order done-twice delivered-again write-once"
# A service and its form, our flags, and as above what is said; nothing if it is clean.
FAULT_CASES = [
    ("leases", "fixed_lease", "--fault slow", LEASE_ENDED),
    ("leases", "renews_once", "--fault slow", LEASE_ENDED),
    ("leases", "watchdog", "--fault slow", ""),
    ("leases", "watchdog", "--fault pause", LEASE_ENDED),
    ("leases", "watchdog", "--fault pause --stall 100ms", ""),
    ("leases", "watchdog", "--fault slow@renew", LEASE_ENDED),
    ("leases", "watchdog", "--fault evict", "duplicate-order lock-lost lock-evicted unique-index"),
    ("leases", "watchdog", "--fault error-reply --fault crash", ""),
    ("leases", "fragile_watchdog", "--fault error-reply",
     "duplicate-order lease-ended renewal-failed renew-after-failure"),
    ("leases", "immortal_watchdog", "--fault lost-reply@commit",
     "stuck-lock still-renewed still-renewed stop-the-watchdog"),
    ("leases", "two_step", "--fault crash", "stuck-lock no-expiry no-expiry expiry-with-key"),
    ("leases", "two_step", "--fault late-request@acquire",
     "stuck-lock no-expiry no-expiry expiry-with-key"),
    ("leases", "fixed_lease", "--fault late-request --fault lost-reply", ""),
    ("leases", "cached_stock", "--fault error-reply@commit",
     "undersold not-undone cached-stock-kept give-the-unit-back"),
    ("queues", "memory", "", ""),
    ("queues", "memory", "--fault crash", "lost-order queue-lost queue-lost durable-queue"),
    ("queues", "stream", "--fault crash --fault error-reply", ""),
    ("queues", "stream_no_recovery", "--fault crash",
     "lost-order not-recovered not-recovered recover-pending"),
    ("queues", "stream_bare_del", "",
     "foreign-unlock unchecked-release unchecked-release compare-and-delete"),
    ("queues", "polled_list", "", ""),
    ("queues", "blocking_list", "--fault error-reply@commit",
     "lost-order not-retried not-retried keep-until-committed"),
    ("leases", "polling_lock", "--race same-buyer --fault lost-reply@acquire", ""),
    ("leases", "two_locks", "--race same-buyer --fault slow", LEASE_ENDED),
    ("queues", "claiming", "--race same-buyer --fault error-reply@commit", ""),
    ("queues", "claiming_blind", "--race same-buyer --fault crash", DELIVERED_AGAIN),
    ("queues", "reliable_list", "--race same-buyer --fault crash", ""),
    ("queues", "reliable_list_blind", "--race same-buyer --fault crash", DELIVERED_AGAIN),
    ("queues", "no_group", "--race same-buyer --preemptions 0",
     "duplicate-order done-twice fetched-twice write-once"),
    ("outbox", "skip_locked", "--race same-buyer --fault crash", ""),
    ("outbox", "no_lock", "--race same-buyer --preemptions 0",
     "duplicate-order done-twice polled-twice lock-the-polled-row"),
    ("outbox", "marks_first", "--race two-buyers --preemptions 0 --fault crash",
     "lost-order marked-before-work marked-before-work mark-with-the-order"),
    ("outbox", "guarded_mark", "--race same-buyer --preemptions 0", ""),
    ("timers", "locking_job", "",
     "foreign-unlock unchecked-release unchecked-release compare-and-delete"),
    ("timers", "heartbeat", "--race same-buyer --race two-buyers --fault crash", ""),
    ("outbox", "deletes_row", "--race two-buyers --preemptions 1",
     "duplicate-order done-twice polled-twice lock-the-polled-row"),
    ("timers", "sweeper", "--race same-buyer", ""),
]
# Only the soak runs these.
MORE_FAULT_CASES = [
    ("queues", "reliable_list", "--fault crash", ""),
    ("outbox", "guarded_mark", "--race same-buyer", ""),
    ("outbox", "marks_last", "--race same-buyer --fault crash", DELIVERED_AGAIN),
]
# These forms take the stock apart from writing the order, so their bug upsets the stock too.
SECOND_FINDINGS = {"no_lock": "stock-surplus", "deletes_row": "stock-surplus",
                   "marks_last": "stock-surplus", "marks_first": "stock-leak"}

# A form of habits.py, its environment, our flags, and its violations.
HABIT_CASES = [
    ("calls_another_service_first", {}, "--race same-buyer", "duplicate-order"),
    ("backs_off_after_reply", {}, "--race two-buyers --preemptions 1", ""),
    ("publishes_before_commit", {}, "--race two-buyers", "lost-order stock-leak"),
    ("publishes_after_commit", {}, "--race two-buyers --preemptions 1", ""),
    ("caches_beside_its_lock", {}, "--race two-buyers --preemptions 1", "foreign-unlock"),
    ("builds_its_key_in_lua", {}, "--race same-buyer", "foreign-unlock"),
    ("shares_its_token", {}, "--race same-buyer --preemptions 1", "foreign-unlock"),
    ("shares_its_token", {"ONE_LINK": "yes"}, "--race same-buyer --preemptions 1",
     "foreign-unlock"),
    ("shares_its_token", {"ONE_LINK": "yes"}, "--race same-buyer --preemptions 1 --nodes 1",
     "foreign-unlock"),
    ("lock_that_refuses", {"ONE_LINK": "yes"}, "--race same-buyer --preemptions 1", ""),
    ("invalidates_a_cache", {}, "--race same-buyer --preemptions 1", ""),
    ("names_its_savepoints", {}, "--race same-buyer", ""),
    ("names_its_savepoints", {"HEARTBEAT": "0.05"}, "--race two-buyers --preemptions 1", ""),
    ("names_its_savepoints", {"HEARTBEAT": "1"}, "--race same-buyer", ""),
    ("check_then_insert", {"HEARTBEAT": "0.05"}, "--race same-buyer", "duplicate-order"),
    ("hashes_a_password", {"HEARTBEAT": "0.5"}, "--race same-buyer --preemptions 1",
     "duplicate-order"),
    ("keeps_buyer_in_a_global", {}, "--race two-buyers", "lost-order"),
    ("locks_its_process", {}, "--race same-buyer --nodes 1", ""),
    ("leaves_mutex_before_commit", {}, "--race same-buyer --nodes 1", "duplicate-order"),
    ("sells_in_a_function", {}, "--race last-unit", "oversold"),
    ("goes_on_without_its_lock", {}, "--race same-buyer --preemptions 1", "duplicate-order"),
    ("logs_after_reply", {}, "--race same-buyer --preemptions 1", ""),
    ("has_a_short_lease", {}, "--race same-buyer --preemptions 1", ""),
    ("trusts_stock_in_redis", {}, "--race last-unit", "oversold"),
    ("loads_stock_once", {}, "--race same-buyer --preemptions 1", ""),
]

TOTAL = "select sum(balance) from wallet"
NOT_OVERDRAWN = 'no-rows = "select * from wallet where balance < 0"'
# The routes of causes.py that race, the rule, and our flags; the finding and cause, and its Why and
# its Next; and the start of each deciding call. Following the advice makes it clean.
CAUSE_CASES = [
    ("pays_too_much", NOT_OVERDRAWN, "",
     "invariant fails-serially fails-serially mend-without-a-lock", "UPDATE,UPDATE"),
    ("draws_on_both", f'sql = "{TOTAL}"\nat-least = 0', "",
     "invariant write-skew write-skew lock-what-was-checked", "SELECT,SELECT,UPDATE,COMMIT,UPDATE"),
    ("transfers", "", "", "race-error deadlock deadlock lock-in-one-order",
     "UPDATE,UPDATE,UPDATE,UPDATE"),
    ("queues_a_job", 'no-rows = "select * from outbox where done = 0"', "--preemptions 1",
     "invariant published-before-commit published-before-commit publish-after-commit",
     "INSERT,LPUSH,SELECT,COMMIT"),
    ("fills_the_cache changes_the_row",
     'redis = "GET balance"\nequals = { sql = "select max(balance) from wallet" }\n'
     "or-missing = true", "", "invariant stale-refill stale-refill fill-under-row-lock",
     "SELECT,UPDATE,SET"),
    ("remembers_its_user", NOT_OVERDRAWN, "",
     "invariant shared-memory shared-memory keep-state-in-request", None),
    ("moves_money", f'sql = "select ({TOTAL}) + stock from product"\nequals = 201',
     "--preemptions 1 --fault crash", "invariant interrupted interrupted commit-together",
     "UPDATE wallet,UPDATE product"),
    ("counts_and_expires", """redis = "TTL 'hits 1'"\nat-least = 0\nor-missing = true""",
     "--preemptions 1 --fault error-reply", "invariant interrupted interrupted both-in-one-script",
     "INCRBY,EXPIRE"),
    ("registers", "", "", "race-error order-of-calls call-failed handle-the-error", None),
    ("sets_its_balance", "max-ok", "", "invariant lost-update lost-update update-in-place",
     "SELECT,UPDATE,COMMIT,UPDATE"),
    ("sets_a_status", "max-ok", "",
     "invariant unguarded-write write-without-condition condition-in-write",
     "SELECT,UPDATE,COMMIT,UPDATE"),
    ("extends_the_cart", "", "", "not-serial lost-update lost-update change-in-redis",
     "GET,SET,SET"),
    ("takes_a_ticket", 'redis = "GET stock"\nat-least = 0\nat-most = 1', "",
     "invariant unguarded-write write-without-condition check-in-script", "GET,DECRBY,DECRBY"),
    ("uses_up_a_token", "max-ok", "",
     "invariant no-shared-lock check-not-covered lock-or-constraint", "GET,GET,DEL,DEL,UPDATE"),
]
# The advice for these names no one change.
OPEN_CAUSE_CASES = [
    ("locks_no_row", 'sql = "select count(*) from orders"\nequals = 1', "",
     "invariant no-shared-lock check-not-covered lock-or-constraint", None),
    ("writes_two_rows_apart", "", "",
     "not-serial order-of-calls order-of-calls read-marked-calls", None),
    ("writes_both_stores", f'redis = "GET spent"\nequals = {{ sql = "select 200 - ({TOTAL})" }}\n'
     "or-missing = true", "--preemptions 0 --fault error-reply",
     "invariant interrupted interrupted record-the-second-step", "UPDATE,INCRBY"),
]

# A stage of the Spring example, a fault, and each violation's cause. The tests run the first four.
SPRING_CASES = [
    ("redisson", "slow", {}),
    ("redisson", "pause", {"duplicate-order": "lease-ended"}),
    ("redisson-in-transaction", "", {"duplicate-order": "unlocked-before-commit"}),
    ("stream", "crash", {}),
    ("redisson", "crash", {}),
    ("queue", "crash", {"lost-order": "queue-lost"}),
    ("stream-no-recovery", "crash", {"lost-order": "not-recovered"}),
    ("no-lock", "", {"duplicate-order": "no-shared-lock"}),
    ("synchronized", "", {"duplicate-order": "no-shared-lock"}),
    ("synchronized-in-transaction", "", {"duplicate-order": "no-shared-lock"}),
    ("setnx", "", {"foreign-unlock": "unchecked-release"}),
    ("token", "", {"foreign-unlock": "check-then-delete"}),
    ("lua", "", {}),
    ("lua", "slow", {"duplicate-order": "lease-ended"}),
    ("redisson", "", {}),
    ("for-update", "pause", {}),
    ("version", "pause", {}),
    ("unique-index", "pause", {}),
    ("two-step", "crash", {"foreign-unlock": "unchecked-release", "stuck-lock": "no-expiry"}),
    ("oversell", "", {"oversold": "unguarded-write"}),
    ("queue", "", {}),
    ("stream", "", {}),
    ("stream-no-recovery", "", {}),
]

LOST_UPDATE = "lost-update lost-update update-in-place"
# A mistake of the system example, our flags, and what is said. Under the same flags the example is
# clean without it.
SYSTEM_CASES = [
    ("publish-first", "",
     "invariant published-before-commit published-before-commit publish-after-commit"),
    ("acknowledge-first", "--fault crash@worker",
     "invariant marked-before-work acknowledged-early acknowledge-last"),
    ("not-idempotent", "--fault crash@worker",
     "invariant done-twice message-came-again skip-known-message"),
    ("lost-update", "", f"invariant {LOST_UPDATE}"),
    ("charge-first", "", "invariant not-undone called-then-refused claim-then-call"),
    ("new-key", "--fault lost-reply@charge",
     "invariant done-twice called-again retry-with-same-key"),
    ("new-key", "--fault crash@worker", "invariant done-twice message-came-again key-from-message"),
]
# How jobs.py or jobs.js hands its work over, its form and our flags; and what is said.
JOB_CASES = [
    ("amqplib", "", "--fault crash --fault error-reply --fault lost-reply", ""),
    ("amqplib", "no_ack", "--preemptions 0 --fault crash",
     "lost-order marked-before-work acknowledged-on-delivery acknowledge-last"),
    ("amqplib", "no_confirms", "--preemptions 0 --fault crash", ""),
    ("amqplib", "no_confirms", "--preemptions 0 --fault error-reply",
     "lost-order not-retried publish-lost confirm-and-resend"),
    ("amqplib", "new_id", "--preemptions 0 --fault lost-reply",
     "duplicate-order done-twice published-again skip-known-message"),
    ("bullmq", "", "", ""),
    ("bullmq", "lost_update", "", f"stock-surplus {LOST_UPDATE}"),
    ("bullmq", "ticking", "--preemptions 0", ""),
    ("celery", "", "", ""),
    ("celery", "lost_update", "", f"stock-surplus {LOST_UPDATE}"),
    ("publish", "", "", ""),
    ("notify", "", "", ""),
    ("http", "", "--fault lost-reply", ""),
    ("http", "lost_update", "", f"stock-surplus {LOST_UPDATE}"),
    ("http", "new_id", "--fault lost-reply",
     "duplicate-order done-twice called-again retry-with-same-key"),
]
# A route of charges.py, and what is said.
CHARGE_CASES = [
    ("charges_first", "invariant fails-serially always-called-then-refused claim-then-call"),
    ("checks_then_charges", "invariant unguarded-write called-on-stale-check claim-then-call"),
    ("claims_then_charges", ""),
]


def set_up(sim, kind, extra="", name="market.toml"):
    """Copies the test services into the folder, with this kind of database in one of the files."""
    sim.copy("tests/services")
    text = (sim.folder / name).read_text()
    return sim.write(name, text.replace('"postgres"', f'"{kind}"') + extra)


def set_up_habits(sim):
    file = set_up(sim, "postgres", name="faults.toml")
    file.write_text(file.read_text().replace('"schema.sql"', '"schema.sql", "habits.sql"'))


def run_habit(sim, form, env, flags):
    set_up_habits(sim)
    return sim.json(f"service faults.toml --users 6 --stock 4 {flags}",
                    env={"SERVICE": "habits", "FORM": form, **env})


def run_cause(sim, routes, rule, flags, advised=False):
    """Races the routes, as user 1 and user 2. The file is no sale."""
    file = set_up(sim, "postgres", name="faults.toml")
    first, second = (routes.split() * 2)[:2]
    text = "".join(line for line in file.read_text().splitlines(True) if "select " not in line)
    text += f"""
[[race]]
name = "both"
requests = [{{ path = "/{first}", user = 1 }}, {{ path = "/{second}", user = 2 }}]
"""
    file.write_text(text + ("max-ok = 1" if rule == "max-ok"
                            else rule and f'[[invariant]]\nname = "rule"\n{rule}'))
    env = {"SERVICE": "causes", "FORM": "none", "ADVISED": "yes" * advised,
           "CONSUMES": "yes" * ("job" in routes)}
    return sim.json(f"service faults.toml --stock 1 {flags}", env=env)


def run_system(sim, mistake, flags, race="two orders"):
    race = "last unit" if mistake == "charge-first" else race
    return sim.json(f"service --preemptions 1 {flags} --race", race, sim.example(SYSTEM),
                    env={"MISTAKE": mistake})


def set_up_jobs(sim, way, form, copies=None):
    """Returns the environment."""
    broker = '[broker]\nkind = "rabbitmq"\n' * (way == "amqplib")
    file = set_up(sim, "postgres", broker, "jobs.toml")
    if copies:
        file.write_text(file.read_text().replace('"$WORKER"', f'"$WORKER"\ncopies = {copies}'))
    if way == "http":
        text = file.read_text().replace("{ PORT", '{ WORKER_URL = "{worker_url}", PORT')
        file.write_text(text.replace('"$WORKER"', '"$WORKER"\nenv = { PORT = "{port}" }'))
    api = "/usr/bin/python3 -B jobs.py"
    if way in ("amqplib", "bullmq"):
        api = f"node {ROOT}/tests/drivers/node/jobs.js"
    celery = "env TMPDIR=. /usr/bin/python3 -B -m celery -A jobs worker"
    return {"WAY": way, "FORM": form, "API": api, "C_FORCE_ROOT": "yes",
            "WORKER": celery if way == "celery" else f"{api} worker"}


def run_jobs(sim, way, form, flags, copies=None, **options):
    return sim.json(f"service jobs.toml --race two-buyers --preemptions 1 {flags}",
                    env=set_up_jobs(sim, way, form, copies), **options)


def causes_in(form, words):
    """Each violation that a row of FAULT_CASES must give, with its cause."""
    if not words:
        return {}
    finding, cause = words.split()[:2]
    return {finding: cause, SECOND_FINDINGS.get(form, finding): cause}


def run_spring(sim, stage, fault, races):
    return sim.json(f"service --preemptions 1 {races} {fault and '--fault ' + fault}",
                    sim.example("spring/service.toml"), env={"STAGE": stage})
