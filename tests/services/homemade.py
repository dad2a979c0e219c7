"""Forms of market.py whose guard is not the usual Redis key with an expiry."""

import itertools
import os
import time

from market import (POSTGRES, Database, Refusal, advisory_lock, cache, check, check_then_insert,
                    insert, serve, stock_left)

kept = []
expiries = itertools.chain([2000] * 2, itertools.repeat(500))


def buy_if(is_granted, db, user, release):
    if not is_granted:
        raise Refusal
    try:
        check_then_insert(db, user)
    finally:
        release()


def shared_set(db, user):
    buy_if(cache.sadd("buying", user), db, user, lambda: cache.srem("buying", user))


def deadline_in_value(db, user):
    """The old recipe with SETNX and GETSET."""
    key = f"lock:{user}"
    if not cache.setnx(key, time.time() + 5):
        old = cache.get(key)
        if not old or float(old) > time.time() or cache.getset(key, time.time() + 5) != old:
            raise Refusal
    try:
        advisory_lock(db, user)
    finally:
        if float(cache.get(key) or 0) > time.time():
            cache.delete(key)


def lease_in_table(db, user):
    """For PostgreSQL."""
    taken = db.run("INSERT INTO jobs VALUES (%s, 0, now() + %s::interval) ON CONFLICT (user_id) "
                   "DO UPDATE SET due = excluded.due WHERE jobs.due < now()",
                   user, os.environ["LEASE"]).rowcount
    buy_if(taken, db, user, lambda: db.run("DELETE FROM jobs WHERE user_id = %s", user))


def sends_heartbeat(db, user):
    """As a job queue's worker does. Its EXPIRE may put the key's end off, or bring it nearer."""
    cache.set("alive", 1, ex=1000)
    cache.expire("alive", next(expiries))
    advisory_lock(db, user)


def keeps_named_lock(db, user):
    """A refusal skips the unlock, and the connection stays open, as in a pool."""
    kept.append(own := Database())
    name = user if POSTGRES else f"buyer {user}"
    if not own.one("SELECT pg_try_advisory_lock(%s)" if POSTGRES else "SELECT GET_LOCK(%s, 0)",
                   name):
        raise Refusal
    check_then_insert(own, user)
    own.run("SELECT pg_advisory_unlock(%s)" if POSTGRES else "SELECT RELEASE_LOCK(%s)", name)


def forgets_finally(db, user):
    """For PostgreSQL. Only an error skips the unlock."""
    kept.append(own := Database())
    if not own.one("SELECT pg_try_advisory_lock(%s)", user):
        raise Refusal
    try:
        check_then_insert(own, user)
    except Refusal:
        own.run("SELECT pg_advisory_unlock(%s)", user)
        raise
    own.run("SELECT pg_advisory_unlock(%s)", user)


def sold_out_flag(db, user, is_sold_out=[]):
    """Its decrement has no guard, and a flag in memory spares the database once it is sold out."""
    if is_sold_out:
        raise Refusal
    with db.transaction():
        check(db, user)
        try:
            stock_left(db)
        except Refusal:
            is_sold_out.append(True)
            raise
        db.run("UPDATE product SET stock = stock - 1")
        insert(db, user)


serve(globals())
