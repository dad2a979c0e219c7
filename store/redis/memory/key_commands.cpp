// Strings, counters and expiry.
#include <array>
#include <limits>
#include <optional>

#include "store/base/error.h"
#include "store/base/text.h"
#include "store/redis/memory/commands.h"

namespace seckill {
namespace {

using Refusal = Call::Refusal;
constexpr std::int64_t second = 1000;

Reply get(const Call& call) {
  const auto* text = call.find<std::string>();
  return text ? Reply::string(*text) : Reply{};
}

[[noreturn]] void invalid_time(const Call& call) {
  throw Refusal{fmt::format("ERR invalid expire time in '{}' command", lower(call.words[0]))};
}

// The ms from now that a word stands for.
std::int64_t ttl_in(const Call& call, std::size_t word, std::int64_t unit, bool absolute) {
  std::int64_t ms = 0;
  std::int64_t moment = 0;
  if (__builtin_mul_overflow(call.number(word), unit, &ms)) invalid_time(call);
  if (absolute) return std::max<std::int64_t>(ms, 0) - call.keyspace.read_clock();
  if (__builtin_add_overflow(ms, call.keyspace.peek_clock(), &moment)) invalid_time(call);
  return ms;
}

void store(const Call& call, const std::string& value, std::int64_t ttl = ttl_forever) {
  call.keyspace.entries.insert_or_assign(call.key(), Keyspace::Entry{value, ttl});
}

// The options of SET, or the few of them that GETEX has.
struct SetOptions {
  enum class Of : std::uint8_t { set, getex };

  std::string condition, expiry;
  std::size_t time_word = 0;
  bool get = false;

  SetOptions(const Call& call, Of command) {
    const bool is_set = command == Of::set;
    const auto choose = [](std::string& slot, const std::string& option) {
      if (!slot.empty() && slot != option) throw Refusal{"ERR syntax error"};
      slot = option;
    };
    for (std::size_t i = is_set ? 3 : 2; i < call.words.size(); ++i) {
      const auto option = upper(call.words[i]);
      const bool timed = option == "EX" || option == "PX" || option == "EXAT" || option == "PXAT";
      if (is_set && (option == "NX" || option == "XX")) {
        choose(condition, option);
      } else if (option == (is_set ? "KEEPTTL" : "PERSIST") ||
                 (timed && i + 1 < call.words.size())) {
        choose(expiry, option);
        if (timed) time_word = ++i;
      } else if (is_set && option == "GET") {
        get = true;
      } else if (timed || !is_set) {
        throw Refusal{"ERR syntax error"};
      } else {
        call.unsupported("the option " + option);  // A newer Redis may know it, as 8.4 knows IFEQ.
      }
    }
  }

