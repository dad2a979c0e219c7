#include "cli/report/terminal.h"

#include "store/base/messages.h"

#include <unistd.h>

#include "store/base/error.h"
#include "store/os/interrupt.h"

namespace seckill {

using namespace std::chrono_literals;

std::string paragraph(std::string_view text, const std::string& label) {
  std::string result;
  for (const auto& line : wrap(text, screen_width - width_of(label))) {
    result += (result.empty() ? label : padded("", width_of(label))) + line + "\n";
  }
  return result;
}

std::string command_paragraph(std::string_view command, const std::string& label) {
  std::string result;
  auto line = label;
  const auto safe = printable(command);
  bool quoted = false;
  for (std::size_t first = 0, i = 0; i <= safe.size(); ++i) {
    if (safe[i] == '\'' && (quoted || i == 0 || safe[i - 1] != '\\')) quoted = !quoted;
    if (i < safe.size() && (quoted || safe.compare(i, 3, " --") != 0)) continue;
    const auto piece = safe.substr(first, i - first);
    if (first > 0 && width_of(line + piece) + 2 > screen_width) {
      result += line + " \\\n";
      line = padded("", width_of(label) + 1);
    }
    line += piece;
    first = i;
  }
  return result + line + "\n";
}

std::string coloured(Colour colour, const std::string& text) {
  const char* refusal = std::getenv("NO_COLOR");
  if (isatty(STDOUT_FILENO) == 0 || (refusal && *refusal != '\0')) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

std::string without_colour(std::string text) {
  for (auto at = text.find('\x1b'); at != std::string::npos; at = text.find('\x1b', at))
    text.erase(at, text.find('m', at) + 1 - at);
  return text;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return;
  if (errno == EPIPE)
    return;  // The reader has seen enough, as `head` does; the exit code still counts.
  check_interrupt();
  throw EnvironmentError("error.cannot-write-report", {{"cause", errno_text()}});
}

void print_error(std::string_view message) {
  (void)std::fputs(("seckill-sim: " + printable(message) + "\n").c_str(), stderr);
}

ProgressLine::ProgressLine() : next_(steady_now() + 1s), next_plain_line_(steady_now() + 5s) {}

ProgressLine::~ProgressLine() {
  if (shown_) (void)std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::show(std::int64_t done, std::int64_t all, std::string_view what) {
  const auto count =
      all > 0 ? say("progress.count", {{"done", done}, {"all", all}}) : fmt::format("{} ", done);
  text_ = (done + all > 0 ? count : "") + std::string(what);
  if (steady_now() < next_ || isatty(STDERR_FILENO) == 0) return;
  next_ = steady_now() + 200ms;
  shown_ = true;
  (void)std::fputs(fmt::format("\r{}\x1b[K", printable(text_)).c_str(), stderr);
}

void ProgressLine::repeat() {
  if (isatty(STDERR_FILENO) != 0) return show(0, 0, std::string(text_));
  if (steady_now() < next_plain_line_ || text_.empty()) return;
  next_plain_line_ = steady_now() + 5s;
  print_error(text_);
}

void ProgressLine::announce(std::string_view news) {
  if (std::exchange(shown_, false)) (void)std::fputs("\r\x1b[K", stderr);
  print_error(news);
}

}  // namespace seckill
