#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "sim/service/proxy/protocol.h"
#include "sim/service/proxy/resp.h"
#include "store/base/text.h"

namespace seckill {
namespace {

using RedisWords = std::span<const std::string_view>;

constexpr std::size_t most_keys_followed = 8;

// Commands that are no part of a request's work.
bool is_aside(const std::string& name) {
  static const std::set<std::string> names{
      "AUTH",   "CLIENT",   "CLUSTER", "COMMAND", "CONFIG", "ECHO",  "FUNCTION", "HELLO", "INFO",
      "KEYS",   "MONITOR",  "PING",    "PUBLISH", "PUBSUB", "QUIT",  "RESET",    "SCAN",  "SCRIPT",
      "SELECT", "SHUTDOWN", "TIME",    "UNWATCH", "WAIT",   "XINFO", "XPENDING"};
  return names.contains(name);
}

// Redisson's unlock leaves itself a note in such a key. It removes the note without waiting for the
// reply, so that DEL has no fixed place among a request's calls.
bool is_unlock_latch(std::string_view key) {
  return key.find("redisson_unlock_latch:") != std::string_view::npos;
}

bool fetches_work(const std::string& name) {
  static const std::set<std::string> names{"BLMOVE",     "BLMPOP", "BLPOP",    "BRPOP",
                                           "BRPOPLPUSH", "BZMPOP", "BZPOPMAX", "BZPOPMIN",
                                           "XAUTOCLAIM", "XCLAIM", "XREAD",    "XREADGROUP"};
  return names.contains(name);
}

bool is_entry_id(std::string_view text) {
  const auto dash = text.find('-');
  return dash != std::string_view::npos && to_number(text.substr(0, dash)) > 0 &&
         to_number(text.substr(dash + 1));
}

bool only_reads(const std::string& name) {
  static const std::set<std::string> names{"EXISTS",    "GET",  "HEXISTS", "HGET",  "HGETALL",
                                           "HMGET",     "LLEN", "MGET",    "PTTL",  "SCARD",
                                           "SISMEMBER", "TTL",  "WATCH",   "ZCARD", "ZSCORE"};
  return names.contains(name);
}

bool runs_script(const std::string& name) {
  return name.starts_with("EVAL") || name.starts_with("FCALL");
}

RedisWords keys_in(const std::string& name, RedisWords words) {
  if (runs_script(name)) {
    if (words.size() < 3) return {};
    return words.subspan(3).first(
        std::min(words.size() - 3, to_number<std::size_t>(words[2]).value_or(0)));
  }
  if (name.starts_with("XREAD")) {
    const auto streams = RedisWords(std::ranges::find(words, "STREAMS", upper), words.end());
    return streams.empty() ? streams : streams.subspan(1, (streams.size() - 1) / 2);
  }
  if (moves_item(name)) return words.subspan(1).first(std::min<std::size_t>(2, words.size() - 1));
  const bool takes_many =
      name == "DEL" || name == "UNLINK" || name == "EXISTS" || name == "WATCH" || name == "MGET";
  return words.subspan(1).first(takes_many ? words.size() - 1
                                           : std::min<std::size_t>(1, words.size() - 1));
}

std::string encoded(RedisWords words) {
  auto bytes = fmt::format("*{}\r\n", words.size());
  for (const auto word : words) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return bytes;
}

class RedisProtocol final : public Protocol {
 public:
  std::optional<Request> from_client(std::string_view& bytes) override {
    const auto size = read_command(bytes, words_);
    if (!size) return std::nullopt;
    Request request{std::string(bytes.substr(0, *size))};
    bytes.remove_prefix(*size);
    if (words_.empty()) return request;
    const auto name = upper(words_[0]);
    // What answers these has the form of a message, and is passed on as one.
    subscribed_ = subscribed_ || name.ends_with("SUBSCRIBE");
    request.has_reply = !name.ends_with("SUBSCRIBE");
    if (name == "AUTH" || name == "HELLO") request.to_server = without_password(name);
    if (name == "SELECT" && words_.size() == 2)
      database_ = to_number<int>(words_[1]).value_or(database_);
    if (name == "RESET") database_ = 0;
    // The short form of XPENDING only counts the entries.
    request.seeks_old_entries =
        name.ends_with("CLAIM") || (name == "XPENDING" && words_.size() > 3);
    if (request.has_reply) request.call = call_for(name);
    return request;
  }

