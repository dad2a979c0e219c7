"""The private database: what it loads, who may start it, and what its clients may not do."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

import harness
from harness import ROOT, Sim
from stores import Refused, private_stores

KINDS = ["postgres", "mysql"]
SMALL = "service market.toml --users 2 --stock 2 --race same-buyer --preemptions 1"
SCHEMA = (ROOT / "tests/services/schema.sql").read_text()
# Each of its signs would end or break a statement if it were not read as part of a text.
WORDS = "秒杀; it's -- /* $$ #"
LITERAL = "'" + WORDS.replace("'", "''") + "'"


def set_up(sim, kind, *changes, extra=""):
    sim.copy("tests/services")
    text = (sim.folder / "market.toml").read_text()
    for old, new in [('"postgres"', f'"{kind}"'), *changes]:
        assert old in text
        text = text.replace(old, new)
    sim.write("market.toml", text + extra)


def run_as_client(sim, kind, script, *changes):
    """Runs a script in place of a node, and returns what it prints. The node then ends the run."""
    sim.write("client.sh", script)
    start = "sh client.sh {db_port} >client.out 2>client.err; echo the client has ended; exit 1"
    set_up(sim, kind, ("/usr/bin/python3 market.py", start), *changes)
    assert "the client has ended" in sim("service market.toml --nodes 1", code=4).stderr
    assert (sim.folder / "client.err").read_text() == ""
    return (sim.folder / "client.out").read_bytes()


def holds(**queries):
    return "".join(f"[[invariant]]\nname = '{name}'\nsql = {json.dumps(sql)}\n"
                   f"equals = {json.dumps(value, ensure_ascii=False)}\n"
                   for name, (sql, value) in queries.items())


def check_sale(sim):
    result = sim.json(SMALL, env={"FORM": "for_update"}, code=0)
    assert result["verdict"] == "clean"
    assert result["races"][0]["schedules"] > 2


def test_a_dump_by_pg_dump_loads(sim):
    sim.write("more.sql", f"""
        CREATE EXTENSION pgcrypto;
        CREATE ROLE alice;
        CREATE TABLE notes (id serial PRIMARY KEY, words text, at timestamptz DEFAULT now());
        CREATE TABLE sold (id int GENERATED ALWAYS AS IDENTITY, order_id text REFERENCES orders);
        INSERT INTO notes (words) VALUES ({LITERAL}), (E'a\\tb\\n\\\\.\\n'), (NULL);
        CREATE FUNCTION note_sale() RETURNS trigger LANGUAGE plpgsql AS $body1$
          BEGIN INSERT INTO sold (order_id) VALUES (NEW.id); RETURN NEW; END; $body1$;
        CREATE TRIGGER note_sale AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION note_sale();
        CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql
          BEGIN ATOMIC SELECT CASE WHEN n > 0 THEN 2 * n END; END;
        CREATE RULE log_twice AS ON DELETE TO buyers DO ALSO (DELETE FROM sold; DELETE FROM sold);
        CREATE VIEW note_count AS SELECT count(*) FROM notes;
        COMMENT ON TABLE notes IS {LITERAL};""")
    dump = run_as_client(
        sim, "postgres", "pg_dump --create -N 'seckill_sim*' -h 127.0.0.1 -p $1 -U me theirs",
        ('"schema.sql"]', '"schema.sql", "more.sql"]\nname = "theirs"'))
    for part in b"FROM stdin", b"OWNER TO shop", b"setval", b"CREATE DATABASE", b"BEGIN ATOMIC":
        assert part in dump
    set_up(sim, "postgres", extra=holds(
        text=("select words from notes where id = 1", WORDS),
        escapes=("select length(words) from notes where id = 2", 7),
        sequence=("select last_value + is_called::int > 3 from notes_id_seq", "t"),
        function=("select twice(count::int) from note_count", 6),
        trigger=("select count(*) - (select count(*) from orders) from sold", 0)))
    sim.write("schema.sql", dump.replace(b"OWNER TO shop", b"OWNER TO alice"))
    check_sale(sim)


def test_a_dump_by_mariadb_dump_loads_after_windows_has_saved_it(sim):
    sim.write("more.sql", f"""
        CREATE TABLE notes (id int AUTO_INCREMENT PRIMARY KEY, words text, bytes blob,
          at datetime NOT NULL DEFAULT '0000-00-00 00:00:00') COMMENT {LITERAL};
        CREATE TABLE sold (order_id varchar(32) PRIMARY KEY);
        INSERT INTO notes (id, words, bytes) VALUES (0, {LITERAL}, x'00ff275c0d0a');
        CREATE VIEW note_count AS SELECT count(*) AS n FROM notes;
        DELIMITER //
        CREATE TRIGGER note_sale AFTER INSERT ON orders FOR EACH ROW BEGIN
          /* It's a comment within a comment, in the dump. */
          INSERT INTO sold VALUES (NEW.id); SET @sold = 1;
        END//
        DELIMITER ;""")
    dump = run_as_client(
        sim, "mysql", "mariadb-dump --no-defaults -h 127.0.0.1 -P $1 --databases theirs",
        ('"schema.sql"]', '"schema.sql", "more.sql"]\nname = "theirs"'))
    for part in b"DELIMITER ;;", b"0000-00-00", b"CREATE DATABASE", b"USE `theirs`", b"DEFINER=":
        assert part in dump
    set_up(sim, "mysql", extra=holds(
        text=("select words from notes where id = 0", WORDS),
        bytes=("select hex(bytes) from notes", "00FF275C0D0A"),
        date=("select at from notes", "0000-00-00 00:00:00"),
        view=("select n from note_count", 1),
        trigger=("select count(*) - (select count(*) from orders) from sold", 0)))
    dump = dump.replace(b"`root`@`localhost`", b"`alice`@`%`")
    sim.write("schema.sql", b"\xef\xbb\xbf" + dump.replace(b"\n", b"\r\n"))
    check_sale(sim)


def test_a_dump_in_the_style_of_navicat_from_mysql_8_loads(sim):
    set_up(sim, "mysql", extra=holds(
        text=("select `name` from tb_shop where id = 1", WORDS),
        date=("select begin_time from tb_shop", "0000-00-00 00:00:00"),
        procedure=("call count_shops()", 1)))
    sim.write("schema.sql", f"""/*
 Navicat Premium Data Transfer

 Source Server Type    : MySQL
 Source Server Version : 80028
 Source Schema         : hmdp
*/

