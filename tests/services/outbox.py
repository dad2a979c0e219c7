"""Forms of market.py that accept an order into a table, which every node polls."""

import os
import threading
import time
from contextlib import closing, suppress

import psycopg
import pymysql

from market import POSTGRES, Database, Refusal, buy, insert, serve, take

FORM, TICK_MS = os.environ["FORM"], int(os.environ.get("TICK_MS", 50))
NEXT = "SELECT user_id FROM outbox WHERE done = 0 LIMIT 1"
MARK = "UPDATE outbox SET done = 1 WHERE user_id = %s"


def accept(db, user):
    try:
        with db.transaction():
            db.run("INSERT INTO outbox VALUES (%s, 0)", user)
            take(db)
    except (psycopg.IntegrityError, pymysql.IntegrityError):
        raise Refusal


def accept_job(db, user):
    with db.transaction():
        if not db.run("INSERT INTO jobs VALUES (%s, 0, now()) ON CONFLICT DO NOTHING",
                      user).rowcount:
            raise Refusal


def leased(db):
    """For PostgreSQL. A claim hides its row for a while, and the mark follows the commit."""
    claim = (f"UPDATE jobs SET due = now() + interval '{os.environ['CLAIM_S']} s' "
             "WHERE done = 0 AND due < now() RETURNING user_id, due")
    for user, _ in db.run(claim).fetchall():
        with db.transaction():
            take(db)
            insert(db, user)
        db.run("UPDATE jobs SET done = 1 WHERE user_id = %s", user)


def backs_off(db):
    """For PostgreSQL, and correct. Its poll names many columns, as an ORM's does."""
    columns = "".join(f", jobs.due AS copy_{number}" for number in range(30))
    with db.transaction():
        for user, *_ in db.run(f"SELECT user_id{columns} FROM jobs WHERE done = 0 AND due < now() "
                               "FOR UPDATE SKIP LOCKED").fetchall():
            try:
                with closing(Database()) as other, other.transaction():
                    buy(other, user)
            except psycopg.Error:
                db.run("UPDATE jobs SET due = now() + interval '60 s' WHERE user_id = %s", user)
                continue
            except Refusal:
                pass
            db.run("UPDATE jobs SET done = 1 WHERE user_id = %s", user)


def deletes_row(db):
    for user, in db.run(NEXT).fetchall():
        insert(db, user)
        db.run("DELETE FROM outbox WHERE user_id = %s", user)


def skip_locked(db, suffix=" FOR UPDATE SKIP LOCKED"):
    with db.transaction():
        for user, in db.run(NEXT + suffix).fetchall():
            insert(db, user)
            db.run(MARK, user)


def no_lock(db):
    skip_locked(db, suffix="")


def guarded_mark(db):
    """Correct, though two nodes may read one row."""
    for user, in db.run(NEXT).fetchall():
        with db.transaction():
            if db.run(MARK + " AND done = 0", user).rowcount:
                insert(db, user)


def marks_first(db):
    """MariaDB has RETURNING only for DELETE."""
    mark = "UPDATE outbox SET done = 1" if POSTGRES else "DELETE FROM outbox"
    for user, in db.run(mark + " WHERE done = 0 RETURNING user_id").fetchall():
        insert(db, user)


def marks_last(db):
    """The row's lock keeps other nodes out, but the order is committed apart from the mark."""
    with db.transaction():
        for user, in db.run(NEXT + " FOR UPDATE SKIP LOCKED").fetchall():
            with closing(Database()) as other:
                insert(other, user)
            db.run(MARK, user)


def poll():
    while True:
        with suppress(psycopg.Error, pymysql.Error), closing(Database()) as db:
            while True:
                time.sleep(TICK_MS / 1000)
                globals()[FORM](db)


for _ in range(int(os.environ.get("POLLERS", 1))):
    threading.Thread(target=poll, daemon=True).start()
serve({FORM: accept_job if FORM in ("leased", "backs_off") else accept})
