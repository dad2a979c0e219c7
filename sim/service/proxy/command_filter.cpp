#include "sim/service/proxy/command_filter.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <utility>

#include "store/base/text.h"

namespace seckill {
namespace {

// Commands that are no part of a request's work, or that may not answer for a long time.
bool is_aside(const std::string& name) {
  static const std::set<std::string> names{
      "AUTH",     "BLMOVE", "BLMPOP",   "BLPOP",   "BRPOP",   "BRPOPLPUSH", "BZMPOP",    "BZPOPMAX",
      "BZPOPMIN", "CLIENT", "CLUSTER",  "COMMAND", "CONFIG",  "ECHO",       "FUNCTION",  "HELLO",
      "INFO",     "KEYS",   "MONITOR",  "PING",    "PUBLISH", "PUBSUB",     "QUIT",      "SCAN",
      "SCRIPT",   "SELECT", "SHUTDOWN", "UNWATCH", "WAIT",    "XREAD",      "XREADGROUP"};
  return names.contains(name) || name.ends_with("SUBSCRIBE");
}

}  // namespace

CommandFilter::CommandFilter(int node, const std::string& lock_keys)
    : node_(node),
      lock_keys_(lock_keys),
      fixed_start_(std::string_view(lock_keys).substr(0, lock_keys.find_first_of("*?[\\"))) {}

std::shared_ptr<ProxiedCommand> CommandFilter::hear(std::span<const std::string_view> words,
                                                    bool follows_all) {
  if (words.empty() || node_ == 0) return nullptr;
  const auto name = upper(words[0]);
  ended_transaction_ = in_transaction_ && name == "EXEC";
  if (name == "SELECT" && words.size() == 2)
    database_ = to_number<int>(words[1]).value_or(database_);
  if (name == "RESET") database_ = 0;
  if (name == "MULTI" || name == "DISCARD" || name == "RESET") {
    if (name != "MULTI" || !in_transaction_) keys_.clear(), queued_ = {"MULTI"};
    in_transaction_ = name == "MULTI";
    return nullptr;
  }
  collect_keys(words);
  if (in_transaction_ && !ended_transaction_) {
    if (queued_.size() < 8) queued_.push_back(name);
    return nullptr;
  }
  in_transaction_ = false;
  if (keys_.empty() && !follows_all) return nullptr;
  auto keys = std::exchange(keys_, {});
  if (is_aside(name)) return nullptr;
  auto proxied = std::make_shared<ProxiedCommand>(
      node_, database_, std::vector<std::string>(words.begin(), words.end()), std::move(keys));
  proxied->words[0] = name;
  if (ended_transaction_)
    proxied->words.insert(proxied->words.begin(), queued_.begin(), queued_.end());
  return proxied;
}

void CommandFilter::collect_keys(std::span<const std::string_view> words) {
  for (const auto word : words.subspan(1)) {
    if (!word.starts_with(fixed_start_) || std::ranges::count(keys_, word) > 0) continue;
    std::string key(word);
    if (fnmatch(lock_keys_.c_str(), key.c_str(), 0) == 0) keys_.push_back(std::move(key));
  }
}

}  // namespace seckill
