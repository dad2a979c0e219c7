#include "cli/report/junit.h"

#include "cli/report/terminal.h"
#include "cli/report/text.h"
#include "store/base/text.h"

namespace seckill {

std::string markup_text(std::string_view text) {
  auto safe = replace_all(printable(text), "&", "&amp;");
  return replace_all(replace_all(replace_all(safe, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

JUnitCase JUnitCase::of(const Result& result) {
  auto elapsed = result.audit ? result.audit->statistics.elapsed : Duration{};
  if (result.exploration) elapsed = result.exploration->elapsed;
  return {result.source,
          result.title.empty() ? result.source : result.title,
          elapsed,
          result.verdict.exit_code(),
          result.verdict.summary(),
          without_colour(text_of(result))};
}

bool is_our_junit(std::string_view start) {
  return start.starts_with("<?xml") &&
         start.find(R"(<testsuite name="seckill-sim")") != std::string_view::npos;
}

std::string junit_of(std::span<const JUnitCase> cases) {
  std::string elements;
  int failures = 0, errors = 0;
  for (const auto& one : cases) {
    // Jenkins takes what stands before a dot for a Java package.
    const auto class_name = replace_all(one.source, ".", "_");
    elements +=
        fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                    markup_text(class_name), markup_text(one.name), in_seconds(one.elapsed));
    if (one.skipped)
      elements += fmt::format(R"(<skipped message="{}"/>)", markup_text(one.message));
    if (one.exit_code != exit_code::passed) {
      const bool failed = one.exit_code == exit_code::failed;
      ++(failed ? failures : errors);
      elements += fmt::format(R"(<{0} message="{1}">{2}</{0}>)", failed ? "failure" : "error",
                              markup_text(one.message), markup_text(one.details));
    }
    elements += "</testcase>\n";
  }
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0}>
  <testsuite name="seckill-sim" {0}>
{1}  </testsuite>
</testsuites>
)",
      fmt::format(R"(tests="{}" failures="{}" errors="{}")", cases.size(), failures, errors),
      elements);
}

}  // namespace seckill
