-- Take the lock if it is free. Answer 1 if you have taken it, and 0 if not.
-- 锁空闲时加锁。成功返回 1，失败返回 0。
--
-- KEYS[1]  the lock's key                      | 锁的 key
-- ARGV[1]  your name, to be the key's value    | 你的线程标识，要存为 key 的值
-- ARGV[2]  the lease, in milliseconds          | 过期时间，单位是毫秒
--
-- seckill-sim grade acquire acquire.lua

-- This lock never expires, so a crash locks the buyer out for good. Repair it.
-- 这把锁永不过期，一次宕机就会把用户永远挡在门外。请改正。
return redis.call('SETNX', KEYS[1], ARGV[1])
