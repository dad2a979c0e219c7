// Lists, in which fair locks queue their waiters.
#include <algorithm>
#include <array>

#include "store/redis/memory/commands.h"

namespace seckill {
namespace {

template <bool AtFront>
Reply list_push(const Call& call) {
  auto& list = call.find_or_add<List>();
  for (const auto& word : call.words.subspan(2))
    list.insert(AtFront ? list.begin() : list.end(), word);
  return Reply::integer(std::ssize(list));
}

template <bool AtFront>
Reply list_pop(const Call& call) {
  if (call.words.size() > 2) call.unsupported("a count");
  auto* list = call.find<List>();
  if (!list) return {};
  const auto place = AtFront ? list->begin() : list->end() - 1;
  auto item = Reply::string(*place);
  list->erase(place);
  call.remove_if_empty<List>();
  return item;
}

Reply list_length(const Call& call) {
  const auto* list = call.find<List>();
  return Reply::integer(list ? std::ssize(*list) : 0);
}

Reply list_item(const Call& call) {
  const auto* list = call.find<List>();
  if (!list) return {};
  const auto index = call.number(2);
  const auto place = index < 0 ? index + std::ssize(*list) : index;
  return place < 0 || place >= std::ssize(*list) ? Reply{}
                                                 : Reply::string(*(list->begin() + place));
}

List part_of_list(const Call& call) {
  const auto first = call.number(2);
  const auto last = call.number(3);
  const auto* list = call.find<List>();
  if (!list) return {};
  const auto [start, end] = Call::places(first, last, std::ssize(*list));
  return {list->begin() + start, list->begin() + end};
}

Reply list_range(const Call& call) {
  std::vector<Reply> items;
  std::ranges::transform(part_of_list(call), std::back_inserter(items), Reply::string);
  return Reply::array(std::move(items));
}

Reply list_trim(const Call& call) {
  auto kept = part_of_list(call);
  if (auto* list = call.find<List>()) *list = std::move(kept);
  call.remove_if_empty<List>();
  return Reply::status("OK");
}

// A count of 0 removes every match, and a negative one starts from the end.
Reply list_remove(const Call& call) {
  const auto count = call.number(2);
  auto* list = call.find<List>();
  if (!list) return Reply::integer(0);
  if (count < 0) std::ranges::reverse(*list);
  List kept;
  std::int64_t removed = 0;
  for (auto& item : *list) {
    const bool has_enough = count != 0 && (removed == count || -removed == count);
    if (item == call.words[3] && !has_enough) {
      ++removed;
    } else {
      kept.push_back(std::move(item));
    }
  }
  if (count < 0) std::ranges::reverse(kept);
  *list = std::move(kept);
  call.remove_if_empty<List>();
  return Reply::integer(removed);
}

}  // namespace

std::span<const CommandKind> list_commands() {
  static constexpr auto kinds = std::to_array<CommandKind>({
      {"LPUSH", -3, list_push<true>},
      {"RPUSH", -3, list_push<false>},
      {"LPOP", -2, list_pop<true>},
      {"RPOP", -2, list_pop<false>},
      {"LLEN", 2, list_length},
      {"LINDEX", 3, list_item},
      {"LRANGE", 4, list_range},
      {"LTRIM", 4, list_trim},
      {"LREM", 4, list_remove},
  });
  return kinds;
}

}  // namespace seckill
