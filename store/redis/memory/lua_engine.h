#pragma once

#include <memory>
#include <span>

#include "store/redis/memory/keyspace.h"

namespace seckill {

// Runs scripts as Redis does, in Lua 5.1, with no access to files or the system, and with bounded
// instructions and memory. For one thread.
class LuaEngine {
 public:
  LuaEngine();
  LuaEngine(const LuaEngine&) = delete;
  ~LuaEngine();

  // UsageError, with the file and line, if the script does not compile.
  void compile(const Script& script);
  // An error in the script is a reply. Passing a bound, or using anything that we lack,
  // is a UsageError, which the script cannot catch.
  Reply run(const Script& script, Keyspace& keyspace, std::span<const std::string> keys,
            std::span<const std::string> arguments);

  struct State;

 private:
  Reply run_compiled(const Script& script, Keyspace& keyspace, std::span<const std::string> keys,
                     std::span<const std::string> arguments);

  std::unique_ptr<State> state_;
};

}  // namespace seckill
