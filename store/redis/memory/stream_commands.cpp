// Streams, in the forms that a consumer group needs.
#include <array>

#include "store/base/error.h"
#include "store/base/text.h"
#include "store/redis/memory/commands.h"

namespace seckill {
namespace {

using Refusal = Call::Refusal;

Stream::Id id_in(std::string_view text) {
  const auto dash = text.find('-');
  const auto time = to_number(text.substr(0, dash));
  const auto sequence = dash == std::string_view::npos ? 0 : to_number(text.substr(dash + 1));
  if (!time || !sequence)
    throw Refusal{"ERR Invalid stream ID specified as stream command argument"};
  return {*time, *sequence};
}

Reply reply_of(Stream::Id id) { return Reply::string(fmt::format("{}-{}", id.first, id.second)); }

Stream::Id last_id(const Stream& stream) {
  return stream.entries.empty() ? Stream::Id{} : stream.entries.rbegin()->first;
}

Stream::Group* group_of(Stream* stream, const std::string& name) {
  return stream && stream->groups.contains(name) ? &stream->groups[name] : nullptr;
}

Reply add(const Call& call) {
  std::size_t at = 2;
  if (upper(call.words[at]) == "MAXLEN") {
    at += call.words[at + 1] == "~" || call.words[at + 1] == "=" ? 3 : 2;
    if (at >= call.words.size()) call.wrong_arity();
  }
  const auto& wanted = call.words[at];
  // Redis takes any other word for an id. That is what a script gets when it forgets the *.
  const Set options{"NOMKSTREAM", "MAXLEN", "MINID", "LIMIT",   "KEEPREF",
                    "DELREF",     "ACKED",  "IDMP",  "IDMPAUTO"};
  if (options.contains(upper(wanted)) || wanted.ends_with("-*")) call.unsupported(wanted);
  auto id = wanted == "*" ? Stream::Id{call.keyspace.peek_clock(), 0} : id_in(wanted);
  if ((call.words.size() - at) % 2 == 0 || call.words.size() - at < 3) call.wrong_arity();
  if (id == Stream::Id{}) throw Refusal{"ERR The ID specified in XADD must be greater than 0-0"};
  auto& stream = call.find_or_add<Stream>();
  if (at > 2 && call.number(at - 1) <= std::ssize(stream.entries))
    call.unsupported("a MAXLEN that trims");
  if (const auto last = last_id(stream); id <= last) {
    if (wanted != "*") {
      throw Refusal{
          "ERR The ID specified in XADD is equal or smaller than the target stream top item"};
    }
    id = {last.first, last.second + 1};
  }
  stream.entries[id].assign(call.words.begin() + static_cast<std::ptrdiff_t>(at) + 1,
                            call.words.end());
  return reply_of(id);
}

Reply stream_length(const Call& call) {
  const auto* stream = call.find<Stream>();
  return Reply::integer(stream ? std::ssize(stream->entries) : 0);
}

// XGROUP CREATE key group id MKSTREAM
Reply create_group(const Call& call) {
  const auto words = call.words;
  if (words.size() != 6 || upper(words[1]) != "CREATE" || upper(words[5]) != "MKSTREAM") {
    call.unsupported("anything but CREATE key group id MKSTREAM");
  }
  auto& stream = call.find_or_add<Stream>(2);
  const Stream::Group group{words[4] == "$" ? last_id(stream) : id_in(words[4]), {}};
  if (!stream.groups.emplace(words[3], group).second) {
    throw Refusal{"BUSYGROUP Consumer Group name already exists"};
  }
  return Reply::status("OK");
}

// XREADGROUP GROUP group consumer COUNT n STREAMS key id
Reply read_group(const Call& call) {
  const auto words = call.words;
  if (words.size() != 9 || upper(words[1] + words[4] + words[6]) != "GROUPCOUNTSTREAMS") {
    call.unsupported("anything but GROUP group consumer COUNT n STREAMS key id");
  }
  const auto most = call.number(5);
  auto* stream = call.find<Stream>(7);
  auto* group = group_of(stream, words[2]);
  if (!group) {
    throw Refusal{fmt::format(
        "NOGROUP No such key '{}' or consumer group '{}' in XREADGROUP with GROUP option", words[7],
        words[2])};
  }
  const bool fresh = words[8] == ">";
  std::vector<Reply> found;
  for (auto entry = stream->entries.upper_bound(fresh ? group->delivered : id_in(words[8]));
       entry != stream->entries.end() && (most <= 0 || std::ssize(found) < most); ++entry) {
    if (fresh) group->pending[group->delivered = entry->first] = words[3];
    const auto pending = group->pending.find(entry->first);
    if (pending == group->pending.end() || pending->second != words[3]) continue;
    std::vector<Reply> fields;
    for (const auto& field : entry->second) fields.push_back(Reply::string(field));
    found.push_back(Reply::array({reply_of(entry->first), Reply::array(std::move(fields))}));
  }
  if (fresh && found.empty()) return {};
  return Reply::array({Reply::array({Reply::string(words[7]), Reply::array(std::move(found))})});
}

Reply acknowledge(const Call& call) {
  auto* group = group_of(call.find<Stream>(), call.words[2]);
  if (!group) return Reply::integer(0);
  std::set<Stream::Id> ids;
  for (const auto& word : call.words.subspan(3)) ids.insert(id_in(word));
  const auto removed =
      std::erase_if(group->pending, [&](const auto& row) { return ids.contains(row.first); });
  return Reply::integer(static_cast<std::int64_t>(removed));
}

}  // namespace

std::span<const CommandKind> stream_commands() {
  static constexpr auto kinds = std::to_array<CommandKind>({
      {"XADD", -5, add},
      {"XLEN", 2, stream_length},
      {"XGROUP", -2, create_group},
      {"XREADGROUP", -7, read_group},
      {"XACK", -4, acknowledge},
  });
  return kinds;
}

}  // namespace seckill
