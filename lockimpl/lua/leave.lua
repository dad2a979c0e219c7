-- Gives back one hold of the owner ARGV[1] on the reentrant lock KEYS[1]. The last removes it.
local lock, owner = KEYS[1], ARGV[1]
if redis.call('HEXISTS', lock, owner) == 0 then
  return 0
end
if redis.call('HINCRBY', lock, owner, -1) == 0 then
  redis.call('DEL', lock)
end
return 1
