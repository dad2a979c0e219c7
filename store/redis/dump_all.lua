-- Returns the name, the serialised value, the expiry and the type of each key of database ARGV[1].
redis.call('SELECT', ARGV[1])
local keys = {}
for i, name in ipairs(redis.call('KEYS', '*')) do
  keys[i] = {name, redis.call('DUMP', name), redis.call('PTTL', name), redis.call('TYPE', name).ok}
end
return keys