  // The ms from now that EX, PX, EXAT or PXAT asks for; 0 if that moment has passed.
  std::int64_t ttl(const Call& call) const {
    if (call.number(time_word) <= 0) invalid_time(call);
    const auto unit = expiry[0] == 'E' ? second : 1;
    return std::max<std::int64_t>(0, ttl_in(call, time_word, unit, expiry.ends_with("AT")));
  }
};

Reply set(const Call& call) {
  const SetOptions options(call, SetOptions::Of::set);
  const auto old_ttl = call.keyspace.ttl_of(call.key());
  auto ttl = options.expiry == "KEEPTTL" && old_ttl > 0 ? old_ttl : ttl_forever;
  if (options.time_word > 0) ttl = options.ttl(call);
  const auto old = options.get ? get(call) : Reply{};
  if (options.condition == (old_ttl == ttl_no_key ? "XX" : "NX")) return Reply(old);
  store(call, call.words[2], ttl);
  if (ttl == 0) call.keyspace.entries.erase(call.key());
  return options.get ? old : Reply::status("OK");
}

template <std::int64_t Unit>
Reply set_expiring(const Call& call) {
  if (call.number(2) <= 0) invalid_time(call);
  store(call, call.words[3], ttl_in(call, 2, Unit, false));
  return Reply::status("OK");
}

Reply set_if_absent(const Call& call) {
  if (call.keyspace.entries.contains(call.key())) return Reply::integer(0);
  store(call, call.words[2]);
  return Reply::integer(1);
}

Reply get_and_set(const Call& call) {
  auto old = get(call);
  store(call, call.words[2]);
  return old;
}

Reply get_and_delete(const Call& call) {
  auto old = get(call);
  call.keyspace.entries.erase(call.key());
  return old;
}

Reply get_and_expire(const Call& call) {
  const SetOptions options(call, SetOptions::Of::getex);
  auto value = get(call);
  if (options.expiry.empty() || !call.keyspace.entries.contains(call.key())) return value;
  const auto ttl = options.time_word > 0 ? options.ttl(call) : ttl_forever;
  call.keyspace.entries.at(call.key()).ttl = ttl;
  if (ttl == 0) call.keyspace.entries.erase(call.key());
  return value;
}

Reply get_many(const Call& call) {
  std::vector<Reply> values;
  for (const auto& key : call.words.subspan(1)) {
    const auto* text = call.keyspace.text_of(key);
    values.push_back(text ? Reply::string(*text) : Reply{});
  }
  return Reply::array(std::move(values));
}

template <bool OnlyIfAllAreNew>
Reply set_many(const Call& call) {
  if (call.words.size() % 2 == 0) call.wrong_arity();
  for (std::size_t i = 1; OnlyIfAllAreNew && i < call.words.size(); i += 2) {
    if (call.keyspace.entries.contains(call.words[i])) return Reply::integer(0);
  }
  for (std::size_t i = 1; i < call.words.size(); i += 2)
    call.keyspace.entries.insert_or_assign(call.words[i], Keyspace::Entry{call.words[i + 1]});
  return OnlyIfAllAreNew ? Reply::integer(1) : Reply::status("OK");
}

Reply get_part(const Call& call) {
  const auto first = call.number(2);
  const auto last = call.number(3);
  const auto text = get(call).text;
  if (first < 0 && last < 0 && first > last) return Reply::string("");
  // Unlike a list's, an end before the start of the text still takes its first byte.
  const auto [start, end] =
      Call::places(first, std::max(last, -std::ssize(text)), std::ssize(text));
  return Reply::string(std::string(text.begin() + start, text.begin() + end));
}

Reply length(const Call& call) { return Reply::integer(std::ssize(get(call).text)); }

template <int Sign>
Reply count(const Call& call) {
  const auto step = call.words.size() > 2 ? call.number(2) : 1;
  if (Sign < 0 && step == std::numeric_limits<std::int64_t>::min()) {
    throw Refusal{"ERR decrement would overflow"};
  }
  const auto* old = call.find<std::string>();
  const auto value = Call::sum(old ? Call::integer_in(*old) : 0, Sign * step);
  call.find_or_add<std::string>() = std::to_string(value);
  return Reply::integer(value);
}

template <bool Remove>
Reply count_keys(const Call& call) {
  auto& entries = call.keyspace.entries;
  std::size_t found = 0;
  for (const auto& key : call.words.subspan(1)) {
    found += Remove ? entries.erase(key) : entries.count(key);
  }
  return Reply::integer(static_cast<std::int64_t>(found));
}

template <std::int64_t Unit, bool Absolute>
Reply expire(const Call& call) {
  Set options;
  for (const auto& word : call.words.subspan(3)) {
    if (!Set{"NX", "XX", "GT", "LT"}.contains(upper(word))) {
      throw Refusal{"ERR Unsupported option " + word};
    }
    options.insert(upper(word));
  }
  if (options.contains("NX") && options.size() > 1) {
    throw Refusal{"ERR NX and XX, GT or LT options at the same time are not compatible"};
  }
  if (options.contains("GT") && options.contains("LT")) {
    throw Refusal{"ERR GT and LT options at the same time are not compatible"};
  }
  const auto ttl = ttl_in(call, 2, Unit, Absolute);
  const auto old = call.keyspace.ttl_of(call.key());
  const bool expires = old > 0;
  if (old == ttl_no_key || options.contains(expires ? "NX" : "XX") ||
      (options.contains("GT") && (!expires || ttl <= old)) ||
      (options.contains("LT") && expires && ttl >= old)) {
    return Reply::integer(0);
  }
  call.keyspace.entries.at(call.key()).ttl = ttl;
  if (ttl <= 0) call.keyspace.entries.erase(call.key());
  return Reply::integer(1);
}

template <std::int64_t Unit>
Reply time_to_live(const Call& call) {
  const auto ttl = call.keyspace.ttl_of(call.key());
  return Reply::integer(ttl < 0 ? ttl : (ttl + Unit / 2) / Unit);
}

Reply persist(const Call& call) {
  if (call.keyspace.ttl_of(call.key()) < 0) return Reply::integer(0);
  call.keyspace.entries.at(call.key()).ttl = ttl_forever;
  return Reply::integer(1);
}

Reply type(const Call& call) {
  constexpr std::array names{"string", "hash", "set", "stream", "list", "zset"};
  const auto found = call.keyspace.entries.find(call.key());
  return Reply::status(
      found == call.keyspace.entries.end() ? "none" : names.at(found->second.value.index()));
}

Reply list_keys(const Call& call) {
  if (call.words[1] != "*") call.unsupported("a pattern other than *");
  std::vector<Reply> names;
  names.reserve(call.keyspace.entries.size());
  for (const auto& [name, entry] : call.keyspace.entries) names.push_back(Reply::string(name));
  return Reply::array(std::move(names));
}

Reply remove_all(const Call& call) {
  if (call.words.size() > 1) call.unsupported("an option");
  call.keyspace.entries.clear();
  return Reply::status("OK");
}

Reply ping(const Call& call) {
  if (call.words.size() > 2) call.wrong_arity();
  return call.words.size() == 2 ? Reply::string(call.words[1]) : Reply::status("PONG");
}

Reply time(const Call& call) {
  const auto now = call.keyspace.read_clock();
  return Reply::array({Reply::string(std::to_string(now / second)),
                       Reply::string(std::to_string(now % second * 1000))});
}

}  // namespace

std::span<const CommandKind> key_commands() {
  static constexpr auto kinds = std::to_array<CommandKind>({
      {"GET", 2, get},
      {"SET", -3, set},
      {"SETNX", 3, set_if_absent},
      {"SETEX", 4, set_expiring<second>},
      {"PSETEX", 4, set_expiring<1>},
      {"GETSET", 3, get_and_set},
      {"GETDEL", 2, get_and_delete},
      {"GETEX", -2, get_and_expire},
      {"MGET", -2, get_many},
      {"MSET", -3, set_many<false>},
      {"MSETNX", -3, set_many<true>},
      {"GETRANGE", 4, get_part},
      {"STRLEN", 2, length},
      {"INCR", 2, count<1>},
      {"DECR", 2, count<-1>},
      {"INCRBY", 3, count<1>},
      {"DECRBY", 3, count<-1>},
      {"DEL", -2, count_keys<true>},
      {"UNLINK", -2, count_keys<true>},
      {"EXISTS", -2, count_keys<false>},
      {"EXPIRE", -3, expire<second, false>},
      {"PEXPIRE", -3, expire<1, false>},
      {"EXPIREAT", -3, expire<second, true>},
      {"PEXPIREAT", -3, expire<1, true>},
      {"TTL", 2, time_to_live<second>},
      {"PTTL", 2, time_to_live<1>},
      {"PERSIST", 2, persist},
      {"TYPE", 2, type},
      {"TIME", 1, time},
      {"KEYS", 2, list_keys},
      {"FLUSHALL", -1, remove_all},
      {"PING", -1, ping},
      {"PUBLISH", 3, [](const Call&) { return Reply::integer(0); }},  // Nobody subscribes.
      {"SPUBLISH", 3, [](const Call&) { return Reply::integer(0); }},
  });
  return kinds;
}

}  // namespace seckill
