-- The watchdog runs this while you work. If the lock is still yours, give it a new lease and
-- answer 1. Otherwise change nothing and answer 0, which stops the watchdog.
-- 业务执行期间，看门狗会反复运行这个脚本。锁还是你的，就重置过期时间并返回 1；
-- 否则什么都不改，返回 0，看门狗随之停止。
--
-- KEYS[1]  the lock's key, whose value names its holder | 锁的 key，它的值是持有者的线程标识
-- ARGV[1]  your own name as an owner                    | 你的线程标识
-- ARGV[2]  the lease, in milliseconds                   | 过期时间，单位是毫秒
--
-- seckill-sim grade renew renew.lua

-- This extends the lock whoever holds it. Repair it.
-- 这样写，不管锁是谁的都会续期。请改正。
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