SET NAMES utf8mb4;
SET FOREIGN_KEY_CHECKS = 0;

-- ----------------------------
-- Table structure for tb_shop
-- ----------------------------
DROP TABLE IF EXISTS `tb_shop`;
CREATE TABLE `tb_shop`  (
  `id` bigint(20) UNSIGNED NOT NULL AUTO_INCREMENT COMMENT '主键',
  `name` varchar(128) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci NOT NULL COMMENT '名称',
  `begin_time` timestamp NOT NULL DEFAULT '0000-00-00 00:00:00' COMMENT '生效时间',
  PRIMARY KEY (`id`) USING BTREE
) ENGINE = InnoDB AUTO_INCREMENT = 15 CHARACTER SET = utf8mb4 COLLATE = utf8mb4_0900_ai_ci
  ROW_FORMAT = Compact;

BEGIN;
INSERT INTO `tb_shop` VALUES (1, '秒杀; it\\'s -- /* $$ #', '0000-00-00 00:00:00');
COMMIT;

DROP PROCEDURE IF EXISTS `count_shops`;
delimiter ;;
CREATE DEFINER=`hmdp`@`%` PROCEDURE `count_shops`()
BEGIN
  SELECT count(*) FROM tb_shop;
END
;;
delimiter ;
{SCHEMA}
SET FOREIGN_KEY_CHECKS = 1;
""".replace("\n", "\r\n"))
    check_sale(sim)


def test_a_dump_for_postgres_keeps_its_settings_and_says_what_was_skipped():
    with private_stores("postgres") as stores:
        notes = stores.load("""
            CREATE DATABASE theirs WITH LOCALE = 'en_US.UTF-8';
            ALTER DATABASE theirs SET default_transaction_isolation TO 'serializable';
            ALTER DATABASE theirs SET search_path TO sale, public;
            ALTER DATABASE theirs CONNECTION LIMIT 5;
            CREATE ROLE app; ALTER ROLE app IN DATABASE theirs SET timezone = 'Asia/Tokyo';
            CREATE SCHEMA sale; CREATE TABLE sale.orders (id int);
            GRANT SELECT ON sale.orders TO app; ALTER TABLE sale.orders OWNER TO app;""")
        assert stores.connect()("select current_setting('transaction_isolation'), "
                                "current_setting('timezone')") == [("serializable", "Asia/Tokyo")]
        assert stores("query", "select count(*) from orders") == [["0"]]
        for note, part in zip(notes, ["en_US", "CONNECTION LIMIT", "role app", "3 in all"],
                              strict=True):
            assert note.startswith("dump.sql: ") and part in note
        notes = stores.load("ALTER ROLE a SET work_mem = '9MB'; ALTER ROLE b SET work_mem = '8MB';")
        assert len(notes) == 2 and stores.connect()("show work_mem") == [("4MB",)]


def test_the_commands_of_psql_are_run_or_refused():
    with private_stores("postgres") as stores:
        (stores.folder / "parts").mkdir()
        (stores.folder / "parts/tables.sql").write_text(
            "create table items (id int, name text);\n"
            "\\copy items (id, name) from 'some rows.csv' with (format csv, header)\n")
        (stores.folder / "parts/some rows.csv").write_text('id,name\n1,"a,b"\n')
        assert stores.load("\\set ON_ERROR_STOP on\n\\i parts/tables.sql\n"
                           "\\copy items from stdin\n2\tc\n\\.\n") == []
        assert stores("query", "select * from items") == [["1", "a,b"], ["2", "c"]]
        for command, complaint in [("\\! true", "cannot run"), ("\\i gone.sql", "cannot find"),
                                   ("\\i dump.sql", "include each other"),
                                   ("\\copy items to 'out.csv'", "only a copy from"),
                                   ("\\copy items from program 'true'", "only a copy from")]:
            with pytest.raises(Refused, match=f"dump.sql:2: .*{complaint}"):
                stores.load(f"select 1;\n{command}\n")
        # The user has every right while migrations run, and not after them or a failed file.
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            stores.connect()("create extension file_fdw")
        stores("migrate")
        stores.connect()("create extension file_fdw")
        stores("done")
        assert stores.connect()("show is_superuser") == [("off",)]


def test_an_export_by_workbench_loads_with_its_settings():
    with private_stores("mysql") as stores:
        (stores.folder / "rows.sql").write_text("INSERT INTO mydb.mydb VALUES (1, 'mydb.a');")
        assert stores.load("""
            SET GLOBAL time_zone = 'Asia/Shanghai';
            SET @@SESSION.SQL_LOG_BIN = 0;
            DROP SCHEMA IF EXISTS `mydb` ;
            CREATE SCHEMA IF NOT EXISTS `mydb` DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin ;
            USE `mydb` ;
            CREATE TABLE IF NOT EXISTS `mydb`.`mydb` (`id` INT PRIMARY KEY, `name` TEXT);
            CREATE TABLE `mydb`.`orders` (`id` INT,
              FOREIGN KEY (`id`) REFERENCES `mydb`.`mydb` (id));
            CREATE VIEW `mydb`.`names` AS SELECT mydb.name FROM `mydb`.`mydb`;
            source rows.sql
            """) == []
        sql = stores.connect()
        assert sql("select name, name = 'MYDB.A' from names") == [("mydb.a", 0)]
        assert stores("query", "select from_unixtime(0), "
                      "convert_tz('2024-07-01 12:00', 'UTC', 'America/New_York')") == [
            ["1970-01-01 08:00:00", "2024-07-01 08:00:00"]]
        # As on MySQL, a write may replace one that its transaction's snapshot does not show.
        sql("begin"), sql("select * from mydb")
        stores("query", "update mydb set name = 'b'")
        assert sql("update mydb set name = 'c'") == 1


@pytest.mark.parametrize("kind", KINDS)
def test_an_ordinary_user_can_run_it_and_nothing_is_left(kind, monkeypatch):
    # Other users may reach neither pytest's folders nor the build.
    with tempfile.TemporaryDirectory() as folder:
        sim = Sim(folder)
        set_up(sim, kind)
        monkeypatch.setattr(harness, "BINARY", shutil.copy(harness.BINARY, folder))
        prefix = []
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            subprocess.run(["chown", "-R", "nobody", folder], check=True)
            prefix = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}",
                      "--clear-groups"]
        before = set(sim.folder.iterdir())
        result = sim.json(SMALL, prefix=prefix, code=1,
                          env={"FORM": "check_then_insert", "HOME": folder,
                               "PATH": "/usr/local/bin:/usr/bin:/bin"})
        assert result["causes"] == {"duplicate-order": "no-shared-lock"}
        assert sim.leftovers() == []
        assert set(sim.folder.iterdir()) == before


@pytest.fixture
def open_folder():
    """The server's own account may read and write here, so only its rules can stop a client."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        (folder / "private").write_text("private words")
        (folder / "private").chmod(0o644)
        yield folder
        assert [path.name for path in folder.iterdir()] == ["private"]


def answers_to(sim, kind, client, statements, *changes):
    """What a client says to each statement, on a connection of its own."""
    for number, statement in enumerate(statements):
        sim.write(f"{number}.sql", statement)
    script = f"for n in $(seq 0 {len(statements) - 1}); do {client} <$n.sql 2>&1; echo ====; done"
    answers = run_as_client(sim, kind, script, *changes).decode().split("====\n")
    return dict(zip(statements, answers[:-1], strict=True))


def test_a_client_of_postgres_gets_no_files_or_programs(sim, open_folder):
    refused = [
        f"copy diary to program 'touch {open_folder}/ran'",
        f"copy diary to '{open_folder}/written'",
        f"copy diary from '{open_folder}/private'",
        f"select pg_read_file('{open_folder}/private')",
        f"select lo_import('{open_folder}/private')",
        "create extension file_fdw",
        "alter role shop superuser",
        "alter system set archive_command = 'true'",
        "set role postgres",
    ]
    answers = answers_to(sim, "postgres", "psql -XAt -h 127.0.0.1 -p $1 -U postgres template1",
                         ["select current_user, current_database()", *refused])
    assert answers["select current_user, current_database()"] == "shop|shop\n"
    for statement in refused:
        assert "permission denied" in answers[statement] or "must be" in answers[statement]


def test_a_client_of_mysql_gets_no_files_or_programs(sim, open_folder):
    # Dumps have such routines, and each runs with the rights of the account that defines it.
    sim.write("more.sql", """
        CREATE DEFINER=root@localhost FUNCTION named(path text) RETURNS text RETURN load_file(path);
        CREATE FUNCTION unnamed(path text) RETURNS text RETURN load_file(path);""")
    reads = [f"select {name}('{open_folder}/private')"
             for name in ("load_file", "named", "unnamed")]
    refused = [
        f"select 1 into outfile '{open_folder}/written'",
        f"select 1 into dumpfile '{open_folder}/written'",
        f"load data infile '{open_folder}/private' into table diary",
        f"set global general_log_file = '{open_folder}/log'",
        "create function run returns integer soname 'run.so'",
        "grant file on *.* to shop@localhost",
    ]
    # The server makes these tables in its own folder, and open_folder checks that it did.
    elsewhere = f"data directory = '{open_folder}'"
    tables = [f"create table {engine} (a int) engine = {engine} {elsewhere}"
              for engine in ("MyISAM", "Aria", "InnoDB")]
    tables += [f"create table parts_{engine} (a int) engine = {engine} "
               f"partition by hash (a) (partition one {elsewhere})"
               for engine in ("MyISAM", "InnoDB")]
    answers = answers_to(sim, "mysql", "mariadb --no-defaults -N -h 127.0.0.1 -P $1 -u root mysql",
                         ["select current_user(), database()", *reads, *refused, *tables],
                         ('"schema.sql"]', '"schema.sql", "more.sql"]'))
    assert answers["select current_user(), database()"] == "shop@localhost\tshop\n"
    assert [answers[statement] for statement in reads] == ["NULL\n"] * len(reads)
    assert [answers[statement] for statement in tables] == [""] * len(tables)
    for statement in refused:
        assert "denied" in answers[statement], answers[statement]
