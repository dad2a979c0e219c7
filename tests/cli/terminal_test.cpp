#include "cli/report/terminal.h"

#include "tests/property.h"

namespace seckill {
namespace {

TEST_CASE("Chinese takes two columns, and its punctuation never starts a line") {
  CHECK(width_of("a锁，") == 5);
  CHECK(wrap("一人一单，超卖", 8) == std::vector<std::string>{"一人一", "单，超卖"});
}

TEST_CASE("any bytes wrap into lines that fit, and cannot steer a terminal") {
  for_all(300, [] {
    const auto text = any_bytes(20) + "秒杀 \x1b[2J\xc2\x9b" + any_text("ab  \n", 30);
    const int width = between(2, 20);
    for (const auto& line : wrap(text, width)) {
      expect(width_of(line) <= width, line);
      expect(std::ranges::none_of(line, [](unsigned char c) { return c < ' '; }), line);
      expect(line.find("\xc2\x9b") == std::string::npos, line);
    }
  });
}

TEST_CASE("a long command breaks between flags, and never inside quotes") {
  const auto quoted = "'" + std::string(70, 'x') + " --y'";
  CHECK(command_paragraph("run --a " + quoted + " --b", "") ==
        "run \\\n  --a " + quoted + " \\\n  --b\n");
}

}  // namespace
}  // namespace seckill
