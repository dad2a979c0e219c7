"""A route for each cause of a finding. With ADVISED set, each follows the advice that we print."""

import itertools
import os
import threading
import time
from contextlib import closing, nullcontext, suppress

import psycopg

from market import ROUTES, Database, Refusal, cache, locked, serve

ADVISED = bool(os.environ.get("ADVISED"))
shared = {}


def balance_of(db, user, suffix=""):
    return db.one("SELECT balance FROM wallet WHERE user_id = %s" + suffix, user)


def add(db, user, amount):
    db.run("UPDATE wallet SET balance = balance + %s WHERE user_id = %s", amount, user)


def pays_too_much(db, user):
    db.run("INSERT INTO diary VALUES ('a payment')")
    add(db, user, -10 if ADVISED else -200)


def draws_on_both(db, user):
    with db.transaction():
        if ADVISED:
            db.one("SELECT id FROM product FOR UPDATE")
        if db.one("SELECT sum(balance) FROM wallet") < 150:
            raise Refusal
        db.run("UPDATE wallet SET balance = -50 WHERE user_id = %s", user)


def transfers(db, user):
    amounts = {user: -1, 3 - user: 1}
    with db.transaction():
        for owner in sorted(amounts) if ADVISED else amounts:
            add(db, owner, amounts[owner])


def queues_a_job(db, user):
    with db.transaction():
        db.run("INSERT INTO outbox VALUES (%s, 0)", user)
        if not ADVISED:
            cache.lpush("list", user)
    if ADVISED:
        cache.lpush("list", user)


def consume():
    with closing(Database()) as db:
        while True:
            user = int(cache.brpop("list")[1])
            if db.one("SELECT count(*) FROM outbox WHERE user_id = %s", user):
                db.run("UPDATE outbox SET done = 1 WHERE user_id = %s", user)


def fills_the_cache(db, user):
    if cache.get("balance") is None:
        with db.transaction():
            cache.set("balance", balance_of(db, 1, " FOR SHARE" if ADVISED else ""), ex=60)


def changes_the_row(db, user):
    add(db, 1, 5)
    cache.delete("balance")


def remembers_its_user(db, user):
    state = {} if ADVISED else shared
    state["user"] = user
    balance_of(db, user)
    add(db, state["user"], -60)


def moves_money(db, user):
    if ADVISED:
        db.run("BEGIN")
    add(db, user, -1)
    db.run("UPDATE product SET stock = stock + 1")
    if ADVISED:
        db.run("COMMIT")


def counts_and_expires(db, user):
    with cache.pipeline(transaction=True) as both:
        store = both if ADVISED else cache
        store.incr(f"hits {user}")
        store.expire(f"hits {user}", 60)
        both.execute()


def writes_both_stores(db, user):
    add(db, user, -1)
    cache.incr("spent")


def registers(db, user):
    if db.one("SELECT count(*) FROM buyers"):
        raise Refusal
    with suppress(*[psycopg.IntegrityError] * ADVISED):
        return db.run("INSERT INTO buyers VALUES (1)")
    raise Refusal


def sets_its_balance(db, user):
    with db.transaction():
        balance = balance_of(db, 1, " FOR UPDATE" if ADVISED else "")
        if balance < 80:
            raise Refusal
        db.run("UPDATE wallet SET balance = %s WHERE user_id = 1", balance - 80)


def sets_a_status(db, user):
    with db.transaction():
        if db.one("SELECT version FROM product") != 0:
            raise Refusal
        guard = " WHERE version = 0" if ADVISED else ""
        if not db.run("UPDATE product SET version = 2" + guard).rowcount:
            raise Refusal


def extends_the_cart(db, user):
    if ADVISED:
        return cache.rpush("cart", user)
    cache.set("cart", (cache.get("cart") or b"") + b" %d" % user)


def takes_a_ticket(db, user):
    take = "return redis.call('GET', 'stock') ~= '0' and redis.call('DECR', 'stock')"
    if (cache.eval(take, 0) is None) if ADVISED else cache.get("stock") == b"0":
        raise Refusal
    if not ADVISED:
        cache.decr("stock")


def uses_up_a_token(db, user):
    with locked("token", wait=True) if ADVISED else nullcontext():
        if not cache.get("stock"):
            raise Refusal
        cache.delete("stock")
        add(db, user, 5)


def writes_two_rows_apart(db, user):
    db.run("UPDATE wallet SET balance = %s WHERE user_id = 1", user)
    db.run("UPDATE wallet SET balance = %s WHERE user_id = 2", user)


def locks_no_row(db, user):
    with db.transaction():
        if db.run("SELECT * FROM (SELECT id FROM orders) AS earlier FOR UPDATE").rowcount:
            raise Refusal
        db.run("INSERT INTO orders VALUES (%s, %s)", str(user), user)


def signs_with_its_node(db, user):
    balance_of(db, user)
    db.run("UPDATE wallet SET balance = %s WHERE user_id = %s", os.getpid(), user)


def numbers_its_keys(db, user, numbers=itertools.count()):
    balance_of(db, user)
    cache.set(f"receipt-{next(numbers)}", user)


def is_limited_for_a_while(db, user):
    """It takes longer than its limit lasts, but only when a rival is at work."""
    if cache.incr("at work") > 1:
        time.sleep(0.8)
    last = float(cache.getset("last", time.time()) or 0)
    cache.decr("at work")
    if time.time() - last < 0.7:
        raise Refusal
    add(db, user, 1)


def swaps_the_due_time(db, user):
    due = db.one("SELECT max(due) FROM jobs WHERE user_id = 9")
    db.run("INSERT INTO jobs VALUES (9, 0, %s) ON CONFLICT (user_id) DO UPDATE SET due = %s",
           *[None if due else "now"] * 2)


def has_its_job_signed(db, user):
    cache.lpush("jobs to sign", user)


def sign_jobs():
    with closing(Database()) as db:
        while True:
            signs_with_its_node(db, int(cache.brpop("jobs to sign")[1]))


ROUTES.update({"/" + name: route for name, route in globals().items() if callable(route)})
if os.environ.get("CONSUMES"):
    threading.Thread(target=consume, daemon=True).start()
    threading.Thread(target=sign_jobs, daemon=True).start()
serve({os.environ["FORM"]: None})
