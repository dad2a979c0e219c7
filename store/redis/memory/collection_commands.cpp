// Hashes and sets.
#include <algorithm>
#include <array>

#include "store/redis/memory/commands.h"

namespace seckill {
namespace {

std::string* field_of(Hash* hash, const std::string& name) {
  if (!hash) return nullptr;
  const auto found = std::ranges::find(*hash, name, &Hash::value_type::first);
  return found == hash->end() ? nullptr : &found->second;
}

// Returns whether the field is new.
bool put(const Call& call, const std::string& name, const std::string& value) {
  auto& hash = call.find_or_add<Hash>();
  auto* field = field_of(&hash, name);
  (field ? *field : hash.emplace_back(name, "").second) = value;
  return field == nullptr;
}

Reply hash_set(const Call& call) {
  if (call.words.size() % 2 != 0) call.wrong_arity();
  std::int64_t added = 0;
  for (std::size_t i = 2; i < call.words.size(); i += 2) {
    added += put(call, call.words[i], call.words[i + 1]) ? 1 : 0;
  }
  return Reply::integer(added);
}

Reply hash_set_many(const Call& call) {
  hash_set(call);
  return Reply::status("OK");
}

Reply hash_set_if_absent(const Call& call) {
  return field_of(call.find<Hash>(), call.words[2]) ? Reply::integer(0) : hash_set(call);
}

Reply hash_get_many(const Call& call) {
  std::vector<Reply> values;
  for (const auto& name : call.words.subspan(2)) {
    const auto* field = field_of(call.find<Hash>(), name);
    values.push_back(field ? Reply::string(*field) : Reply{});
  }
  return Reply::array(std::move(values));
}

Reply hash_get(const Call& call) { return hash_get_many(call).items.front(); }

Reply hash_has(const Call& call) {
  return Reply::integer(field_of(call.find<Hash>(), call.words[2]) ? 1 : 0);
}

Reply hash_count(const Call& call) {
  const auto step = call.number(3);
  const auto* old = field_of(call.find<Hash>(), call.words[2]);
  const auto value =
      Call::sum(old ? Call::integer_in(*old, "ERR hash value is not an integer") : 0, step);
  put(call, call.words[2], std::to_string(value));
  return Reply::integer(value);
}

template <bool Names, bool Values>
Reply hash_list(const Call& call) {
  std::vector<Reply> items;
  if (const auto* hash = call.find<Hash>()) {
    for (const auto& [name, value] : *hash) {
      if (Names) items.push_back(Reply::string(name));
      if (Values) items.push_back(Reply::string(value));
    }
  }
  return Reply::array(std::move(items));
}

std::string_view name_in(const std::string& member) { return member; }
std::string_view name_in(const Hash::value_type& field) { return field.first; }

template <class Collection>
Reply remove(const Call& call) {
  auto* collection = call.find<Collection>();
  if (!collection) return Reply::integer(0);
  const auto names = call.words.subspan(2);
  const auto removed = std::erase_if(*collection, [&](const auto& member) {
    return std::ranges::find(names, name_in(member)) != names.end();
  });
  call.remove_if_empty<Collection>();
  return Reply::integer(static_cast<std::int64_t>(removed));
}

template <class Collection>
Reply size(const Call& call) {
  const auto* collection = call.find<Collection>();
  return Reply::integer(collection ? std::ssize(*collection) : 0);
}

Reply set_add(const Call& call) {
  auto& set = call.find_or_add<Set>();
  const auto before = std::ssize(set);
  set.insert(call.words.begin() + 2, call.words.end());
  return Reply::integer(std::ssize(set) - before);
}

Reply set_has(const Call& call) {
  const auto* set = call.find<Set>();
  return Reply::integer(set && set->contains(call.words[2]) ? 1 : 0);
}

Reply set_list(const Call& call) {
  std::vector<Reply> members;
  if (const auto* set = call.find<Set>()) {
    std::ranges::transform(*set, std::back_inserter(members), Reply::string);
  }
  return Reply::array(std::move(members));
}

}  // namespace

std::span<const CommandKind> collection_commands() {
  static constexpr auto kinds = std::to_array<CommandKind>({
      {"HSET", -4, hash_set},
      {"HMSET", -4, hash_set_many},
      {"HSETNX", 4, hash_set_if_absent},
      {"HGET", 3, hash_get},
      {"HMGET", -3, hash_get_many},
      {"HEXISTS", 3, hash_has},
      {"HINCRBY", 4, hash_count},
      {"HGETALL", 2, hash_list<true, true>},
      {"HKEYS", 2, hash_list<true, false>},
      {"HVALS", 2, hash_list<false, true>},
      {"HDEL", -3, remove<Hash>},
      {"HLEN", 2, size<Hash>},
      {"SADD", -3, set_add},
      {"SREM", -3, remove<Set>},
      {"SISMEMBER", 3, set_has},
      {"SMEMBERS", 2, set_list},
      {"SCARD", 2, size<Set>},
  });
  return kinds;
}

}  // namespace seckill
