#include "store/base/names.h"

#include <algorithm>
#include <map>

#include "store/base/text.h"

namespace seckill {

std::string near_miss(std::string_view name, std::string_view names) {
  // Students know some of our things by their names in Java or in the course.
  static const std::map<std::string, std::string_view> other_names{
      {"synchronized", "mutex"}, {"reentrantlock", "mutex"},
      {"redisson", "watchdog"},  {"no-lock", "none"},
      {"redis", "lua"},          {"zk", "zookeeper"},
      {"curator", "zookeeper"},  {"gc", "pause"},
      {"kill", "crash"},         {"unlock", "release"},
      {"lock", "acquire"},       {"postgresql", "postgres"},
      {"mariadb", "mysql"}};
  const auto valid = split(names, ",");
  const auto word = lower(name);
  if (const auto known = other_names.find(word);
      known != other_names.end() && std::ranges::count(valid, known->second) > 0)
    return std::string(known->second);
  const auto nearest =
      std::ranges::min(valid, {}, [&](auto one) { return edit_distance(word, one); });
  const bool is_near = edit_distance(word, nearest) <= std::min<std::size_t>(2, word.size() / 2);
  return is_near ? std::string(nearest) : "";
}

void refuse_name(std::string_view what, std::string_view name, const std::string& names) {
  const auto meant = near_miss(name, names);
  const auto hint = meant.empty() ? "" : worded(". Did you mean '{}'?", meant);
  throw UsageError("unknown {} '{}'; choose from: {}{}", translated(what), name, names, hint);
}

}  // namespace seckill
