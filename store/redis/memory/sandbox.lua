-- Builds the world that a script sees, and returns the function that runs one in it.
-- The arguments are redis.call, redis.pcall and redis.sha1hex, which are written in C++.
local call, protected_call, sha1hex = ...

-- One Lua state serves every call, so nothing that a script can reach may be changed.
local function read_only(fields, missing)
  return setmetatable({}, {
    __index = function(_, name)
      if fields[name] == nil and missing then error(missing:format(tostring(name)), 2) end
      return fields[name]
    end,
    __newindex = function() error('Attempt to modify a readonly table', 2) end,
    __metatable = false,
  })
end

local function nothing() end

local redis = {
  call = call,
  pcall = protected_call,
  error_reply = function(text) return {err = text} end,
  status_reply = function(text) return {ok = text} end,
  replicate_commands = function() return true end,
  sha1hex = sha1hex,
  log = nothing,
  LOG_DEBUG = 0, LOG_VERBOSE = 1, LOG_NOTICE = 2, LOG_WARNING = 3,
}

-- As in Redis 7, the error of a command is caught as its text.
local function caught(ok, first, ...)
  if not ok and type(first) == 'table' and first.err then return ok, first.err end
  return ok, first, ...
end

-- A search must give the same answer each time.
math.random, math.randomseed, string.dump = nil, nil, nil
getmetatable('').__metatable = false

local globals = {
  redis = read_only(redis), string = read_only(string), table = read_only(table),
  math = read_only(math), pcall = function(...) return caught(pcall(...)) end,
}
for name in ([[assert error getmetatable ipairs next pairs rawequal rawget select setmetatable
               tonumber tostring type unpack _VERSION]]):gmatch('%S+') do
  globals[name] = _G[name]
end
local world = read_only(globals, "Script attempted to access nonexistent global variable '%s'")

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
  globals.KEYS, globals.ARGV = keys, arguments
  local ok, result = xpcall(setfenv(script, world), function(e) return with_line(e, sha) end)
  if ok then return result end
  return {err = result}
end
