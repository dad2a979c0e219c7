"""The private stores: saving and restoring them, their catalogue, and who waits for a lock."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pymysql
import pytest

from harness import wait_until
from stores import private_stores


@pytest.fixture(scope="module")
def servers():
    with private_stores("postgres") as postgres, private_stores("mysql") as mysql:
        yield {"postgres": postgres, "mysql": mysql}


def emptied(stores):
    stores.disconnect()
    stores.redis().flushall()
    stores("query", "drop schema if exists public, other cascade; create schema public; "
           "grant all on schema public to shop" if stores.kind == "postgres" else
           "drop database if exists other; drop database shop; create database shop; use shop")
    return stores


@pytest.fixture(params=["postgres", "mysql"])
def stores(servers, request):
    return emptied(servers[request.param])


@pytest.fixture
def postgres(servers):
    return emptied(servers["postgres"])


@pytest.fixture
def mysql(servers):
    return emptied(servers["mysql"])


@pytest.fixture
def mariadb(mysql):
    if not mysql.is_mariadb:
        pytest.skip("MySQL lacks this feature")
    return mysql


# Rows.

def numbers(stores, count):
    """A table of the numbers n from 1 on."""
    if stores.kind == "postgres":
        return f"generate_series(1, {count}) n"
    digits = "(" + " union ".join(f"select {digit} d" for digit in range(10)) + ")"
    return (f"(select 1 + a.d + 10 * b.d + 100 * c.d n from {digits} a, {digits} b, {digits} c "
            f"order by n limit {count}) numbers")


def contents(sql, *tables):
    return {table: sorted(sql(f"select * from {table}"), key=repr) for table in tables}


def counting(stores):
    return "serial primary key" if stores.kind == "postgres" else "int auto_increment primary key"


@pytest.mark.parametrize("size", [5, 600])
def test_random_writes_are_undone_by_two_snapshots_in_any_order(stores, size):
    stores.load(f"""
        create table shops (id int primary key, n int);
        create table items (id int, name varchar(20), shop int, n int, primary key (id, name),
          foreign key (shop) references shops (id) on delete cascade on update cascade);
        create table keyless (n int, words text);
        insert into shops select n, 0 from {numbers(stores, 5)};
        insert into items select n, 'it''s', 1 + n % 5, 0 from {numbers(stores, size)};
        insert into keyless select n % 3, case when n > 2 then 'NULL' end
          from {numbers(stores, size)};""")
    sql, dice, tables = stores.connect(), random.Random(size), ("shops", "items", "keyless")
    writes = ["update items set n = n + 1 where id = {0}", "delete from items where id = {0}",
              "update items set name = 'IT''S' where id = {0}", "update shops set n = {1}",
              "insert into items values ({1}, '秒杀\\\\', null, 0)",
              "delete from shops where id = {0}", "update shops set id = {1} where id = {0}",
              "insert into keyless values (1, null)", "delete from keyless where n = {0}",
              "truncate table items"]
    saved = {}
    for step in range(60):
        for write in dice.sample(writes, 2 if step else 0):
            sql(write.format(dice.randint(1, 5), dice.randint(1000, 10**9)))
        name = dice.choice(["started", "race"]) if step else "started"
        if name not in saved or step == 30:
            stores("save", name)
            saved[name] = contents(sql, *tables)
            continue
        now = contents(sql, *tables)
        assert set(stores("changed", name)) == {
            table for table in tables if now[table] != saved[name][table]}
        stores("restore", name)
        assert contents(sql, *tables) == saved[name]


def test_one_row_of_a_large_table_is_reported_and_put_back(stores):
    stores.load(f"""create table items (id int primary key, n int);
                    insert into items select n, 0 from {numbers(stores, 1000)};""")
    sql = stores.connect()
    stores("save", "race")
    assert sql("update items set n = 1 where id = 7") == 1
    assert stores("changed rows", "race") == {
        "items": {"removed": [["7", "0"]], "added": [["7", "1"]]}}
    stores("restore", "race")
    assert sql("select sum(n) from items") == [(0,)]


@pytest.mark.parametrize("size", [1, 600])
def test_a_write_that_was_open_at_the_snapshot_is_undone_too(stores, size):
    table = f"pending{size}"  # The server has never seen this name as a large table's.
    stores.load(f"""create table {table} (id int primary key, n int);
                    insert into {table} select n, 0 from {numbers(stores, size)};""")
    sql = stores.connect()
    stores("save", "started")
    sql("begin"), sql(f"update {table} set n = 1 where id = 1")
    stores("save", "race")
    sql("commit")
    stores("restore", "race")
    assert sql(f"select sum(n) from {table}") == [(0,)]


def test_a_table_that_was_dropped_and_made_again_is_still_restored(stores):
    table = f"create table items (id {counting(stores)}, n int)"
    stores.load(f"{table}; insert into items (n) select 0 from {numbers(stores, 600)};")
    sql = stores.connect()
    stores("save", "race")
    sql("drop table items"), sql(table)
    for _ in range(3):
        sql("insert into items (n) values (1)")
        stores("restore", "race")
        assert sql("select count(*), sum(n) from items") == [(600, 0)]


def test_values_of_every_kind_come_back_exactly(stores):
    kinds = {
        "postgres": {"bytea": r"'\x00ff27'", "real": "0.1234567", "float8": "1 / 3.0",
                     "int[]": "'{1,null}'", "json": """'{"b": 1,  "a": "\\n"}'""",
                     "timestamptz": "now()", "interval": "'-1 day 2 hours'", "point": "'(1,2)'",
                     "text": r"'a\''b'", "int generated always as identity": "default"},
        "mysql": {"blob": "x'00ff275c'", "float": "0.123456789", "double": "1 / 3e0",
                  "bit(9)": "b'100100111'", "json": """'{"a": "\\\\n"}'""",
                  "timestamp(6) null": "now(6)", "date": "'0000-00-00'", "point": "point(1, 2)",
                  "text charset latin1": r"'é\\\0'", "enum('2', '1')": "'1'",
                  "bigint unsigned": "18446744073709551615", "int auto_increment unique": "0"},
    }[stores.kind]
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(kinds))
    stores.load(f"""create table things (id int primary key, {columns},
                      twice int generated always as (2 * id) stored);
                    insert into things values (1, {", ".join(kinds.values())}, default);""")
    everything = "select *, c1 * 1e0 from things"
    before = stores("query", everything)
    stores("save", "race")
    stores.connect()("delete from things")
    stores("restore", "race")
    assert stores("query", everything) == before
    assert stores("changed", "race") == {}


def test_rows_without_an_order_come_back_in_the_same_one(postgres):
    postgres.load("create table coupons (id int primary key); insert into coupons values (1), (2);")
    postgres("save", "race")
    postgres.connect()("update coupons set id = 1 where id = 1")
    assert postgres("changed", "race") == {}
    postgres("restore", "race")
    assert postgres("query", "select * from coupons") == [["1"], ["2"]]


def test_tables_of_one_name_in_two_schemas_are_told_apart(stores):
    stores.load(("use shop;" if stores.kind == "mysql" else "") + """
        create table orders (id int); create schema other;
        create table other.orders (id int); insert into other.orders values (1);""")
    sql = stores.connect()
    stores("save", "race")
    sql("update other.orders set id = 2")
    assert stores("changed rows", "race") == {
        "other.orders": {"removed": [["1"]], "added": [["2"]]}}
    stores("restore", "race")
    assert contents(sql, "orders", "other.orders") == {"orders": [], "other.orders": [(1,)]}


def test_our_writes_meet_no_trigger_rule_or_check_of_postgres(postgres):
    postgres.load("""
        create table orders (id int primary key); create table audit (id int);
        insert into orders values (-1);
        alter table orders add check (id > 0) not valid;
        create function noted() returns trigger language plpgsql as
          'begin insert into audit values (new.id); return new; end';
        create trigger noted after insert on orders for each row execute function noted();
        create rule kept as on delete to orders do instead nothing;
        alter table orders enable always trigger noted, enable always rule kept;""")
    sql = postgres.connect()
    postgres("save", "race")
    for _ in range(2):
        sql("insert into orders values (1)")
        assert sql("delete from orders") == 0
        with pytest.raises(psycopg.errors.CheckViolation):
            sql("insert into orders values (-2)")
        assert postgres("changed", "race")["audit"] == [["1"]]
        postgres("restore", "race")
        assert contents(sql, "orders", "audit") == {"orders": [(-1,)], "audit": []}


def test_our_writes_meet_no_trigger_of_mysql(mysql):
    mysql.load("""
        create table orders (id int primary key); create table audit (words text);
        insert into orders values (1);
        create trigger kept before delete on orders for each row
          signal sqlstate '45000' set message_text = 'orders is append-only';
        create trigger second after insert on orders for each row
          insert into audit values ('it''s \\\\ 秒杀') -- The body ends in a comment.
        ;""")
    sql = mysql.connect()
    sql("create trigger first after insert on orders for each row precedes second "
        "begin insert into audit values ('first'); end")
    mysql("save", "race")
    for _ in range(2):
        sql("insert into orders values (2)"), sql("update orders set id = 3 where id = 1")
        with pytest.raises(pymysql.MySQLError, match="append-only"):
            sql("delete from orders")
        assert mysql("changed", "race")["audit"] == [["first"], ["it's \\ 秒杀"]]
        mysql("restore", "race")
        assert contents(sql, "orders", "audit") == {"orders": [(1,)], "audit": []}


@pytest.mark.parametrize("period", [
    "", ", a timestamp(6) as row start, z timestamp(6) as row end, period for system_time (a, z)"])
def test_a_system_versioned_table_gets_its_history_back(mariadb, period):
    mariadb.load(f"""create table stock (id int primary key, n int {period}) with system versioning;
                     insert into stock (id, n) values (1, 5); update stock set n = 4;""")
    sql, history = mariadb.connect(), "stock for system_time all"
    before = contents(sql, "stock", history)
    mariadb("save", "race")
    sql("update stock set n = 3")
    assert [row[:2] for row in mariadb("changed", "race")["stock"]] == [["1", "3"]]
    mariadb("restore", "race")
    assert contents(sql, "stock", history) == before
    assert mariadb("changed", "race") == {}


def test_our_triggers_neither_block_nor_fail_writers_of_different_rows(stores):
    stores.load(f"""create table items (id int primary key, n int);
                    insert into items select n, 0 from {numbers(stores, 1000)};
                    create table notes (id int primary key); insert into notes values (1);""")
    stores("save", "race")
    one, other = stores.connect(), stores.connect()
    for sql in one, other:
        sql("begin isolation level serializable" if stores.kind == "postgres" else "begin")
    for _ in range(2):
        assert one("update items set n = n + 1 where id = 1") == 1
        assert other("update items set n = n + 1 where id = 1000") == 1
    one("commit")
    assert stores("changed rows", "race")["items"]["added"] == [["1", "2"]]
    other("commit")
    stores("restore", "race")
    assert one("select sum(n) from items") == [(0,)]


# Counters.

def test_an_id_that_a_failed_insert_has_used_is_given_again(stores):
    stores.load(f"""create table orders (id {counting(stores)}, buyer int unique);
                    insert into orders (buyer) values (1);""")
    sql = stores.connect()
    stores("save", "race")
    with pytest.raises((psycopg.Error, pymysql.MySQLError)):
        sql("insert into orders (buyer) values (1)")
    for step in 0, 1000, 0:
        stores("restore", "race"), stores("advance", "race", step)
        sql("insert into orders (buyer) values (2)")
        assert sql("select max(id) from orders") == [(2 + step,)]


@pytest.mark.parametrize("draws_before", [0, 1])
def test_sequences_of_any_kind_are_rewound_unless_they_are_kept(stores, draws_before):
    if stores.kind == "mysql" and not stores.is_mariadb:
        pytest.skip("MySQL has no sequences")
    steps = {"down": -3, "cached": 1, "wide": 50, "kept": 1}
    stores.load("""create sequence down increment by -3; create sequence cached cache 20;
                   create sequence wide start with 7 increment by 50; create sequence kept;""")
    sql = stores.connect()
    call = "select nextval('{}')" if stores.kind == "postgres" else "select nextval({})"

    def draw():
        return {name: sql(call.format(name))[0][0] for name in steps}
    for _ in range(draws_before):
        draw()
    stores("save", "race")
    first = draw()
    stores("restore", "race", "kept")
    assert draw() == {**first, "kept": first["kept"] + 1}
    stores("restore", "race", "kept"), stores("advance", "race", 10)
    assert draw() == {**{name: first[name] + 10 * step for name, step in steps.items()},
                      "kept": first["kept"] + 2}
    stores("restore", "race")
    sql("alter sequence wide restart with 500")
    stores("restore", "race")
    assert draw() == first


# The catalogue.

def test_the_catalogue_follows_views_and_foreign_keys_to_their_ends(stores):
    returns = "language sql return 1" if stores.kind == "postgres" else "deterministic return 1"
    stores.load(f"""
        create table shops (id int primary key);
        create table items (id int primary key, shop int,
          foreign key (shop) references shops (id) on delete cascade);
        create table prices (id int primary key, item int,
          foreign key (item) references items (id) on delete set null);
        create table quotes (price int, foreign key (price) references prices (id));
        create function unit() returns int {returns};
        create view near as select id from items;
        create view far as select id from near;
        create view computed as select unit() as n;
        create view above as select n from computed;""")
    stores("save", "race")
    catalogue = stores("catalogue")
    relations = catalogue["relations"]
    assert catalogue["routines"] == ["unit"]
    assert set(relations) == {"shops", "items", "prices", "quotes", "near", "far", "computed",
                              "above"}
    assert relations["far"]["reads"] == ["far", "items", "near"]
    assert {"items", "prices"} <= set(relations["far"]["write_writes"])
    assert relations["shops"]["write_writes"] == ["items", "prices"]
    assert "quotes" in relations["shops"]["write_reads"]
    assert (relations["quotes"]["write_reads"], relations["quotes"]["write_writes"]) == (
        ["prices"], [])
    assert {name for name, relation in relations.items()
            if relation["read_runs_code"] or relation["write_runs_code"]} == {"computed", "above"}


def test_the_catalogue_of_postgres_knows_partitions_policies_and_sequences(postgres):
    postgres.load("""
        create extension pgcrypto;
        create table members (name text, salt text default gen_salt('md5'));
        create table sales (id serial, day int) partition by range (day);
        create table early partition of sales for values from (0) to (9);
        create policy own on sales using (exists (select from members));
        create function fine(int) returns bool language sql return true;
        create domain amount as int check (fine(value));
        create table paid (id int generated always as identity, sum amount);
        create function noted() returns trigger language plpgsql as 'begin return new; end';
        create trigger noted before insert on early for each row execute function noted();""")
    catalogue = postgres("catalogue")
    relations = catalogue["relations"]
    assert catalogue["routines"] == ["fine", "noted"]
    assert relations["sales"]["reads"] == ["early", "members", "sales"]
    assert relations["sales"]["write_writes"] == ["early", "sales_id_seq"]
    assert relations["paid"]["write_writes"] == ["paid_id_seq"]
    assert relations["paid_id_seq"]["is_sequence"]
    assert {name for name, relation in relations.items() if relation["write_runs_code"]} == {
        "sales", "early", "paid"}


def test_the_catalogue_of_mariadb_knows_sequences_and_triggers(mariadb):
    mariadb.load("""
        create sequence Numbers;
        create table sales (id int default nextval(Numbers));
        create table notes (id int auto_increment primary key);
        create trigger noted after insert on notes for each row set @noted = 1;""")
    relations = mariadb("catalogue")["relations"]
    assert set(relations) == {"numbers", "sales", "notes"}
    assert relations["numbers"]["is_sequence"]
    assert relations["sales"]["write_writes"] == ["numbers"]
    assert [name for name in relations if relations[name]["write_runs_code"]] == ["notes"]


# Waits.

@pytest.mark.parametrize("lock", ["row", "table", "named"])
def test_a_session_is_blocked_only_until_its_lock_is_granted(stores, lock):
    stores.load("create table items (id int primary key); insert into items values (1);")
    is_postgres = stores.kind == "postgres"
    take, release = {
        "row": ("select * from items for update", "commit"),
        "table": (("lock table items", "commit") if is_postgres else
                  ("lock tables items write", "unlock tables")),
        "named": (("select pg_advisory_xact_lock(1)", "commit") if is_postgres else
                  ("select get_lock('a', 20)", "do release_lock('a')"))}[lock]
    name = "'a'" if lock == "named" else ""
    holder, waiter = stores.connect(), stores.connect()
    who = "select pg_backend_pid()" if is_postgres else "select connection_id()"
    holder_id, waiter_id = holder(who)[0][0], waiter(who)[0][0]
    is_told = is_postgres or lock == "named" or (lock == "row" and not stores.is_mariadb)
    with ThreadPoolExecutor() as pool:
        for _ in range(20):
            holder("begin"), waiter("begin"), holder(take)
            assert stores("blockers", waiter_id, name) is None
            waiting = pool.submit(waiter, take)
            wait_until(lambda: stores("blockers", waiter_id, name) is not None, 5)
            blockers = stores("blockers", waiter_id, name)
            holder(release)
            assert stores("blockers", waiter_id, name) is None
            assert blockers == ([holder_id] if is_told else [])
            waiting.result(), waiter(release)


def test_a_session_in_a_deadlock_of_postgres_is_not_called_blocked(postgres):
    postgres("query", "alter role shop set deadlock_timeout = '1h'")
    one, other = postgres.connect(), postgres.connect()
    postgres("query", "alter role shop reset deadlock_timeout")
    pid = one("select pg_backend_pid(), pg_advisory_lock(1)")[0][0]
    other("select pg_advisory_lock(2)")
    waits = "select count(*) from pg_locks where not granted"
    with ThreadPoolExecutor() as pool:
        pool.submit(one, "select pg_advisory_lock(2)")
        assert wait_until(lambda: postgres("blockers", pid, ""))
        pool.submit(other, "select pg_advisory_lock(1)")
        assert wait_until(lambda: postgres("query", waits) == [["2"]])
        in_deadlock = postgres("blockers", pid, "")
        postgres("query", "select pg_terminate_backend(pid) from pg_locks where not granted")
    assert in_deadlock is None


# Redis.

def ms_since(began):
    """Redis counts whole milliseconds, so each end may be off by one."""
    return (time.monotonic() - began) * 1000 + 2


def test_keys_of_every_database_come_back_with_their_times_to_live(postgres):
    first, third = postgres.redis(), postgres.redis(3)
    began = time.monotonic()
    first.set("stock", 5), first.set("lease", "a", px=600_000), first.set("short", "a", px=30_000)
    third.hset("cart", mapping={"b": 2, "a": 1}), third.sadd("seen", "x", "y", "z")
    postgres("save keys", "race")
    saved = postgres("expiring keys", "race")
    assert saved == pytest.approx({"0/lease": 600_000, "0/short": 30_000}, abs=ms_since(began))
    first.decr("stock"), first.persist("lease"), postgres.redis(7).rpush("new", "a b", 'c"')
    third.delete("cart", "seen"), third.sadd("seen", "z", "y", "x")
    assert postgres("changed keys", "race") == {
        "0/stock": 'string "4"', "3/cart": None, "7/new": r'list "a b" "c\""'}
    time.sleep(0.5)  # A restore renews a key that has lost over a hundredth of its time.
    began = time.monotonic()
    postgres("restore keys", "race")
    restored = {f"0/{key}": first.pttl(key) for key in ("lease", "short")}
    assert restored == pytest.approx(saved, abs=ms_since(began))
    assert postgres("changed keys", "race") == {}
    assert (first.get("stock"), third.hget("cart", "a"), postgres.redis(7).keys()) == ("5", "1", [])


@pytest.mark.parametrize("command", ["FLUSHALL", "SWAPDB 0 1", "MOVE stock 2", "RENAME stock b"])
def test_two_snapshots_of_redis_are_restored_in_any_order(postgres, command):
    keys = postgres.redis()
    for name in "started", "race":
        keys.set("stock", name)
        postgres("save keys", name)
    for name in "race", "started", "started", "race":
        keys.execute_command(*command.split())
        postgres("restore keys", name)
        assert keys.get("stock") == name
        assert [about["keys"] for about in keys.info("keyspace").values()] == [1]


def test_a_stream_comes_back_whole_while_its_readers_stay_blocked(postgres):
    keys = postgres.redis()
    keys.xadd("jobs", {"n": 1}, id="1-1"), keys.xgroup_create("jobs", "workers", "0")
    keys.xreadgroup("workers", "a", {"jobs": ">"})
    postgres("save keys", "race")
    keys.xack("jobs", "workers", "1-1")
    assert list(postgres("changed keys", "race")) == ["0/jobs"]
    keys.xadd("jobs", {"n": 2}, id="2-1"), keys.xreadgroup("workers", "a", {"jobs": ">"})
    keys.xadd("late", {"n": 0}), keys.xgroup_create("late", "workers", "$")
    with ThreadPoolExecutor() as pool:
        readers = {name: pool.submit(postgres.redis().xreadgroup, "workers", "b", {name: ">"},
                                     block=5000) for name in ("jobs", "late")}
        assert wait_until(lambda: keys.info("clients")["blocked_clients"] == 2)
        postgres("restore keys", "race")
        assert (keys.xrange("jobs"), keys.xrange("late")) == ([("1-1", {"n": "1"})], [])
        assert keys.xinfo_groups("jobs")[0]["last-delivered-id"] == "1-1"
        assert keys.xpending("jobs", "workers")["min"] == "1-1"
        for name, reader in readers.items():
            keys.xadd(name, {"n": 3}, id="2-1")
            assert reader.result() == [[name, [("2-1", {"n": "3"})]]]
