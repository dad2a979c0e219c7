"""Changes the built-in Lua in one way at a time. A harmful change must show, in both engines, and a
harmless one must not."""

import pytest

from harness import ROOT

LUA = {path.stem: path.read_text() for path in ROOT.glob("lockimpl/lua/*.lua")}
SET_NX = "return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])"
LOCKS = {
    "plain": {"acquire": SET_NX, "release": LUA["unlock"]},
    "reentrant": {"acquire": LUA["enter"], "release": LUA["leave"], "renew": LUA["renew"]},
}
# The one-buyer sales that stand for a row of the matrix on real processes.
LIVE_FAULTS = ["", "--fault slow", "--fault pause@release", "--fault crash"]


def replace(old, new, *roles):
    def mutate(scripts):
        for role in roles or scripts:
            assert old in scripts[role], role
            scripts[role] = scripts[role].replace(old, new)
    return mutate


def wrap(role, template):
    """Runs the script as the function `original`, and then `template`."""
    def mutate(scripts):
        scripts[role] = f"local function original()\n{scripts[role]}\nend\n{template}"
    return mutate


def yes(call="original()"):
    return f"local reply = {call}\nlocal yes = reply == 1 or type(reply) == 'table'\n"


def both(*mutations):
    def mutate(scripts):
        for one in mutations:
            one(scripts)
    return mutate


PREFIXED = replace("KEYS[1]", "'app:' .. KEYS[1]")
HASHED = replace("KEYS[1]", "redis.sha1hex(KEYS[1])")
GLOBAL = replace("KEYS[1]", "'the-lock'")
FENCED = wrap("acquire", yes() + "if yes then redis.call('INCR', 'a:counter') end return reply")
BLIND = wrap("release", "return original() + redis.call('DEL', KEYS[1])")
FIXED_EXPIRY = replace("ARGV[2])", "30000)", "acquire")
# Beside the lock it keeps a receipt, by which alone its release knows that it is the owner.
RECEIPT = both(
    wrap("acquire", yes() + "if yes then redis.call('SET', 'receipt:' .. ARGV[1], 1, 'PX', "
         "redis.call('PTTL', KEYS[1])) end return reply"),
    wrap("release", "if redis.call('DEL', 'receipt:' .. ARGV[1]) == 0 then return 0 end "
         "return redis.call('DEL', KEYS[1])"))

HARMFUL = {
    "drop the owner check": BLIND,
    "drop it under a prefixed key": both(BLIND, PREFIXED),
    "drop it under a hashed key": both(BLIND, HASHED),
    "drop it under one key for all": both(BLIND, GLOBAL),
    "drop it beside a counter": both(BLIND, FENCED, PREFIXED),
    "drop it under a long expiry": both(BLIND, FIXED_EXPIRY),
    "drop the expiry": wrap("acquire", yes() + "if yes then redis.call('PERSIST', KEYS[1]) end "
                            "return reply"),
    "change the unit": replace("ARGV[2])", "ARGV[2] * 1000)", "acquire"),
    "prefix the acquire's key alone": replace("KEYS[1]", "'app:' .. KEYS[1]", "acquire"),
    "prefix the release's key alone": replace("KEYS[1]", "'app:' .. KEYS[1]", "release"),
    "put the owner into the key": replace("KEYS[1]", "KEYS[1] .. ARGV[1]"),
    "give all the same owner": replace("ARGV[1]", "'me'"),
    "invert the reply": wrap("acquire", yes() + "return yes and 0 or 1"),
    "answer nothing": wrap("acquire", "original()"),
    "never grant": wrap("acquire", "return 0"),
    "always grant": wrap("acquire", "original() return 1"),
    "grant, and write nothing": wrap("acquire", "return 1"),
    "take the key over": wrap("acquire", "redis.call('DEL', KEYS[1]) return original()"),
    "never release": wrap("release", "return 1"),
}
HARMLESS = {
    "prefix the key": PREFIXED,
    "hash the key": HASHED,
    "use one key for all": GLOBAL,
    "count the grants": both(FENCED, PREFIXED),
    "use a long expiry": FIXED_EXPIRY,
    "add a shebang": lambda scripts: scripts.update(release="#!lua\n" + scripts["release"]),
    "answer OK": wrap("acquire", yes() + "return yes and redis.status_reply('OK') or false"),
    "announce the release": wrap("release", "redis.call('PUBLISH', 'freed', 1) return original()"),
}


