#pragma once

#include <fstream>

#include "sim/audit/history.h"
#include "sim/audit/journal.h"
#include "sim/service/tokens.h"
#include "store/interrupt.h"

namespace seckill {

// Writes a service's history, with its tokens censored.
class Scribe {
 public:
  Scribe(std::filesystem::path path, const Censor& censor)
      : path_(std::move(path)), file_(path_), censor_(censor) {
    file_ << History::opening_line();
  }

  // Never the same twice, so that events keep their order.
  Duration now() { return last_ = std::max(last_ + Duration(1), steady_now() - start_); }

  void write(const Actor& actor, Event event) {
    const auto text = event.mark == Mark::call ? censor_(event.text) : std::string(event.text);
    const auto result =
        event.mark == Mark::call ? censor_(event.result) : std::string(event.result);
    event.text = text;
    event.result = result;
    file_ << line_of(actor, event);
  }

  void write_end(const Actor& actor, Duration at, Told told) {
    write(actor, {at,
                  Mark::end,
                  {},
                  name_of(told.outcome),
                  told.order_id != 0 ? std::to_string(told.order_id) : ""});
  }

  History close(const Terms& terms) {
    file_ << History::closing_line(terms);
    file_.close();
    if (!file_)
      throw EnvironmentError("cannot write the history: {}. Free some disk space, or set TMPDIR",
                             errno_text());
    return History::in_file(path_);
  }

 private:
  std::filesystem::path path_;
  std::ofstream file_;
  const Censor& censor_;
  Duration start_ = steady_now(), last_{};
};

}  // namespace seckill
