-- Builds the world that a script sees, and returns the function that runs one in it.
-- The arguments are written in C and C++: redis.call, redis.pcall, redis.sha1hex, a function that
-- ends the search because the script needs something that we lack, and two libraries.
local call, protected_call, sha1hex, lacks, cjson, bit = ...

local stand_ins = {}

-- One Lua state serves every call, so nothing that a script can reach may be changed.
-- `missing` is called with the name of a field that is not there.
local function read_only(fields, missing)
  local stand_in = setmetatable({}, {
    __index = function(_, name)
      if fields[name] == nil and missing then missing(tostring(name)) end
      return fields[name]
    end,
    __newindex = function() error('Attempt to modify a readonly table', 2) end,
    __metatable = false,
  })
  stand_ins[stand_in] = true
  return stand_in
end

local function set_of(words)
  local set = {}
  for word in words:gmatch('%S+') do set[word] = true end
  return set
end

local function error_reply(text)
  if type(text) ~= 'string' then lacks("'redis.error_reply' of anything but a text") end
  text = text:gsub('^%-', '')
  return {err = text:find(' ') and text or 'ERR ' .. text}
end

local function log(level, message)
  if type(level) ~= 'number' or level < 0 or level > 3 or message == nil then
    lacks("'redis.log' without a level and a message")
  end
end

-- After redis.setresp(3), some replies reach a script in other forms.
local function in_resp3(reply, name)
  if reply == false then return nil end
  name = name:upper()
  if name == 'ZSCORE' or name == 'ZINCRBY' then return {double = tonumber(reply)} end
  if type(reply) ~= 'table' or reply.ok then return reply end
  local form = {}
  if name == 'HGETALL' then
    for i = 1, #reply, 2 do form[reply[i]] = reply[i + 1] end
    return {map = form}
  elseif name == 'SMEMBERS' then
    for _, member in ipairs(reply) do form[member] = true end
    return {set = form}
  elseif name:find('^[XZ]') then
    lacks(('the RESP3 reply to %s'):format(name))
  end
  for i, item in ipairs(reply) do form[i] = item or nil end
  return form
end

-- redis.call passes each reply through registry.convert, if there is one.
local registry = debug.getregistry()

local function set_protocol(version)
  if version ~= 2 and version ~= 3 then lacks("'redis.setresp' of anything but 2 or 3") end
  registry.convert = version == 3 and in_resp3 or nil
end

-- cjson's own memory is not counted with Lua's, so a value is measured before it is encoded.
local function size_of(value, depth)
  if type(value) ~= 'table' or depth > 1000 then return #tostring(value) end
  local size = 0
  for key, item in next, value do size = size + size_of(key, depth + 1) + size_of(item, depth + 1) end
  return size
end

local function encode(value)
  if stand_ins[value] or size_of(value, 0) > 2 ^ 23 then lacks("'cjson.encode' of so much") end
  return cjson.encode(value)
end

local redis = {
  call = call,
  pcall = protected_call,
  setresp = set_protocol,
  set_repl = function() end,  -- There is no replica to tell.
  REPL_NONE = 0, REPL_AOF = 1, REPL_SLAVE = 2, REPL_REPLICA = 2, REPL_ALL = 3,
  acl_check_cmd = function() return true end,
  breakpoint = function() return false end,
  debug = function() end,
  REDIS_VERSION = '7.0.0', REDIS_VERSION_NUM = 0x070000,
  error_reply = error_reply,
  status_reply = function(text) return {ok = text} end,
  replicate_commands = function() return true end,
  sha1hex = sha1hex,
  log = log,
  LOG_DEBUG = 0, LOG_VERBOSE = 1, LOG_NOTICE = 2, LOG_WARNING = 3,
}

-- As in Redis 7, the error of a command is caught as its text.
local function caught(ok, first, ...)
  if not ok and type(first) == 'table' and first.err then return ok, first.err end
  return ok, first, ...
end

-- A search must give the same answer each time.
math.random, math.randomseed, string.dump = nil, nil, nil

local function library(name, fields, left_out)
  return read_only(fields, function(field)
    if not left_out or left_out[field] then lacks(("'%s.%s'"):format(name, field)) end
  end)
end

local globals = {
  redis = library('redis', redis),
  cjson = library('cjson', {encode = encode, decode = cjson.decode, null = cjson.null}),
  bit = library('bit', bit, {}),
  string = library('string', string, set_of('dump')),
  table = library('table', table, {}),
  math = library('math', math, set_of('random randomseed')),
  pcall = function(...) return caught(pcall(...)) end,
}
getmetatable('').__index = globals.string
for name in pairs(set_of([[assert error ipairs rawequal select setmetatable tonumber tostring type
                           unpack _VERSION]])) do
  globals[name] = _G[name]
end
-- These would see through a stand-in, and find it empty.
for name in pairs(set_of('getmetatable next pairs rawget')) do
  globals[name] = function(value, ...)
    if stand_ins[value] or (name == 'getmetatable' and type(value) == 'string') then
      lacks(("'%s' on a library"):format(name))
    end
    return _G[name](value, ...)
  end
end

-- Some release of Redis or Valkey gives a script each of these. Any other name is an error there too.
local in_redis = set_of([[_G cmsgpack collectgarbage coroutine gcinfo getfenv load
                          loadstring newproxy os rawset server setfenv struct xpcall]])
local world = read_only(globals, function(name)
  if in_redis[name] then lacks(("'%s'"):format(name)) end
  error(("Script attempted to access nonexistent global variable '%s'"):format(name), 3)
end)

-- Words an error as Redis does, with the line of the script at which it arose.
local function with_line(problem, sha)
  local text = type(problem) == 'table' and problem.err or 'ERR ' .. tostring(problem)
  for level = 2, 20 do
    local frame = debug.getinfo(level, 'Sl')
    if frame and frame.source == '@user_script' then
      return ('%s script: %s, on @user_script:%d.'):format(text, sha, frame.currentline)
    end
  end
  return text
end

return function(script, sha, keys, arguments)
  globals.KEYS, globals.ARGV, registry.convert = keys, arguments, nil
  local ok, result = xpcall(setfenv(script, world), function(e) return with_line(e, sha) end)
  if ok then return result end
  return {err = result}
end
