"""seeds.py PARSER FOLDER writes conversations for a fuzzer to start from. See conversation.h."""

import struct
import sys
from pathlib import Path

STATEMENTS = [
    "BEGIN; select count(*) from shop.orders where user_id = {0} for update; commit",
    "update only \"product\" set stock = stock - 1, version = '2'::int where id = {0}",
    "with gone as (delete from `t` where a = {0}) insert ignore into u values (E'\\'', $x$;$x$)",
    "select get_lock(concat('a', {0}), 1), pg_advisory_unlock(1) /* why */ -- so\n# much",
    "set autocommit = 0; start transaction with consistent snapshot; lock tables t; rollback",
    "do release_lock({0}); (select version()); select 1 from pg_catalog.pg_type; unlock tables",
]


def redis():
    def command(line):
        words = line.encode().split()
        strings = (b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
        return b"*%d\r\n" % len(words) + b"".join(strings)

    yield [command("HELLO 3 AUTH me secret"), b"%1\r\n+proto\r\n:3\r\n",
           b"AUTH 'a'\r\n", b"+OK\r\n"]
    yield [b"".join(map(command, ["SELECT 1", "WATCH a b", "MULTI", "SET a 1 NX", "EXEC"])),
           b"+OK\r\n+OK\r\n+OK\r\n+QUEUED\r\n*1\r\n$-1\r\n"]
    yield [command("EVAL return 1 a b"), b"|1\r\n+a\r\n+b\r\n$2\r\nhi\r\n",
           command("EVALSHA 0123456789 2 a b"), b"-NOSCRIPT\r\n", command("RESET"), b"_\r\n"]
    yield [command("SUBSCRIBE a"), command("subscribe a 1") + b">2\r\n+message\r\n=1\r\na\r\n"]


def postgres():
    def message(kind, body=b""):
        return kind + struct.pack(">I", len(body) + 4) + body

    numeric = struct.pack(">6H", 2, 0, 0x4000, 2, 12, 3400)
    fields = [b"it's", struct.pack(">q", 7), numeric, bytes(range(16))]
    values = b"\0\5" + b"".join(struct.pack(">I", len(f)) + f for f in fields) + b"\xff" * 4
    ready = message(b"Z", b"T")
    ask_for_tls = message(b"", struct.pack(">I", 80877103))
    login = [ask_for_tls + message(b"", b"\0\3\0\0user\0me\0a\0b\0\0"),
             message(b"R", bytes(4)) + message(b"K", bytes(8)) + ready]
    rows = message(b"D", values) + message(b"C", b"SELECT 1\0")
    column = b"a\0" + struct.pack(">IHIhih", 0, 0, 1184, 8, -1, 1)
    types = struct.pack(">H5I", 5, 25, 701, 1700, 2950, 16)
    execute = message(b"B", b"\0s\0\0\1\0\1" + values + b"\0\1\0\1") + message(b"E", bytes(5))
    for statement in STATEMENTS:
        sql = statement.format("$1 + $2 + $3").encode() + b"\0"
        yield [*login, message(b"Q", sql), rows + message(b"E", b"SERROR\0Mno\0\0") + ready]
        yield [*login, message(b"P", b"s\0" + sql + types) + message(b"D", b"Ss\0") + message(b"H"),
               message(b"1") + message(b"t", types) + message(b"T", b"\0\1" + column),
               execute + message(b"H"), message(b"2") + rows,
               execute + message(b"C", b"Ss\0") + message(b"S"), rows + ready]


def mysql():
    def packets(*bodies):
        return b"".join(struct.pack("<I", len(body)) + body for body in bodies)

    ok, eof = b"\0\1\0\3\0\0\0", b"\xfe\0\0\3\0"
    greeting = (b"\n8.4.0\0\1\0\0\0" b"12345678\0\xff\xf7\x21\2\0\x08\0\x15" + bytes(10)
                + b"123456789012\0mysql_native_password\0")
    login = [b"", packets(greeting), packets(b"\0\x82\x08\0" + bytes(28) + b"me\0\0"), packets(ok)]
    types = [3, 5, 12, 253]
    values = struct.pack("<id", -1, 0.5) + b"\4\xe8\7\1\2" + b"\2hi"
    columns = [b"\3def" + bytes([kind]) + bytes(5) for kind in types]
    for statement in STATEMENTS:
        sql = statement.format("? + ? + ?").encode()
        yield [*login, packets(b"\3" + sql), packets(b"\4", *columns, eof, b"\1a\xfb\0\1b", eof),
               packets(b"\3" + sql, b"\x11root\0"), packets(ok, b"\xff\x1e\4#42S22no")]
        yield [*login, packets(b"\x16" + sql),
               packets(struct.pack("<BIHH", 0, 1, 0, 4), *columns, eof),
               packets(struct.pack("<BIBIBB4H", 0x17, 1, 0, 1, 0, 1, *types) + values),
               packets(b"\4", *columns, eof, b"\0\0" + values, eof),
               packets(b"\x18\1\0\0\0\3\0long", b"\x19\1\0\0\0", b"\x1c\1\0\0\0"), packets(eof)]


if __name__ == "__main__":
    conversations = {"redis": redis, "postgres": postgres, "mysql": mysql}[sys.argv[1]]()
    for number, turns in enumerate(conversations):
        (Path(sys.argv[2]) / f"seed-{number}").write_bytes(b"\x20" + b"~|~".join(turns))
