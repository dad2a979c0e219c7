#include "sim/history/event_buffer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "store/base/columns.h"

#include "sim/history/log.h"

namespace seckill {

void EventBuffer::open(const Actor& actor) {
  close_line();
  actor_ = actor;
}

void EventBuffer::add(const Event& event) {
  require(used_ + longest_event <= bytes_.size(), "an event buffer is emptied before it is full");
  if (!std::exchange(line_open_, true)) put_actor();
  const auto start = used_;
  // Every field follows a comma, so the first comma becomes the event's opening bracket.
  put_number(event.at.count());
  bytes_.at(start) = '[';
  put_name(event.name());
  if (const auto* operation = event.as<Operation>()) {
    put_name(event.step ? name_of(*event.step) : "");
    put_operation(*operation);
  } else {
    put_details(event);
  }
  put("]");
  log_event(actor_, {bytes_.data() + start, used_ - start});
  put(",");
}

void EventBuffer::put_actor() {
  const auto* end = fmt::format_to(
      bytes_.data() + used_,
      FMT_COMPILE(R"({{"role":"{}","request":{},"user":{},"node":{},"thread":{},"events":[)"),
      row_of(roles, actor_.role).name, actor_.request, actor_.user, actor_.node, actor_.thread);
  used_ = static_cast<std::size_t>(end - bytes_.data());
}

void EventBuffer::put_operation(const Operation& operation) {
  put_name(row_of(access_names, operation.access).name);
  put_name(row_of(subject_names, operation.subject).name);
  put_name(row_of(answer_names, operation.answer).name);
  if (operation.has_text()) {
    put_text(operation.command);
    put_text(operation.reply);
    if (operation.key_change) return put_key_change(*operation.key_change);
    if (operation.store == Store::sql || !operation.effect.table.empty()) put_effect(operation);
    return;
  }
  put_number(operation.number);
  if (operation.access == Access::read && operation.order == 0 && operation.fence == 0) return;
  put_number(operation.order);
  put_number(operation.fence);
  put_name(row_of(stock_guards, operation.decrement.guard).name);
  put_number(operation.decrement.stock_seen);
}

void EventBuffer::put_effect(const Operation& operation) {
  put_text(operation.effect.table);
  put_text(operation.effect.lock);
  put_name(row_of(update_names, operation.effect.update).name);
  put_number(operation.effect.in_transaction ? 1 : 0);
  put_number(operation.number);
}

void EventBuffer::put_details(const Event& event) {
  if (const auto* ended = event.as<Ended>()) {
    put_name(name_of(ended->told.outcome));
    put_number(ended->told.order_id);
  } else if (const auto* struck = event.as<Struck>()) {
    put_name(event.step ? name_of(*event.step) : "");
    put_name(name_of(struck->fault));
    put_place(struck->place);
    if (struck->store_kept_locks) put_number(1);
  } else if (const auto* took_on = event.as<TookOnOrder>()) {
    put_number(took_on->order);
  } else if (const auto* cut = event.as<ReplicaCut>()) {
    put_place(cut->place);
  } else if (const auto* change = event.key_change()) {
    put_key_change(*change);
  }
}

void EventBuffer::put_place(const RedisPlace& place) {
  put_number(place.master);
  put_number(place.sequence);
}

void EventBuffer::put_key_change(const KeyChange& change) {
  put_place(change.place);
  put_number(change.ttl_before);
  put_number(change.ttl_after);
  if (change.value == ValueChange::none && change.lock == 0) return;
  put_name(row_of(value_changes, change.value).name);
  put_number(change.lock);
}

std::string_view EventBuffer::take() {
  close_line();
  return {bytes_.data(), std::exchange(used_, 0)};
}

void EventBuffer::close_line() {
  if (!std::exchange(line_open_, false)) return;
  --used_;  // the comma after the last event
  put("]}\n");
}

void EventBuffer::put(std::string_view text) {
  std::memcpy(bytes_.data() + used_, text.data(), text.size());
  used_ += text.size();
}

void EventBuffer::put_name(std::string_view name) {
  put(",\"");
  put(name);
  put("\"");
}

void EventBuffer::put_number(std::int64_t number) {
  put(",");
  char* start = bytes_.data() + used_;
  used_ += static_cast<std::size_t>(std::to_chars(start, bytes_.end(), number).ptr - start);
}

// Redis's strings are bytes. Those that are not printable UTF-8 appear as \xNN, so a history is
// valid JSON whatever a script returns, and harmless on a terminal.
void EventBuffer::put_text(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  auto kept = text.substr(0, longest_text);
  std::string checked;  // Nearly all texts are ASCII, and a live sale writes millions of them.
  if (std::ranges::any_of(kept, [](unsigned char byte) { return byte > '~'; }))
    kept = checked = printable(kept);
  put(",\"");
  char* out = bytes_.data() + used_;
  for (const char c : kept) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ') {
      for (const char part : {'\\', '\\', 'x', hex[byte / 16], hex[byte % 16]}) *out++ = part;
      continue;
    }
    if (c == '"' || c == '\\') *out++ = '\\';
    *out++ = c;
  }
  used_ = static_cast<std::size_t>(out - bytes_.data());
  put(text.size() > longest_text ? "...\"" : "\"");
}

}  // namespace seckill
