#include "sim/service/proxy/command_filter.h"
#include "sim/service/proxy/resp.h"
#include "sim/service/replies.h"
#include "sim/service/tokens.h"
#include "tests/property.h"

namespace seckill {
namespace {

TEST_CASE("a command is read whole, and only once all of it has come") {
  for_all(200, [] {
    std::vector<std::string> sent(static_cast<std::size_t>(between(1, 4)));
    auto bytes = fmt::format("*{}\r\n", sent.size());
    for (auto& word : sent) {
      word = any_text("ab*$1\r\n", 12);
      bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
    }
    std::vector<std::string_view> words;
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      expect(!read_command(std::string_view(bytes).substr(0, size), words), "read too soon");
    }
    const auto with_more = bytes + any_bytes(5);
    expect(read_command(with_more, words) == bytes.size() && std::ranges::equal(words, sent),
           bytes);
  });
}

TEST_CASE("any bytes make progress or wait, and stay within the buffer") {
  for_all(2000, [] {
    const auto bytes = any_text("**$$-0129\r\r\n\n x", 20);
    std::vector<std::string_view> words;
    const auto size = read_command(bytes, words);
    expect(!size || (*size > 0 && *size <= bytes.size()), bytes);
    expect(describe_reply(bytes).size() < 40, bytes);
  });
}

TEST_CASE("the proxy's echo is taken out of a stream that comes in any pieces") {
  for_all(300, [] {
    const std::string echo = "$3\r\nxyz\r\n";
    const auto before = any_text("$3\r\nxy", 12);
    const auto after = any_text("$3\r\nxy", 12);
    std::string passed;
    std::string bytes;
    bool waiting = true;
    for (const char byte : fmt::format("{}{}{}", before, echo, after)) {
      bytes += byte;
      waiting = waiting && !remove_echo(bytes, echo);
      const auto free = bytes.size() - (waiting ? start_of_echo_at_end(bytes, echo) : 0);
      passed += bytes.substr(0, free);
      bytes.erase(0, free);
    }
    expect_same(passed, before + after);
  });
}

TEST_CASE("a transaction's lock keys are probed at its EXEC, in the selected database") {
  const std::string glob = "lock:*";
  CommandFilter client(1, glob);
  const auto hear = [&](const std::vector<std::string_view>& words) {
    return client.hear(words, false);
  };
  CHECK_FALSE(hear({"select", "3"}));
  CHECK_FALSE(hear({"SUBSCRIBE", "lock:1"}));
  CHECK_FALSE(hear({"multi"}));
  CHECK_FALSE(hear({"DEL", "lock:1", "other"}));
  const auto proxied = hear({"exec"});
  REQUIRE(proxied);
  CHECK(proxied->keys == std::vector<std::string>{"lock:1"});
  CHECK(proxied->database == 3);
  CHECK_FALSE(hear({"GET", "other"}));
}

TEST_CASE("rows are the same however they are printed") {
  for_all(200, [] {
    const auto separator = one_of({"|", "\t", ",", " | ", ", "});
    const auto newline = one_of({"\n", "\r\n", "\n\n"});
    const auto quote = one_of({"", "\""});
    auto text =
        one_of({"", "id" + separator + "user_id" + newline, "订单" + separator + "用户" + newline});
    std::vector<Order> orders(static_cast<std::size_t>(between(0, 5)));
    std::int64_t id = 9'007'199'254'740'992;
    for (auto& order : orders) {
      order = {++id, between(1, 3)};
      text += fmt::format("{0}{1}{0}{2}{3}{4}", quote, order.id, separator, order.user, newline);
    }
    Ids ids;
    expect(parse_orders(text, ids) == orders, text);
  });
}

TEST_CASE("ids that are not numbers stay apart, and so do rows with one id") {
  Ids ids;
  const auto orders = parse_orders("a1,007\nb2,7\n5,x1\n5,x1\n", ids);
  std::set<std::int64_t> order_ids, users;
  for (const auto& order : orders) order_ids.insert(order.id), users.insert(order.user);
  CHECK(order_ids.size() == 4);
  CHECK(users.size() == 3);
}

TEST_CASE("what is not a row, or not a stock, is refused") {
  Ids ids;
  for (const auto* text :
       {"17\n", "Error: no such table\n", "1|2\n3\n", "1|\n", "1|2\n(2 rows, 5 ms)\n"}) {
    CHECK_THROWS_AS(parse_orders(text, ids), UsageError);
  }
  for (const auto* text : {"", "stock", "1\n2", "1.5", "99999999999999999999"})
    CHECK_THROWS_AS(parse_stock(text), UsageError);
  CHECK(parse_stock("stock\r\n-3\r\n\r\n") == -3);
}

TEST_CASE("a reply is an order, a refusal, an error or unknown") {
  Service service;
  service.success = "/success";
  service.order_id = "/data";
  Ids ids;
  const auto told = [&](long status, const char* body) {
    return reply_in({0, status, body}, service, ids);
  };
  CHECK(told(200, R"({"success":true,"data":9007199254740993})").order_id == 9007199254740993);
  CHECK(told(200, R"({"success":true,"data":"9007199254740993"})").order_id == 9007199254740993);
  CHECK(told(200, R"({"success":false})").outcome == Outcome::refused);
  CHECK(told(400, R"({"success":false})").outcome == Outcome::refused);
  CHECK(told(401, R"({"success":false})").outcome == Outcome::error);
  CHECK(told(500, R"({"success":false})").outcome == Outcome::error);
  CHECK(told(0, "").outcome == Outcome::unknown);
  CHECK_THROWS_AS(told(200, R"({"ok":true})"), UsageError);
  CHECK_THROWS_AS(told(200, R"({"success":true})"), UsageError);
  CHECK_THROWS_AS(told(200, "<html>"), UsageError);
}

TEST_CASE("tokens are lines, and are redacted wherever they appear") {
  const auto tokens = parse_tokens("token\r\n\r\nabcd1\r\nBearer abcd12\r\n", "tokens.txt");
  CHECK(tokens == std::vector<std::string>{"abcd1", "Bearer abcd12"});
  CHECK(TokenRedactor(tokens)("GET login:abcd12 abcd1!") == "GET login:<token> <token>!");
  CHECK_THROWS_AS(parse_tokens("abcd\rX-Admin: 1\n", "tokens.txt"), UsageError);
}

}  // namespace
}  // namespace seckill
