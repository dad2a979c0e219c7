#include "tests/property.h"

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

namespace seckill {

void for_all(int cases, const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=2026", 0);
  auto parameters = rc::detail::configuration().testParams;
#ifdef __SANITIZE_ADDRESS__
  cases = (cases + 9) / 10;  // That build is ten times as slow.
#endif
  parameters.maxSuccess = cases;
  rc::detail::TestListenerAdapter silent;
  const auto result = rc::detail::checkProperty(rc::detail::toProperty([&] { property(); }), {},
                                                parameters, silent);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  CHECK_MESSAGE(
      result.is<rc::detail::SuccessResult>(),
      report.str().substr(report.str().size() - std::min<std::size_t>(report.str().size(), 3000)));
}

void expect(bool holds, const std::string& otherwise) {
  if (!holds) RC_FAIL(otherwise);
}

void expect_same(const std::string& got, const std::string& wanted, const std::string& context) {
  expect(got == wanted, context + "\n got:    " + got + "\n wanted: " + wanted);
}

int between(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

std::string any_text(std::string_view alphabet, int longest) {
  std::string text(static_cast<std::size_t>(between(0, longest)), ' ');
  for (auto& c : text)
    c = alphabet[static_cast<std::size_t>(between(0, static_cast<int>(alphabet.size()) - 1))];
  return text;
}

std::string any_bytes(int longest) {
  std::string text(static_cast<std::size_t>(between(0, longest)), ' ');
  for (auto& c : text) c = static_cast<char>(between(0, 255));
  return text;
}

}  // namespace seckill
