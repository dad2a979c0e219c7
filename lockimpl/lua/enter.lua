-- Takes the reentrant lock KEYS[1] for the owner ARGV[1], with a lease of ARGV[2] ms.
local lock, owner = KEYS[1], ARGV[1]
if redis.call('EXISTS', lock) == 1 and redis.call('HEXISTS', lock, owner) == 0 then
  return 0
end
-- A resent acquire looks like a second entry, and counts twice.
redis.call('HINCRBY', lock, owner, 1)
redis.call('PEXPIRE', lock, ARGV[2])
return 1
