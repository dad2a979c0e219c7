// The commands of the in-memory Redis, with Redis 7's replies and error texts.
#pragma once

#include <span>

#include "store/redis/memory/keyspace.h"

namespace seckill {

// One command at work. Its first word is its name, and the second usually a key.
struct Call {
  // Thrown to end the command with an error reply.
  struct Refusal {
    std::string text;
  };

  Keyspace& keyspace;
  std::span<const std::string> words;

  const std::string& key() const { return words[1]; }
  std::int64_t number(std::size_t word) const { return integer_in(words[word]); }
  [[noreturn]] void wrong_arity() const;
  [[noreturn]] void unsupported(std::string_view what) const;

  // The value of a key, or null if there is none. Refuses one of another type.
  template <class Value>
  Value* find(std::size_t word = 1) const {
    const auto found = keyspace.entries.find(words[word]);
    if (found == keyspace.entries.end()) return nullptr;
    if (auto* value = std::get_if<Value>(&found->second.value)) return value;
    throw Refusal{"WRONGTYPE Operation against a key holding the wrong kind of value"};
  }
  template <class Value>
  Value& find_or_add(std::size_t word = 1) const {
    keyspace.entries.try_emplace(words[word], Keyspace::Entry{Value{}});
    return *find<Value>(word);
  }

  // As in Redis, a key goes with the last member of its collection.
  template <class Collection>
  void remove_if_empty() const {
    if (const auto* all = find<Collection>(); all && all->empty()) keyspace.entries.erase(key());
  }
  // Turns a first and a last index, which may count from the end, into a start and an end.
  static std::pair<std::int64_t, std::int64_t> places(std::int64_t first, std::int64_t last,
                                                      std::int64_t size);

  // Redis takes only the one spelling of a number: no "+1", no "01".
  static std::int64_t integer_in(const std::string& text,
                                 const char* error = "ERR value is not an integer or out of range");
  static std::int64_t sum(std::int64_t value, std::int64_t step);
};

struct CommandKind {
  std::string_view name;
  int arity;  // as in Redis: the number of words, or if negative the least number
  Reply (*run)(const Call&);

  bool takes(std::ptrdiff_t words) const { return arity > 0 ? words == arity : words >= -arity; }
};

std::span<const CommandKind> key_commands(), collection_commands(), list_commands(),
    sorted_set_commands(), stream_commands();

// Throws the UsageError for something that a real Redis may have, and the explorer's does not.
[[noreturn]] void refuse_unsupported(std::string_view what);
// Refuses, as above, a command that is not modelled.
const CommandKind& command_named(std::string_view name);
// Whether Redis lets a script with the flag no-writes send this command.
bool is_read_only(std::string_view command);

// Errors are replies, as in Redis. A command that is not modelled is a UsageError that names it.
Reply run_in_memory(Keyspace& keyspace, std::span<const std::string> words);

}  // namespace seckill
