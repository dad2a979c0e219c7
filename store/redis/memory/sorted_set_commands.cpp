// Sorted sets, in which some locks keep each holder's deadline.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "store/base/error.h"
#include "store/base/text.h"
#include "store/redis/memory/commands.h"

namespace seckill {
namespace {

using Member = SortedSet::value_type;
using Members = std::vector<Member>;

double score_in(const std::string& text, const char* error = "ERR value is not a valid float") {
  const auto score = to_number<double>(text.starts_with('+') ? text.substr(1) : text);
  if (!score || std::isnan(*score)) throw Call::Refusal{error};
  return *score;
}

Reply score_reply(double score) { return Reply::string(fmt::format("{:.17g}", score)); }

Members members_of(const Call& call) {
  const auto* set = call.find<SortedSet>();
  return set ? Members(set->begin(), set->end()) : Members{};
}

std::optional<double> score_of(const Call& call, const std::string& member) {
  const auto all = members_of(call);
  const auto found = std::ranges::find(all, member, &Member::second);
  return found == all.end() ? std::nullopt : std::optional(found->first);
}

void give_score(const Call& call, const std::string& member, double score) {
  if (std::isnan(score)) throw Call::Refusal{"ERR resulting score is not a number (NaN)"};
  auto& set = call.find_or_add<SortedSet>();
  std::erase_if(set, [&](const Member& one) { return one.second == member; });
  set.emplace(score, member);
}

Reply take_out(const Call& call, const Members& some) {
  for (const auto& member : some) call.find<SortedSet>()->erase(member);
  call.remove_if_empty<SortedSet>();
  return Reply::integer(std::ssize(some));
}

Reply listed(const Members& some, bool with_scores) {
  std::vector<Reply> items;
  for (const auto& [score, member] : some) {
    items.push_back(Reply::string(member));
    if (with_scores) items.push_back(score_reply(score));
  }
  return Reply::array(std::move(items));
}

// A bound that starts with ( is itself left out.
Members between_scores(const Call& call, const std::string& low, const std::string& high) {
  const auto bound_in = [](const std::string& text) {
    return score_in(text.substr(text.starts_with('(') ? 1 : 0), "ERR min or max is not a float");
  };
  const auto least = bound_in(low);
  const auto most = bound_in(high);
  auto some = members_of(call);
  std::erase_if(some, [&](const Member& one) {
    return one.first < least || one.first > most || (one.first == least && low.starts_with('(')) ||
           (one.first == most && high.starts_with('('));
  });
  return some;
}

Members between_ranks(const Call& call, bool reversed) {
  const auto first = call.number(2);
  const auto last = call.number(3);
  auto all = members_of(call);
  if (reversed) std::ranges::reverse(all);
  const auto [start, end] = Call::places(first, last, std::ssize(all));
  return {all.begin() + start, all.begin() + end};
}

Set options_of_add(const Call& call, std::size_t& at) {
  Set options;
  for (; at < call.words.size() &&
         Set{"NX", "XX", "GT", "LT", "CH", "INCR"}.contains(upper(call.words[at]));
       ++at)
    options.insert(upper(call.words[at]));
  if (options.contains("INCR")) call.unsupported("the option INCR");
  if (at == call.words.size() || (call.words.size() - at) % 2 != 0)
    throw Call::Refusal{"ERR syntax error"};
  if (options.contains("NX") && options.contains("XX"))
    throw Call::Refusal{"ERR XX and NX options at the same time are not compatible"};
  if (options.count("NX") + options.count("GT") + options.count("LT") > 1)
    throw Call::Refusal{"ERR GT, LT, and/or NX options at the same time are not compatible"};
  return options;
}

Reply sorted_add(const Call& call) {
  std::size_t at = 2;
  const auto options = options_of_add(call, at);
  Members given;
  for (; at < call.words.size(); at += 2)
    given.emplace_back(score_in(call.words[at]), call.words[at + 1]);
  std::int64_t counted = 0;
  for (const auto& [score, member] : given) {
    const auto old = score_of(call, member);
    if (options.contains(old ? "NX" : "XX") || old == score) continue;
    if (old && options.contains(score > *old ? "LT" : "GT")) continue;
    give_score(call, member, score);
    counted += !old || options.contains("CH") ? 1 : 0;
  }
  return Reply::integer(counted);
}

Reply sorted_increment(const Call& call) {
  const auto step = score_in(call.words[2]);
  const auto score = score_of(call, call.words[3]).value_or(0) + step;
  give_score(call, call.words[3], score);
  return score_reply(score);
}

Reply sorted_remove(const Call& call) {
  auto some = members_of(call);
  std::erase_if(some, [&](const Member& one) {
    return std::ranges::count(call.words.subspan(2), one.second) == 0;
  });
  return take_out(call, some);
}

Reply sorted_score(const Call& call) {
  const auto score = score_of(call, call.words[2]);
  return score ? score_reply(*score) : Reply{};
}

template <bool Reversed>
Reply sorted_rank(const Call& call) {
  auto all = members_of(call);
  if (Reversed) std::ranges::reverse(all);
  const auto found = std::ranges::find(all, call.words[2], &Member::second);
  return found == all.end() ? Reply{} : Reply::integer(found - all.begin());
}

template <bool Reversed, bool ByScore>
Reply sorted_range(const Call& call) {
  bool reversed = Reversed, by_score = ByScore, with_scores = false;
  const bool is_general = upper(call.words[0]) == "ZRANGE";
  std::optional<std::pair<std::int64_t, std::int64_t>> limit;  // an offset and a count
  for (std::size_t at = 4; at < call.words.size(); ++at) {
    const auto option = upper(call.words[at]);
    if (option == "WITHSCORES") {
      with_scores = true;
    } else if (option == "REV" && is_general) {
      reversed = true;
    } else if (option == "BYSCORE" && is_general) {
      by_score = true;
    } else if (option == "LIMIT" && by_score && at + 2 < call.words.size()) {
      limit = {call.number(at + 1), call.number(at + 2)};
      at += 2;
    } else {
      call.unsupported("the option " + option);
    }
  }
  if (!by_score) return listed(between_ranks(call, reversed), with_scores);
  auto some = between_scores(call, call.words[reversed ? 3 : 2], call.words[reversed ? 2 : 3]);
  if (reversed) std::ranges::reverse(some);
  if (limit) {
    const auto [offset, count] = *limit;
    some.erase(some.begin(),
               offset < 0 ? some.end() : some.begin() + std::min(offset, std::ssize(some)));
    if (count >= 0 && count < std::ssize(some)) some.erase(some.begin() + count, some.end());
  }
  return listed(some, with_scores);
}

template <bool Highest>
Reply sorted_pop(const Call& call) {
  if (call.words.size() > 2) call.unsupported("a count");
  auto some = members_of(call);
  if (!some.empty()) some = {Highest ? some.back() : some.front()};
  take_out(call, some);
  return listed(some, true);
}

Reply sorted_size(const Call& call) { return Reply::integer(std::ssize(members_of(call))); }

Reply sorted_count(const Call& call) {
  return Reply::integer(std::ssize(between_scores(call, call.words[2], call.words[3])));
}

Reply remove_by_score(const Call& call) {
  return take_out(call, between_scores(call, call.words[2], call.words[3]));
}

Reply remove_by_rank(const Call& call) { return take_out(call, between_ranks(call, false)); }

}  // namespace

std::span<const CommandKind> sorted_set_commands() {
  static constexpr auto kinds = std::to_array<CommandKind>({
      {"ZADD", -4, sorted_add},
      {"ZINCRBY", 4, sorted_increment},
      {"ZREM", -3, sorted_remove},
      {"ZSCORE", 3, sorted_score},
      {"ZCARD", 2, sorted_size},
      {"ZCOUNT", 4, sorted_count},
      {"ZRANK", 3, sorted_rank<false>},
      {"ZREVRANK", 3, sorted_rank<true>},
      {"ZRANGE", -4, sorted_range<false, false>},
      {"ZREVRANGE", -4, sorted_range<true, false>},
      {"ZRANGEBYSCORE", -4, sorted_range<false, true>},
      {"ZREVRANGEBYSCORE", -4, sorted_range<true, true>},
      {"ZREMRANGEBYSCORE", 4, remove_by_score},
      {"ZREMRANGEBYRANK", 4, remove_by_rank},
      {"ZPOPMIN", -2, sorted_pop<false>},
      {"ZPOPMAX", -2, sorted_pop<true>},
  });
  return kinds;
}

}  // namespace seckill
