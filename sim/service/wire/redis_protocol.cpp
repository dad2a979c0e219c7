// Pairs Redis's replies with its commands, and follows MULTI and SUBSCRIBE.
#include <algorithm>
#include <deque>
#include <limits>
#include <set>
#include <utility>

#include "sim/service/wire/protocol.h"
#include "sim/service/wire/redis_commands.h"
#include "sim/service/wire/resp.h"
#include "store/base/text.h"

namespace seckill {
namespace {

bool is_entry_id(std::string_view text) {
  const auto dash = text.find('-');
  return dash != std::string_view::npos && to_number(text.substr(0, dash)) > 0 &&
         to_number(text.substr(dash + 1));
}

std::string resp_command(std::span<const std::string_view> words) {
  auto bytes = fmt::format("*{}\r\n", words.size());
  for (const auto word : words) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return bytes;
}

class RedisProtocol final : public Protocol {
 public:
  std::optional<Request> from_client(std::string_view& bytes, bool /*splits*/) override {
    // A TLS handshake starts like this.
    wants_tls_ = bytes.starts_with("\x16\x03");
    if (wants_tls_) throw ProtocolError("the client requires TLS");
    const auto size = read_command(bytes, words_);
    if (!size) return std::nullopt;
    auto& command = waiting_.emplace_back(std::string(bytes.substr(0, *size)));
    bytes.remove_prefix(*size);
    if (words_.empty()) {
      command.replies = 0;
      return Request{};
    }
    const auto name = upper(words_[0]);
    if (name == "SENTINEL") unsupported_ = "Redis Sentinel";
    if (name == "CLUSTER" || name == "READONLY") unsupported_ = "Redis Cluster";
    if (name == "AUTH" || name == "HELLO") command.bytes = without_password(name);
    if (name == "SELECT" && words_.size() == 2)
      database_ = to_number<int>(words_[1]).value_or(database_);
    if (name == "RESET") {
      database_ = 0;
      channels_.clear();
      unwanted_replies_ = 0;
    }
    if (name == "CLIENT" && follow_reply_mode()) command.bytes = command_for_ok();
    command.is_unwanted = unwanted_replies_ > 0;
    if (command.is_unwanted) --unwanted_replies_;
    command.subscribes = name.ends_with("SUBSCRIBE");
    if (command.subscribes) command.replies = follow_subscription(name);
    command.leaves_subscribed = !channels_.empty();
    command.ends_transaction = transaction_ && name == "EXEC";
    Request request{call_for(name)};
    if (request.call) request.call->is_one_way = command.is_unwanted;
    request.may_wait = request.call && request.call->fetches &&
                       (name.starts_with('B') || name.starts_with("XREAD"));
    // The short form of XPENDING only counts the entries.
    request.seeks_old_entries =
        name.ends_with("CLAIM") || (name == "XPENDING" && words_.size() > 3);
    return request;
  }

  Progress start(Handling handling) override {
    auto command = std::move(waiting_.front());
    waiting_.pop_front();
    Progress progress{std::exchange(command.bytes, {})};
    command.fails = handling == Handling::fail;
    if (command.fails) progress.to_server = command.ends_transaction ? "DISCARD\r\n" : "PING\r\n";
    progress.has_no_reply = command.replies == 0;
    if (command.replies > 0) running_.push_back(std::move(command));
    return progress;
  }

  std::optional<Progress> from_server(std::string_view& bytes) override {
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
    Progress progress{.to_client = std::string(bytes.substr(0, size)), .is_unasked = is_message_};
    bytes.remove_prefix(size);
    progress.ends_message = is_message_ && items_left_ == 0;
    if (is_message_) return progress;
    const bool is_unwanted = running_.front().is_unwanted;
    if (running_.front().fails) progress.to_client.clear();
    if (items_left_ == 0) end_reply(progress);
    if (is_unwanted) progress.to_client.clear();
    return progress;
  }

  bool wants_tls() const override { return wants_tls_; }
  std::string_view unsupported() const override { return unsupported_; }

 private:
  bool wants_tls_ = false;
  std::string_view unsupported_;

  struct Sent {
    std::string bytes;
    std::size_t replies = 1;  // Each channel that it subscribes to or leaves has its own.
    bool subscribes = false, leaves_subscribed = false, ends_transaction = false, fails = false;
    bool is_unwanted = false;  // Its client has asked for no reply.
  };

  // Returns false if too little of it has come to tell what it is.
  bool begin_reply(std::string_view bytes) {
    std::int64_t inner = 0;
    const auto head = read_item(bytes, inner);
    if (!head) return false;
    const bool subscribes = !running_.empty() && running_.front().subscribes;
    const bool is_push = bytes.front() == '>';
    speaks_resp3_ = speaks_resp3_ || is_push;
    is_message_ = is_push || running_.empty();
    confirms_ = false;
    if (inner > 0 && (subscribes || (subscribed_ && !speaks_resp3_))) {
      if (!read_item(bytes.substr(*head), inner)) return false;
      const auto kind = describe_reply(bytes.substr(*head));
      confirms_ = subscribes && kind.ends_with("subscribe");
      is_message_ = !confirms_ && (is_message_ || kind.ends_with("message"));
    }
    const auto shown = describe_reply(bytes.substr(0, std::min(*head, longest_shown_text)));
    result_ = {shown, 0, bytes.front() == '-' || bytes.front() == '!'};
    items_left_ = 1;
    return true;
  }

