#include "store/redis/memory/commands.h"

#include "store/base/names.h"
#include "store/base/text.h"

namespace seckill {

void Call::wrong_arity() const {
  throw Refusal{fmt::format("ERR wrong number of arguments for '{}' command", lower(words[0]))};
}

void Call::unsupported(std::string_view what) const {
  refuse_unsupported(fmt::format("{} in {}", what, upper(words[0])));
}

void refuse_unsupported(std::string_view what) {
  throw UsageError(
      "the explorer does not have {}. `run` accepts it if your Redis does, since it uses a real "
      "one",
      what);
}

bool is_read_only(std::string_view command) {
  static const Set names{"EXISTS",    "GET",      "HEXISTS", "HGET", "HGETALL", "HKEYS", "HLEN",
                         "HMGET",     "HVALS",    "KEYS",    "MGET", "PING",    "PTTL",  "SCARD",
                         "SISMEMBER", "SMEMBERS", "STRLEN",  "TIME", "TTL",     "TYPE",  "XLEN"};
  return names.contains(upper(command));
}

std::int64_t Call::integer_in(const std::string& text, const char* error) {
  const auto number = to_number(text);
  if (!number || std::to_string(*number) != text) throw Refusal{error};
  return *number;
}

std::int64_t Call::sum(std::int64_t value, std::int64_t step) {
  if (__builtin_add_overflow(value, step, &value)) {
    throw Refusal{"ERR increment or decrement would overflow"};
  }
  return value;
}

const CommandKind& command_named(std::string_view name) {
  for (const auto family : {key_commands(), collection_commands(), stream_commands()}) {
    if (const auto* kind = find_named(family, upper(name))) return *kind;
  }
  refuse_unsupported("the command " + upper(name));
}

Reply run_in_memory(Keyspace& keyspace, std::span<const std::string> words) {
  const auto& kind = command_named(words.front());
  try {
    const Call call{keyspace, words};
    if (!kind.takes(std::ssize(words))) call.wrong_arity();
    return kind.run(call);
  } catch (const Call::Refusal& refusal) {
    return Reply::error(refusal.text);
  }
}

}  // namespace seckill