  std::optional<ReplyPiece> from_server(std::string_view& bytes) override {
    if (items_left_ == 0 && !begin_reply(bytes)) return std::nullopt;
    std::size_t size = 0;
    while (items_left_ > 0) {
      const auto item = read_item(bytes.substr(size), items_left_);
      if (!item) break;
      if (bytes[size] == '$') note_string(bytes.substr(size, *item));
      size += *item;
      --items_left_;
    }
    if (size == 0) return std::nullopt;
    ReplyPiece piece{std::string(bytes.substr(0, size))};
    bytes.remove_prefix(size);
    if (items_left_ == 0 && !is_message_) piece.ends_reply = result_;
    return piece;
  }

 private:
  // Returns false if too little of it has come to tell what it is.
  bool begin_reply(std::string_view bytes) {
    std::int64_t inner = 0;
    const auto head = read_item(bytes, inner);
    if (!head) return false;
    is_message_ = bytes.front() == '>';
    if (subscribed_ && bytes.front() == '*' && inner > 0) {
      if (!read_item(bytes.substr(*head), inner)) return false;
      const auto kind = describe_reply(bytes.substr(*head));
      is_message_ = kind.ends_with("message") || kind.ends_with("subscribe");
    }
    const auto shown = describe_reply(bytes.substr(0, std::min(*head, longest_shown_text)));
    result_ = {shown, 0, bytes.front() == '-' || bytes.front() == '!'};
    items_left_ = 1;
    return true;
  }

  void note_string(std::string_view item) {
    if (item.starts_with("$-1")) return;
    ++result_.rows;
    if (!has_fetched_ || item.size() > 64) return;
    if (auto text = describe_reply(item); is_entry_id(text)) result_.entry = std::move(text);
  }

  // Our Redis has no password, and would refuse one.
  std::string without_password(const std::string& name) const {
    const auto database = std::to_string(database_);
    if (name == "AUTH") return encoded(std::array<std::string_view, 2>{"SELECT", database});
    auto words = words_;
    const auto auth = std::ranges::find(words, "AUTH", upper);
    words.erase(auth, auth + std::min<std::ptrdiff_t>(3, words.end() - auth));
    return encoded(words);
  }

  // A transaction is one call, at its EXEC.
  std::optional<StoreCall> call_for(const std::string& name) {
    if (name == "MULTI" || name == "DISCARD" || name == "RESET") {
      if (name != "MULTI" || !transaction_)
        transaction_ = name == "MULTI" ? std::optional(StoreCall{.text = name, .signature = name})
                                       : std::nullopt;
      return std::nullopt;
    }
    if (is_aside(name) || (name == "DEL" && words_.size() == 2 && is_unlock_latch(words_[1])))
      return std::nullopt;
    StoreCall alone{.access = only_reads(name) ? Access::read : Access::write};
    alone.fetches = fetches_work(name);
    has_fetched_ = has_fetched_ || alone.fetches;
    auto& call = transaction_ ? *transaction_ : alone;
    add_command(call, name);
    if (!transaction_) return alone;
    return name == "EXEC" ? std::exchange(transaction_, std::nullopt) : std::nullopt;
  }

  void add_command(StoreCall& call, const std::string& name) const {
    call.database = database_;
    for (const auto key : keys_in(name, words_)) {
      if (is_unlock_latch(key)) continue;
      if (call.keys.size() < most_keys_followed && std::ranges::count(call.keys, key) == 0)
        call.keys.emplace_back(key);
    }
    if (call.text.size() >= longest_shown_text) return;
    // EVAL and EVALSHA of one script are the same call.
    const bool has_script = runs_script(name) && words_.size() > 1;
    const auto script = has_script ? "<" +
                                         (name == "EVAL" || name == "EVAL_RO" ? sha1_hex(words_[1])
                                                                              : lower(words_[1]))
                                             .substr(0, 7) +
                                         ">"
                                   : "";
    call.signature += (call.signature.empty() ? "" : " ") + (has_script ? script : name);
    call.text += (call.text.empty() ? "" : "; ") + name.substr(0, longest_shown_text);
    for (std::size_t i = 1; i < words_.size() && call.text.size() < longest_shown_text; ++i)
      call.text.append(" ").append(i == 1 && has_script ? script
                                                        : words_[i].substr(0, longest_shown_text));
  }

  std::vector<std::string_view> words_;
  int database_ = 0;
  bool subscribed_ = false, has_fetched_ = false;
  std::optional<StoreCall> transaction_;
  // Of the reply that is passing.
  std::int64_t items_left_ = 0;
  bool is_message_ = false;
  CallResult result_;
};

}  // namespace

std::unique_ptr<Protocol> redis_protocol() { return std::make_unique<RedisProtocol>(); }

}  // namespace seckill
