#include "store/redis/snapshot.h"

#include "store/base/text.h"

namespace seckill {

const Script& pending_entries_script() {
  static const auto script = Script::built_in("store/redis/pending_entries.lua");
  return script;
}

RedisSnapshot::RedisSnapshot(RedisConnection& redis) : entries_(read(redis)) {}

RedisSnapshot::Entries RedisSnapshot::read(RedisConnection& redis) {
  static const auto script = Script::built_in("store/redis/dump_all.lua");
  Entries entries;
  const auto info = redis.demand({"INFO", "keyspace"});
  for (const auto line : split(info.text, "\n")) {
    const auto database =
        line.starts_with("db") ? to_number<int>(line.substr(2, line.find(':') - 2)) : std::nullopt;
    if (!database) continue;
    for (auto& key : redis.eval(script, {}, {std::to_string(*database)}).items) {
      auto& fields = key.items;
      entries[{*database, fields.at(0).text}] = {std::move(fields.at(1).text), fields.at(2).number,
                                                 fields.at(3).is("stream")};
    }
  }
  return entries;
}

void RedisSnapshot::restore(RedisConnection& redis) const {
  const auto now = read(redis);
  int replies = 0;
  const auto queue = [&](int database, std::initializer_list<std::string_view> words) {
    redis.queue({"SELECT", std::to_string(database)});
    redis.queue(words);
    replies += 2;
  };
  for (const auto& [place, entry] : now) {
    if (!entries_.contains(place)) queue(place.first, {"DEL", place.second});
  }
  for (const auto& [place, entry] : entries_) {
    const auto current = now.find(place);
    const bool exists = current != now.end();
    if (exists && current->second.dump == entry.dump &&
        (current->second.ttl < 0) == (entry.ttl < 0))
      continue;
    // Replacing a stream would wake its blocked readers with an error, so it is only emptied.
    if (exists && entry.is_stream && current->second.is_stream) {
      queue(place.first, {"EVAL", pending_entries_script().source, "1", place.second, "drop"});
      queue(place.first, {"XTRIM", place.second, "MAXLEN", "0"});
    } else {
      queue(place.first,
            {"RESTORE", place.second, std::to_string(std::max<std::int64_t>(0, entry.ttl)),
             entry.dump, "REPLACE"});
    }
  }
  queue(0, {"PING"});
  for (; replies > 0; --replies) {
    if (const auto reply = redis.next_reply(); reply.failed())
      redis.refused("to be restored", reply.text);
  }
}

}  // namespace seckill
