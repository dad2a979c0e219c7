#include "sim/history/event_buffer.h"

#include <charconv>
#include <cstring>
#include <utility>

#include "sim/history/log.h"

namespace seckill {

void EventBuffer::open(const Actor& actor) {
  close_line();
  actor_ = actor;
}

void EventBuffer::add(const Event& event) {
  require(used_ + longest_event <= bytes_.size(), "an event buffer is emptied before it is full");
  log_event(actor_, event);
  if (line_open_) {
    put(",[");
  } else {
    put(R"({"role":")"), put(row_of(roles, actor_.role).name);
    put(R"(","request":)"), put(actor_.request);
    put(R"(,"user":)"), put(actor_.user);
    put(R"(,"node":)"), put(actor_.node);
    put(R"(,"thread":)"), put(actor_.thread);
    put(R"(,"events":[[)");
    line_open_ = true;
  }
  put(event.at.count());
  put_quoted(row_of(marks, event.mark).name);
  if (event.step || !event.text.empty() || event.key_change) {
    put_quoted(event.step ? name_of(*event.step) : "");
    put_quoted(event.text);
    put_quoted(event.result);
  }
  if (const auto& key_change = event.key_change) {
    for (const auto number : {std::int64_t{key_change->master}, key_change->sequence,
                              key_change->ttl_before, key_change->ttl_after}) {
      put(","), put(number);
    }
  } else if (event.stock) {
    put(","), put(*event.stock);
  }
  put("]");
}

void EventBuffer::add_call(Duration at, Step step, const Command& command, const Reply& reply,
                           const std::optional<KeyChange>& key_change) {
  add({at, Mark::call, step, describe(command), describe(reply), key_change});
}

void EventBuffer::add_call(Duration at, Step step, const LedgerCall& call,
                           const LedgerAnswer& answer) {
  const bool saw_stock = call.kind != LedgerCall::Kind::count_orders;
  add({at,
       Mark::call,
       step,
       describe(call),
       describe(call, answer),
       {},
       saw_stock ? std::optional(answer.voucher.stock) : std::nullopt});
}

void EventBuffer::add_end(Duration at, BuyerReply told) {
  add({at,
       Mark::end,
       {},
       name_of(told.outcome),
       told.order_id != 0 ? std::to_string(told.order_id) : ""});
}

std::string_view EventBuffer::take() {
  close_line();
  return {bytes_.data(), std::exchange(used_, 0)};
}

void EventBuffer::close_line() {
  if (std::exchange(line_open_, false)) put("]}\n");
}

void EventBuffer::put(std::string_view text) {
  std::memcpy(bytes_.data() + used_, text.data(), text.size());
  used_ += text.size();
}

void EventBuffer::put(std::int64_t number) {
  char* start = bytes_.data() + used_;
  used_ += static_cast<std::size_t>(std::to_chars(start, bytes_.end(), number).ptr - start);
}

// Redis's strings are bytes. As in redis-cli, those outside printable ASCII appear as \xNN, so a
// history is valid JSON whatever a script returns, and harmless on a terminal.
void EventBuffer::put_quoted(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  char* out = bytes_.data() + used_;
  *out++ = ',', *out++ = '"';
  for (const char c : text.substr(0, longest_text)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte > '~') {
      for (const char part : {'\\', '\\', 'x', hex[byte / 16], hex[byte % 16]}) *out++ = part;
      continue;
    }
    if (c == '"' || c == '\\') *out++ = '\\';
    *out++ = c;
  }
  used_ = static_cast<std::size_t>(out - bytes_.data());
  put(text.size() > longest_text ? "...\"" : "\"");
}

std::string line_of(const Actor& actor, const Event& event) {
  EventBuffer events;
  events.open(actor);
  events.add(event);
  return std::string(events.take());
}

}  // namespace seckill
