#include "store/redis/memory/memory_redis.h"

#include "store/base/text.h"
#include "store/os/workspace.h"
#include "store/redis/connection.h"
#include "store/redis/server.h"
#include "tests/property.h"

namespace seckill {
namespace {

// A real Redis and an in-memory one, which must answer alike.
struct Twins {
  Twins() {
    server.await_ready();
    real.emplace(server.address());
  }

  void empty() {
    keyspace = {};
    said.clear();
    ask_real({"FLUSHALL"});
  }

  Reply ask_real(const Command& command) { return real ? real->call(command) : Reply{}; }

  static std::string spelled(Reply reply, const std::string& name) {
    if (name == "SMEMBERS") std::ranges::sort(reply.items, {}, &Reply::text);
    // The real clock runs meanwhile. Every lease in these tests is a multiple of 100 s.
    if (name == "PTTL" && reply.number > 0) reply.number = (reply.number + 50'000) / 100'000;
    if (name == "TTL" && reply.number > 0) reply.number = (reply.number + 50) / 100;
    auto text = fmt::format("{}:{}:{}[", static_cast<int>(reply.type), reply.number, reply.text);
    for (const auto& item : reply.items) text += spelled(item, "") + " ";
    return text + "]";
  }

  std::pair<std::string, std::string> ask(const Command& command) {
    said += describe(command) + "\n";
    const auto name = upper(command.words[0]);
    return {spelled(MemoryRedis(keyspace, lua).call(command), name),
            spelled(ask_real(command), name)};
  }

  Workspace workspace;
  RedisServer server{find_redis_server(""), workspace.short_path(), "twin"};
  std::optional<RedisConnection> real;
  Keyspace keyspace;
  LuaEngine lua;
  std::string said;
};

// K is a key, V a value, F a field, N a number, S and M a lease in s and ms, I a stream id,
// R a rank, D a score and B a bound on scores.
Command any_command() {
  const auto shape = one_of({"GET K",
                             "get K K",
                             "SET K V",
                             "SET K V NX",
                             "set K V xx",
                             "SET K V NX PX M",
                             "SET K V EX S GET",
                             "SET K V NX GET",
                             "SET K V KEEPTTL",
                             "SET K V NX XX",
                             "SET K V PX",
                             "SET K V EX S PX M",
                             "SETNX K V",
                             "SETEX K S V",
                             "PSETEX K M V",
                             "GETSET K V",
                             "GETDEL K",
                             "GETEX K",
                             "GETEX K EX S",
                             "getex K px M",
                             "GETEX K PXAT 5",
                             "GETEX K PERSIST",
                             "GETEX K PERSIST PX M",
                             "GETEX K PX",
                             "GETEX K NX",
                             "GETEX K KEEPTTL",
                             "MGET K K",
                             "STRLEN K",
                             "INCR K",
                             "DECR K",
                             "INCRBY K N",
                             "DECRBY K N",
                             "DEL K K",
                             "UNLINK K",
                             "EXISTS K K",
                             "EXPIRE K S",
                             "PEXPIRE K M",
                             "PEXPIRE K M NX",
                             "EXPIRE K S XX",
                             "EXPIRE K 900 GT NX",
                             "EXPIRE K 50 GT",
                             "EXPIRE K 950 LT XX NX",
                             "EXPIRE K S V",
                             "PEXPIREAT K 5",
                             "TTL K",
                             "PTTL K",
                             "PERSIST K",
                             "TYPE K",
                             "HSET K F V",
                             "HSET K F V F V",
                             "HSET K F V F",
                             "HMSET K F V",
                             "HSETNX K F V",
                             "HGET K F",
                             "HMGET K F F",
                             "HEXISTS K F",
                             "HINCRBY K F N",
                             "HGETALL K",
                             "HKEYS K",
                             "HVALS K",
                             "HDEL K F F",
                             "HLEN K",
                             "SADD K F F",
                             "SREM K F",
                             "SISMEMBER K F",
                             "SMEMBERS K",
                             "SCARD K",
                             "XADD K I F V",
                             "XADD K userId V F V",
                             "XLEN K",
                             "XGROUP CREATE K g 0 MKSTREAM",
                             "XGROUP CREATE K g $ MKSTREAM",
                             "XREADGROUP GROUP g F COUNT 1 STREAMS K >",
                             "XREADGROUP GROUP g F COUNT 2 STREAMS K 0",
                             "XACK K g I I",
                             "XADD K MAXLEN ~ 1000 I F V",
                             "MSET K V K V",
                             "MSET K V K",
                             "MSETNX K V K V",
                             "GETRANGE K R R",
                             "LPUSH K F F",
                             "RPUSH K F F F",
                             "LPOP K",
                             "RPOP K",
                             "LLEN K",
                             "LINDEX K R",
                             "LRANGE K R R",
                             "LTRIM K R R",
                             "LREM K R F",
                             "ZADD K D F D F",
                             "ZADD K 1 x 2 y 2 3",
                             "ZADD K NX D F",
                             "ZADD K XX CH D F",
                             "ZADD K GT CH D F",
                             "ZADD K LT D F",
                             "ZADD K NX XX D F",
                             "ZADD K NX GT D F",
                             "ZADD K D F D",
                             "ZINCRBY K D F",
                             "ZREM K F F",
                             "ZSCORE K F",
                             "ZCARD K",
                             "ZCOUNT K B B",
                             "ZRANK K F",
                             "ZREVRANK K F",
                             "ZRANGE K R R",
                             "ZRANGE K R R REV WITHSCORES",
                             "ZRANGE K B B BYSCORE LIMIT 1 1",
                             "ZRANGE K B B BYSCORE REV",
                             "ZREVRANGE K R R WITHSCORES",
                             "ZRANGEBYSCORE K B B WITHSCORES LIMIT R R",
                             "ZREVRANGEBYSCORE K B B",
                             "ZREMRANGEBYSCORE K B B",
                             "ZREMRANGEBYRANK K R R",
                             "ZPOPMIN K",
                             "ZPOPMAX K",
                             "SPUBLISH K V",
                             "PUBLISH K V",
                             "PING V",
                             "PING V V",
                             "PING"});
  const std::map<std::string_view, std::vector<std::string>> kinds{
      {"K", {"a", "b"}},
      {"F", {"x", "y", "3"}},
      {"V", {"", "7", "-1", "01", "text", "9223372036854775807"}},
      {"N", {"1", "-1", "0", "+1", "x", "9223372036854775807", "-9223372036854775808"}},
      {"S", {"100", "300", "0", "-1", "1.5", "9223372036854775807"}},
      {"M", {"200000", "400000", "0", "-5", "x", "9223372036854775807"}},
      {"R", {"0", "1", "2", "-1", "-2", "-9", "9", "x"}},
      {"D", {"1", "2", "0.1", "-3", "1767268800123", "+inf", "-inf", "x"}},
      {"B", {"1", "(1", "2", "(2", "-inf", "+inf", "x"}},
      {"I", {"1-1", "1-2", "2", "3-0", "0-0"}}};
  Command command{};
  for (const auto word : split(shape, " "))
    command.words.push_back(kinds.contains(word) ? one_of(kinds.at(word)) : std::string(word));
  return command;
}

TEST_CASE("any sequence of commands gets the same replies from a real Redis") {
  Twins twins;
  for_all(1200, [&] {
    twins.empty();
    for (int left = between(1, 40); left > 0; --left) {
      const auto [ours, real] = twins.ask(any_command());
      expect_same(ours, real, twins.said);
    }
  });
}

Command call_of(const Script& script) {
  Command command{"EVALSHA", script.sha, "1", "k", "me", "200000"};
  command.script = &script;
  return command;
}

TEST_CASE("scripts convert values and word errors as a real Redis does") {
  Twins twins;
  for (
      const std::string source :
      {"return 3.9",
       "return -3.9",
       "return true",
       "return false",
       "return nil",
       "return '7'",
       "return {1, 'a', {2}, nil, 3}",
       "return {1, false, 3}",
       "return {ok = 'FINE'}",
       "return redis.status_reply('OK')",
       "return redis.error_reply('MY problem')",
       "return {KEYS[1], ARGV[1], #ARGV}",
       "return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])",
       "return redis.call('GET', KEYS[1]) == false",
       "return redis.call('SET', KEYS[1], 1).ok",
       "redis.call('SET', KEYS[1], 0.1) return redis.call('GET', KEYS[1])",
       "redis.call('SET', KEYS[1], 1e15) return redis.call('INCR', KEYS[1])",
       "redis.call('SET', KEYS[1], 1)\nreturn redis.call('HGET', KEYS[1], 'f')",
       "redis.call('SET', KEYS[1], 1) return redis.pcall('HGET', KEYS[1], 'f').err",
       "redis.call('SET', KEYS[1], 1) return {pcall(redis.call, 'HGET', KEYS[1], 'f')}",
       "return redis.call('GET')",
       "return redis.call('GET', nil)",
       "\n\nreturn nothing",
       "leak = 1",
       "local t\nreturn t.x",
       "error('mine')",
       "return redis.sha1hex('')",
       "return {redis.error_reply('x').err, redis.error_reply('-MY x').err}",
       "return #redis.call('TIME')",
       "return cjson.encode({1, 'a/b', {x = 1.5}, true, cjson.null, {}})",
       R"(local v = cjson.decode('{"a":[1,null],"b":"x"}') return {v.a[1], v.a[2] == cjson.null, v.b})",
       "return {pcall(cjson.decode, 'not json')}",
       "return {bit.band(12, 10), bit.bor(1, 4), bit.bxor(5, 1), bit.lshift(1, 31)}",
       "return bit.tohex(255)",
       "redis.set_repl(redis.REPL_ALL) return redis.REPL_NONE",
       "return {redis.REPL_AOF, redis.REPL_REPLICA}",
       "return {redis.acl_check_cmd('GET', 'k'), redis.REDIS_VERSION_NUM >= 0x070000}",
       "redis.setresp(3) return redis.call('GET', 'k') == nil",
       "redis.setresp(3) redis.call('HSET', 'k', 'f', 'v') return redis.call('HGETALL', 'k').map.f",
       "redis.setresp(3) redis.call('SADD', 'k', 'm') return redis.call('SMEMBERS', 'k').set.m",
       "local r = redis r.setresp(3) r.call('ZADD','k',7,1) return r.call('ZSCORE','k',1).double",
       "return redis.call('GET', 'k') == false",
       "#!lua\nreturn 1",
       "#!lua flags=allow-oom,no-cluster\r\nreturn redis.call('INCR', KEYS[1])",
       "#!lua flags=no-writes\nreturn {redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1])}",
       "#!lua flags=no-writes\nreturn redis.call('DEL', KEYS[1])",
       "#!lua flags=no-writes\nreturn redis.pcall('PUBLISH', 'a', 'b').err",
       "return {pcall(function() return nothing end)}",
       "return string.nothing == nil",
       "redis.call('SET', 'a', 1) return redis.call('KEYS', '*')",
       "return string.format('%d', math.floor(7 / 2)) .. table.concat({'a', 'b'})"}) {
    CAPTURE(source);
    twins.empty();
    const Script script("test.lua", source);
    const auto [ours, real] = twins.ask(call_of(script));
    CHECK(ours == real);
  }
}

TEST_CASE("a script with the flag no-writes may send just what a real Redis lets it") {
  Twins twins;
  const Script script(
      "test.lua",
      "#!lua flags=no-writes\nlocal reply = redis.pcall(unpack(ARGV))\n"
      "return type(reply) == 'table' and (reply.err or ''):find('read%-only') or 0");
  for_all(300, [&] {
    Command command{"EVALSHA", script.sha, "0"};
    command.script = &script;
    for (const auto& word : any_command().words) command.words.push_back(word);
    const auto [ours, real] = twins.ask(command);
    expect_same(ours, real, describe(command));
  });
}

std::string refusal_of(const std::string& source) {
  Keyspace keyspace;
  LuaEngine lua;
  try {
    return "replied " +
           describe(MemoryRedis(keyspace, lua).eval(Script("user.lua", source), {"k"}, {}));
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST_CASE("a script cannot reach the system, run for ever or take all memory") {
  const std::map<std::string, std::string> cases{
      {"return io.open('/etc/hostname')", "'io'"},
      {"return os.time()", "'os'"},
      {"return loadfile('x')", "'loadfile'"},
      {"return require('x')", "'require'"},
      {"string.rep = nil", "readonly"},
      {"\x1bLua", "user.lua:1"},
      {"while true do end", "never ends"},
      {"while true do pcall(function() while true do end end) end", "never ends"},
      {"while true do pcall(redis.call, 'INCR', 'n') end", "never ends"},
      {"local s = 'x' while true do s = s .. s end", "64 MB"},
      {"local function f() return 1 + f() end return f()", "stack overflow"},
      {"local t = {} t[1] = t return t", "too large"},
      {"pcall(function() return cmsgpack.pack(1) end)", "'cmsgpack'"},
      {"cjson.encode_max_depth(1)", "'cjson.encode_max_depth'"},
      {"local t = {('x'):rep(1e6)} for i = 1, 9 do t = {t, t} end cjson.encode(t)", "so much"},
      {"pcall(function() return math.random() end)", "'math.random'"},
      {"pcall(function() return redis.setresp(4) end)", "'redis.setresp'"},
      {"pcall(function() xpcall(print, print) end)", "'xpcall'"},
      {"pcall(pairs, redis)", "'pairs'"},
      {"pcall(function() redis.log() end)", "'redis.log'"},
      {"return ('x').dump", "'string.dump'"},
      {"return {double = 1}", "'double'"},
      {"#!lua flags=some-new-flag\nreturn 1", "some-new-flag"},
      {"#!js\nreturn 1", "#!js"},
      {"return redis.pcall('PFADD', 'z', 'a')", "PFADD"},
      {"pcall(redis.call, 'PFADD', 'z', 'a') return 1", "PFADD"}};
  for (const auto& row : cases) {
    const auto refusal = refusal_of(row.first);
    CHECK_MESSAGE(
        (refusal.starts_with("user.lua") && refusal.find(row.second) != std::string::npos),
        refusal);
  }
}

TEST_CASE("an error text that stops within a script's place is still reported") {
  for (const auto* text : {"user_script:", "user_script:12", "x user_script: script: y"})
    CHECK_THROWS_AS(Script("user.lua", "").blame(text), UsageError);
}

TEST_CASE("a key lives for exactly its lease, and TIME follows the clock") {
  Keyspace keyspace;
  LuaEngine lua;
  MemoryRedis redis(keyspace, lua);
  redis.call({"SET", "k", "v", "PX", "2000"});
  const auto start = std::stoll(redis.call({"TIME"}).items[0].text);
  keyspace.let_pass(1999);
  CHECK(redis.call({"PTTL", "k"}).is(1));
  keyspace.let_pass(1);
  CHECK(redis.call({"EXISTS", "k"}).is(0));
  CHECK(std::stoll(redis.call({"TIME"}).items[0].text) == start + 2);
}

}  // namespace
}  // namespace seckill
