#pragma once

#include "store/redis/memory/commands.h"
#include "store/redis/memory/lua_engine.h"

namespace seckill {

// The explorer's Redis: answers as a real one does, from a keyspace that the caller owns.
class MemoryRedis final : public Redis {
 public:
  MemoryRedis(Keyspace& keyspace, LuaEngine& lua) : keyspace_(keyspace), lua_(lua) {}

  Reply call(const Command& command) override {
    if (!command.script) return run_in_memory(keyspace_, command.words);
    // EVALSHA sha count key... argument...
    const auto rest = std::span(command.words).subspan(3);
    const auto keys = static_cast<std::size_t>(Call::integer_in(command.words[2]));
    return lua_.run(*command.script, keyspace_, rest.first(keys), rest.subspan(keys));
  }

 private:
  Keyspace& keyspace_;
  LuaEngine& lua_;
};

}  // namespace seckill
