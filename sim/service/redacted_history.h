#pragma once

#include <fstream>

#include "sim/history/event_buffer.h"
#include "sim/history/history.h"
#include "sim/service/tokens.h"
#include "store/os/interrupt.h"

namespace seckill {

// Writes a service's history, with its tokens redacted.
class RedactedHistory {
 public:
  RedactedHistory(std::filesystem::path path, const TokenRedactor& redact)
      : path_(std::move(path)), file_(path_), redact_(redact) {
    file_ << History::opening_line();
  }

  // Never the same twice, so that events keep their order.
  Duration now() { return last_ = std::max(last_ + Duration(1), steady_now() - start_); }

  void write(const Actor& actor, Event event) {
    const auto text = event.mark == Mark::call ? redact_(event.text) : std::string(event.text);
    const auto result =
        event.mark == Mark::call ? redact_(event.result) : std::string(event.result);
    event.text = text;
    event.result = result;
    file_ << line_of(actor, event);
  }

  void write_end(const Actor& actor, Duration at, BuyerReply told) {
    write(actor, {at,
                  Mark::end,
                  {},
                  name_of(told.outcome),
                  told.order_id != 0 ? std::to_string(told.order_id) : ""});
  }

  History close(const RunSummary& summary) {
    file_ << History::closing_line(summary);
    file_.close();
    if (!file_)
      throw EnvironmentError("cannot write the history: {}. Free some disk space, or set TMPDIR",
                             errno_text());
    return History::in_file(path_);
  }

 private:
  std::filesystem::path path_;
  std::ofstream file_;
  const TokenRedactor& redact_;
  Duration start_ = steady_now(), last_{};
};

}  // namespace seckill
