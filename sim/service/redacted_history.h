#pragma once

#include "sim/history/history_writer.h"
#include "sim/service/tokens.h"
#include "store/os/interrupt.h"

namespace seckill {

// Gives a service's events their times, and takes the tokens out before they reach the history.
class RedactedHistory {
 public:
  RedactedHistory(std::filesystem::path path, const TokenRedactor& redact)
      : writer_(std::move(path)), redact_(redact) {}

  // Never the same twice, so that events keep their order.
  Duration now() { return last_ = std::max(last_ + Duration(1), steady_now() - start_); }

  void write(const Actor& actor, Event event) {
    if (auto* operation = std::get_if<Operation>(&event.what)) {
      operation->command = redact_(operation->command);
      operation->reply = redact_(operation->reply);
    }
    writer_.write(actor, event);
  }

  History close(const RunSummary& summary) { return writer_.close(summary); }

 private:
  HistoryWriter writer_;
  const TokenRedactor& redact_;
  Duration start_ = steady_now(), last_{};
};

}  // namespace seckill
