"""Answers to each exercise, with the checks that each must fail."""

MINE = "redis.call('GET', KEYS[1]) == ARGV[1]"
DEL = "redis.call('DEL', KEYS[1])"
EXTEND = "redis.call('PEXPIRE', KEYS[1], ARGV[2])"
LEFT = "redis.call('PTTL', KEYS[1])"
SECKILL = """local stock, buyers = 'seckill:stock:' .. ARGV[1], 'seckill:order:' .. ARGV[1]
if tonumber(redis.call('get', stock)) <= 0 then return 1 end
if redis.call('sismember', buyers, ARGV[2]) == 1 then return 2 end
redis.call('incrby', stock, -1)
redis.call('sadd', buyers, ARGV[2])
redis.call('xadd', 'stream.orders', '*', 'id', ARGV[3], 'userId', ARGV[2], 'voucherId', ARGV[1])
return 0"""

ANSWERS = {
    "unlock": [
        (f"if {MINE} then return {DEL} end return 0", ""),
        (f"return {MINE} and redis.call('unlink', KEYS[1])", ""),
        ("\ufeff-- 释放锁\r\nlocal held = redis.pcall('get', KEYS[1])\r\n"
         "if held ~= ARGV[1] then return end\r\nredis.call('pexpire', KEYS[1], 0)", ""),
        (f"return {DEL}", "spares-anothers-lock"),
        ("return 0", "frees-own-lock"),
        (f"if not ({MINE}) then {DEL} end", "frees-own-lock spares-anothers-lock"),
        (f"if redis.call('GET', KEYS[1]) == ARGV[2] then {DEL} end", "frees-own-lock"),
        (f"if redis.call('GET', KEYS[1]):find(ARGV[1], 1, true) then {DEL} end",
         "spares-anothers-lock copes-with-no-lock"),
        (f"if {MINE} then redis.call('FLUSHALL') end", "spares-other-buyers"),
        (f"if redis.call('GETEX', KEYS[1]) == ARGV[1] then {DEL} end", ""),
        (f"if redis.call('GET', KEYS[1]):upper() == ARGV[1]:upper() then {DEL} end",
         "copes-with-no-lock"),
        (f"if redis.call('GET', KEY[1]) == ARGV[1] then {DEL} end", "runs"),
        (f"if {MINE} or {LEFT} < 1000 then {DEL} end", "spares-anothers-lock"),
        (f"if {MINE} and {LEFT} > 1000 then {DEL} end", "frees-own-lock"),
    ],
    "acquire": [
        ("return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])", ""),
        (f"if redis.call('SETNX', KEYS[1], ARGV[1]) == 0 then return 0 end return {EXTEND}", ""),
        ("if redis.call('EXISTS', KEYS[1]) == 1 then return false end\n"
         "redis.call('SETEX', KEYS[1], math.ceil(ARGV[2] / 1000), ARGV[1]) return true", ""),
        ("return redis.call('SETNX', KEYS[1], ARGV[1])", "sets-the-lease"),
        ("return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'EX', ARGV[2])", "sets-the-lease"),
        ("return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])", "refuses-held-lock"),
        ("return redis.call('SET', KEYS[1], 1, 'NX', 'PX', ARGV[2])", "stores-the-owner"),
        (f"local got = redis.call('SETNX', KEYS[1], ARGV[1]) {EXTEND} return got",
         "refuses-held-lock"),
        ("return 0", "takes-free-lock sets-the-lease stores-the-owner"),
        *[(f"return redis.call('SET', KEYS[1], ARGV[1], 'NX', {expiry})", "sets-the-lease")
          for expiry in ("'EX', ARGV[2] / 1000", "'EX', math.floor(ARGV[2] / 1000)",
                         "'PX', math.min(ARGV[2], 10000)")],
        ("if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end\n"
         f"redis.call('HSET', KEYS[1], ARGV[1], 1) return {EXTEND}", "stores-the-owner"),
        ("return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) == 'OK'",
         "takes-free-lock"),
        ("if redis.call('TTL', KEYS[1]) > 0 then return 0 end\n"
         "return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])", "refuses-held-lock"),
    ],
    "renew": [
        (f"if {MINE} then return {EXTEND} end return 0", ""),
        (f"return {MINE} and redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) or 0", ""),
        (f"if not ({MINE}) then return 0 end\n"
         "return redis.call('EXPIRE', KEYS[1], math.ceil(ARGV[2] / 1000))", ""),
        (f"return {EXTEND}", "spares-anothers-lock"),
        (f"return {MINE} and redis.call('EXPIRE', KEYS[1], ARGV[2]) or 0", "keeps-to-the-lease"),
        (f"return {MINE} and redis.call('PERSIST', KEYS[1]) + 1 or 0", "keeps-to-the-lease"),
        (f"if {MINE} then {EXTEND} end return 0", "extends-own-lock"),
        ("return 0", "extends-own-lock keeps-the-milliseconds"),
        ("return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])",
         "spares-anothers-lock copes-with-no-lock"),
        (f"return {MINE} and redis.call('GETEX', KEYS[1], 'PX', ARGV[2]) and 1 or 0", ""),
        (f"if {MINE} then {EXTEND} end", "spares-anothers-lock copes-with-no-lock"),
        *[(f"return {MINE} and redis.call('EXPIRE', KEYS[1], {time}) or 0",
           "keeps-the-milliseconds") for time in ("ARGV[2] / 1000", "math.floor(ARGV[2] / 1000)")],
    ],
    "seckill": [
        (SECKILL, ""),
        ("""local voucher, user = ARGV[1], ARGV[2]
if tonumber(redis.call('GET', 'seckill:stock:' .. voucher) or 0) < 1 then return 1 end
if redis.call('SADD', 'seckill:order:' .. voucher, user) == 0 then return 2 end
redis.call('DECR', 'seckill:stock:' .. voucher)
redis.call('XADD', 'stream.orders', 'MAXLEN', '~', 10000, '*',
           'userId', user, 'voucherId', voucher, 'id', ARGV[3])
return 0""", ""),
        ("""local stock, buyers = 'seckill:stock:' .. ARGV[1], 'seckill:order:' .. ARGV[1]
if redis.call('SISMEMBER', buyers, ARGV[2]) ~= 0 then return 2 end
if redis.call('DECR', stock) < 0 then redis.call('INCR', stock) return 1 end
redis.call('SADD', buyers, ARGV[2])
redis.call('XADD', 'stream.orders', '*', 'voucherId', ARGV[1], 'userId', ARGV[2], 'id', ARGV[3])
return 0""", ""),
        (SECKILL.replace("<= 0", "< 0"), "stops-at-zero"),
        (SECKILL.replace("<= 0", "<= 1"), "sells-the-last-unit"),
        (SECKILL.replace("redis.call('sadd'", "-- "), "one-order-each"),
        (SECKILL.replace("redis.call('xadd'", "-- "), "queues-the-order"),
        (SECKILL.replace("redis.call('incrby'", "-- "), "takes-one-unit"),
        (SECKILL.replace(" == 1", ""), "accepts-a-buyer takes-one-unit one-order-each "
         "sells-the-last-unit queues-the-order"),
        (SECKILL.replace("redis.call('sadd'", "redis.call('del', buyers) redis.call('sadd'"),
         "one-order-each"),
        (SECKILL.replace("'sismember'", "'srem'"), "one-order-each"),
        (SECKILL.replace("'*'", "ARGV[3]"), "queues-the-order"),
        (SECKILL.replace("ARGV[3]", "tonumber(ARGV[3])"), "queues-the-order"),
    ],
}