def flags_for(sim, lock, mutate=lambda scripts: None):
    scripts = dict(LOCKS[lock])
    mutate(scripts)
    for role, source in scripts.items():
        sim.write(f"{role}.lua", source)
    return "--lock script " + " ".join(f"--{role} {role}.lua" for role in scripts)


def outcome(result):
    return set(result["violations"]) or {result["verdict"]} - {"clean"}


def searched(sim, flags):
    return [outcome(cell) for cell in sim.json(f"matrix {flags}")["cells"]]


def live(sim, flags):
    return [outcome(sim.json(f"run --users 1 {flags} {fault}")) for fault in LIVE_FAULTS]


ORIGINAL_ROWS = {}


def rows(sim, row_of, lock, mutate):
    if (row_of, lock) not in ORIGINAL_ROWS:
        ORIGINAL_ROWS[row_of, lock] = row_of(sim, flags_for(sim, lock))
    return ORIGINAL_ROWS[row_of, lock], row_of(sim, flags_for(sim, lock, mutate))


@pytest.mark.parametrize("row_of", [searched, live])
@pytest.mark.parametrize("lock", LOCKS)
@pytest.mark.parametrize("change", HARMFUL)
def test_a_broken_script_gets_a_worse_row_or_is_inconclusive(sim, change, lock, row_of):
    original, mutant = rows(sim, row_of, lock, HARMFUL[change])
    assert any(now - before for before, now in zip(original, mutant)), mutant


@pytest.mark.parametrize("row_of", [searched, live])
@pytest.mark.parametrize("lock", LOCKS)
@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_keeps_its_row(sim, change, lock, row_of):
    original, mutant = rows(sim, row_of, lock, HARMLESS[change])
    assert mutant == original


def test_a_receipt_is_as_good_as_an_owner_check_until_the_lock_alone_is_evicted(sim):
    """The receipt then outlives the lock, so its holder deletes the next holder's key."""
    mutate = both(FIXED_EXPIRY, RECEIPT)
    original, mutant = rows(sim, live, "plain", mutate)
    assert mutant == original
    original, mutant = rows(sim, searched, "plain", mutate)
    faults = [cell["fault"] for cell in sim.json("matrix --lock lua")["cells"]]
    assert mutant == [cell | {"foreign-unlock"} if fault == "evict" else cell
                      for fault, cell in zip(faults, original, strict=True)]


@pytest.mark.parametrize("command", ["run --users 1", "explore"])
@pytest.mark.parametrize("mutate", [
    wrap("renew", "return 1 - original()"),
    wrap("renew", "return 1"),
    wrap("renew", "if redis.call('INCR', 'renewals') > 3 then return 0 end return original()"),
    both(replace("ARGV[2])", "ARGV[2] * 1000)", "renew"), wrap("renew", "original() return 0")),
    both(FIXED_EXPIRY, wrap("renew", "return 1")),
    replace("ARGV[2])", "redis.call('PTTL', KEYS[1]) + ARGV[2] / 5)", "renew"),
], ids=["0 for yes", "does nothing", "gives up", "once, in seconds", "nothing, on a long expiry",
        "falls behind"])
def test_a_stall_outlasts_a_renewal_that_does_not_keep_going(sim, command, mutate):
    result = sim.json(f"{command} --fault slow {flags_for(sim, 'reentrant', mutate)}", code=1)
    assert result["causes"] == {"duplicate-order": "lease-ended"}