  void end_reply(Progress& progress) {
    auto& command = running_.front();
    if (confirms_ && --command.replies > 0) return;
    if (command.fails) {
      const std::string busy =
          "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.";
      result_ = {busy, 0, true};
      if (command.ends_transaction)
        result_.reply = "EXECABORT Transaction discarded because of: " + busy;
      progress.to_client = "-" + result_.reply + "\r\n";
    }
    subscribed_ = command.leaves_subscribed;
    running_.pop_front();
    progress.ends_reply = std::exchange(result_, {});
  }

  void note_string(std::string_view item) {
    if (item.starts_with("$-1")) return;
    ++result_.rows;
    if (!has_fetched_ || item.size() > 64) return;
    if (auto text = describe_reply(item); is_entry_id(text)) result_.entry = std::move(text);
  }

  // Returns the number of replies. Without arguments, a command leaves all channels of its kind.
  std::size_t follow_subscription(const std::string& name) {
    const bool leaves = name.ends_with("UNSUBSCRIBE");
    const auto kind = replace_all(name, "UN", "");
    if (leaves && words_.size() == 1) {
      const auto left =
          std::erase_if(channels_, [&](const auto& one) { return one.first == kind; });
      return std::max<std::size_t>(1, left);
    }
    for (const auto channel : std::span(words_).subspan(1)) {
      const auto place = channels_.emplace(kind, channel).first;
      if (leaves) channels_.erase(place);
    }
    return std::max<std::size_t>(1, words_.size() - 1);
  }

  // We need each reply, so we play CLIENT REPLY ourselves. Returns false for any other command.
  bool follow_reply_mode() {
    if (words_.size() != 3 || upper(words_[1]) != "REPLY") return false;
    const auto mode = upper(words_[2]);
    if (mode == "ON") unwanted_replies_ = 0;
    if (mode == "OFF") unwanted_replies_ = std::numeric_limits<std::int64_t>::max();
    if (mode == "SKIP") unwanted_replies_ = std::max<std::int64_t>(unwanted_replies_, 2);
    return mode == "ON" || mode == "OFF" || mode == "SKIP";
  }

  // It changes nothing.
  std::string command_for_ok() const {
    return resp_command(std::array<std::string_view, 2>{"SELECT", std::to_string(database_)});
  }

  // Our Redis has no password, and would refuse one.
  std::string without_password(const std::string& name) const {
    if (name == "AUTH") return command_for_ok();
    auto words = words_;
    const auto auth = std::ranges::find(words, "AUTH", upper);
    words.erase(auth, auth + std::min<std::ptrdiff_t>(3, words.end() - auth));
    return resp_command(words);
  }

  // A transaction is one call, at its EXEC.
  std::optional<StoreCall> call_for(const std::string& name) {
    if (name == "DISCARD" || name == "RESET") transaction_.reset();
    if (name == "DISCARD" || name == "RESET" || name == "UNWATCH") watched_.clear();
    if (name == "WATCH") watched_.insert(watched_.end(), words_.begin() + 1, words_.end());
    if (name == "EXEC" && transaction_) transaction_->watched = std::exchange(watched_, {});
    if (name == "MULTI" && !transaction_) {
      transaction_ = {Store::redis, Access::read, name, name, "multi"};
      transaction_->database = database_;
      signed_size_ = name.size();
    }
    auto call = redis_call(words_, database_);
    has_fetched_ = has_fetched_ || (call && call->fetches);
    if (!call || !transaction_) return call;
    add_to_transaction(*transaction_, *call);
    return name == "EXEC" ? std::exchange(transaction_, std::nullopt) : std::nullopt;
  }

  void add_to_transaction(StoreCall& whole, const StoreCall& part) {
    if (part.access == Access::write) whole.access = Access::write;
    whole.runs_script = whole.runs_script || part.runs_script;
    whole.touches_any_key =
        whole.touches_any_key || part.touches_any_key || part.database != whole.database;
    for (const auto& key : part.keys) {
      if (std::ranges::find(whole.keys, key) == whole.keys.end()) whole.keys.push_back(key);
    }
    whole.text += ("; " + part.text).substr(0, longest_call_text - whole.text.size());
    // Stored traces have signatures without these, and only for the start of a long transaction.
    static const std::set<std::string> unsigned_verbs{"keys", "publish", "scan", "xinfo",
                                                      "xpending"};
    if (signed_size_ >= longest_shown_text || unsigned_verbs.contains(part.verb)) return;
    whole.signature += " " + part.signature;
    signed_size_ += 2 + part.text.size();
  }

  std::vector<std::string_view> words_;
  std::deque<Sent> waiting_, running_;
  int database_ = 0;
  std::int64_t unwanted_replies_ = 0;
  std::set<std::pair<std::string, std::string>> channels_;  // each after its kind of command
  bool subscribed_ = false, speaks_resp3_ = false, has_fetched_ = false;
  std::optional<StoreCall> transaction_;
  std::vector<std::string> watched_;
  std::size_t signed_size_ = 0;  // how much of its text its signature covers
  // Of the reply that is passing.
  std::int64_t items_left_ = 0;
  bool is_message_ = false, confirms_ = false;
  CallResult result_;
};

}  // namespace

std::unique_ptr<Protocol> redis_protocol() { return std::make_unique<RedisProtocol>(); }

}  // namespace seckill
