-- Release the lock, but only if it is still yours.
-- 释放锁，但只能释放自己的锁。
--
-- KEYS[1]  the lock's key, whose value names its holder | 锁的 key，它的值是持有者的线程标识
-- ARGV[1]  your own name as an owner                    | 你的线程标识
--
-- seckill-sim grade unlock unlock.lua

-- This deletes the key whoever holds it. Repair it.
-- 这样写，不管锁是谁的都会删掉。请改正。
return redis.call('DEL', KEYS[1])
