#include "cli/report/junit.h"

#include "cli/report/terminal.h"
#include "cli/report/text.h"
#include "store/base/text.h"

namespace seckill {

std::string markup_text(std::string_view text) {
  auto safe = replace_all(printable(text), "&", "&amp;");
  return replace_all(replace_all(replace_all(safe, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

std::string junit_of(std::span<const Result> results) {
  std::string cases;
  int failures = 0, errors = 0;
  for (const auto& result : results) {
    const int code = result.verdict.exit_code();
    auto seconds = result.audit ? result.audit->statistics.elapsed : Duration{};
    if (result.exploration) seconds = result.exploration->elapsed;
    cases += fmt::format(
        R"(    <testcase classname="{}" name="{}" time="{:.3f}">)", markup_text(result.source),
        markup_text(result.title.empty() ? result.source : result.title), in_seconds(seconds));
    if (code != exit_code::passed) {
      ++(code == exit_code::failed ? failures : errors);
      cases += fmt::format(
          R"(<{0} message="{1}">{2}</{0}>)", code == exit_code::failed ? "failure" : "error",
          markup_text(result.verdict.summary()), markup_text(without_colour(text_of(result))));
    }
    cases += "</testcase>\n";
  }
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0}>
  <testsuite name="seckill-sim" {0}>
{1}  </testsuite>
</testsuites>
)",
      fmt::format(R"(tests="{}" failures="{}" errors="{}")", results.size(), failures, errors),
      cases);
}

}  // namespace seckill
