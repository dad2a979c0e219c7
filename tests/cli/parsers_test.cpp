#include "cli/config/trace_file.h"
#include "store/base/duration.h"
#include "tests/plans.h"
#include "tests/property.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;

template <class Parse>
bool accepts(Parse parse) {
  try {
    parse();
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

TEST_CASE("a duration needs its unit, unless it is 0") {
  CHECK(parse_duration("0") == 0s);
  CHECK(parse_duration("500us") == 500us);
  CHECK(parse_duration("1.5s") == 1500ms);
  CHECK(parse_duration("1000m") == 1000min);
  for (const auto* text :
       {"", "5", "ms", "-1s", "1 s", "1e3s", "1.2.3s", "5sec", "99999999999999999999h"}) {
    CHECK_THROWS_AS(parse_duration(text), UsageError);
  }
}

TEST_CASE("any duration survives being written and read") {
  for_all(500, [] {
    const auto duration = between(0, 100'000) * one_of<Duration>({1us, 1ms, 1s, 1min});
    expect(parse_duration(duration_text(duration)) == duration, duration_text(duration));
    const auto text = any_text("019.-+emsuh ", 6);
    accepts([&] { expect(parse_duration(text) >= 0s, text); });
  });
}

TEST_CASE("a fault is read only as it is written") {
  for_all(500, [] {
    const auto kind = one_of({"slow", "lost-reply", "Slow", "", "pause "});
    const auto step = one_of({"", "@", "@commit", "@set-expiry", "@commit@commit", "@nowhere"});
    const bool valid = (kind == "slow" || kind == "lost-reply") &&
                       (step.empty() || step == "@commit" || step == "@set-expiry");
    expect(accepts([&] { expect_same(Fault::parse(kind + step).text(), kind + step); }) == valid,
           kind + step);
  });
}

TEST_CASE("any password comes through a URL, and is never shown") {
  for_all(300, [] {
    const auto password = "secret" + any_bytes(8);
    std::string encoded;
    for (const char c : password) {
      const auto byte = static_cast<unsigned char>(c);
      encoded += std::isalnum(byte) != 0 ? std::string(1, c) : fmt::format("%{:02X}", byte);
    }
    const auto place = fmt::format("{}:{}/{}", one_of({"localhost", "127.0.0.1", "[::1]"}),
                                   between(1, 65535), between(0, 15));
    const auto address =
        RedisAddress::parse("redis://" + one_of({"", "user"}) + ":" + encoded + "@" + place);
    expect_same(address.password, password);
    expect_same(address.shown(), "redis://" + place);
  });
}

TEST_CASE("a bad URL is refused without being quoted") {
  for_all(500, [] {
    const auto url = one_of({"redis://", "rediss://", ""}) + ":secret@" + any_text("a:/[]09", 8);
    std::string said;
    try {
      said = RedisAddress::parse(url).shown();
    } catch (const UsageError& error) {
      said = error.what();
    }
    expect(said.find("secret") == std::string::npos, said);
  });
}

TEST_CASE("a trace survives being written and read; a damaged one is refused, or replays") {
  const auto plan = plan_of("lock=watchdog fault=failover fault=slow attempts=2");
  const auto schedule =
      explore(plan.sale, plan.bounds).counterexamples.at(Finding::duplicate_order);
  const auto text = Trace{plan, Finding::duplicate_order, schedule}.text();
  CHECK(Trace::parse(text, "trace", {}).schedule == schedule);
  CHECK(Trace::parse(text, "trace", {}).text() == text);
  const auto lines = split(text, "\n");
  int replayed = 0;
  for_all(600, [&] {
    auto damaged = text;
    const auto line = one_of(lines);
    const auto at = line.find(": ");
    if (at == std::string_view::npos) {
      damaged.erase(static_cast<std::size_t>(between(0, static_cast<int>(text.size()) - 1)),
                    static_cast<std::size_t>(between(1, 200)));
    } else {
      const auto value =
          one_of({"0", "1", "-1", "99", "null", "[]", "{}", "true", "1e99", "\"timer\"",
                  "\"clock\"", "\"cut\"", "\"release\"", "\"crash\"", "\"\""});
      damaged.replace(static_cast<std::size_t>(line.data() - text.data()) + at + 2,
                      line.size() - at - (line.ends_with(',') ? 3 : 2), value);
    }
    accepts([&] {
      const auto trace = Trace::parse(damaged, "trace", {});
      replay_simulated(trace.plan.sale, trace.schedule);
      ++replayed;
    });
  });
  CHECK(replayed > 0);
  CHECK(replayed < 300);
}

TEST_CASE("a trace cannot name a program, a server or a place to write") {
  const auto text = Trace{plan_of("lock=lua"), Finding::duplicate_order, {Move{}}}.text();
  CHECK(accepts([&] { Trace::parse(text, "trace", {}); }));
  for (const std::string name : {"redis-server", "redis", "out", "junit", "expect", "title"}) {
    const auto tampered = replace_all(text, R"("nodes")", "\"" + name + R"(": "x", "nodes")");
    CHECK_THROWS_WITH_AS(Trace::parse(tampered, "trace", {}),
                         ("trace: cannot replay this trace: a trace cannot set " + name).c_str(),
                         UsageError);
  }
}

}  // namespace
}  // namespace seckill
