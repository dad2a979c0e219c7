-- Goes through the entries of the stream KEYS[1] that some consumer has taken and not acknowledged.
-- With ARGV[1] "drop" it acknowledges them, and otherwise it makes them look a day old.
if redis.call('TYPE', KEYS[1]).ok ~= 'stream' then return end
for _, about in ipairs(redis.call('XINFO', 'GROUPS', KEYS[1])) do
  local group = about[2]
  for _, entry in ipairs(redis.call('XPENDING', KEYS[1], group, '-', '+', 100000)) do
    if ARGV[1] == 'drop' then
      redis.call('XACK', KEYS[1], group, entry[1])
    else
      redis.call('XCLAIM', KEYS[1], group, entry[2], 0, entry[1], 'IDLE', 86400000, 'JUSTID')
    end
  end
end
