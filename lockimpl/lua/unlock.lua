-- Deletes the lock KEYS[1] if the owner ARGV[1] still holds it.
-- Redis runs a script as one command, so the lease cannot end between the look and the delete.
local holder = redis.call('GET', KEYS[1])
if holder ~= ARGV[1] then
  return 0
end
return redis.call('DEL', KEYS[1])
