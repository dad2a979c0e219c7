#include "cli/config/service_file.h"

#include <algorithm>

#include "cli/config/toml_table.h"
#include "sim/service/tokens.h"
#include "store/base/duration.h"
#include "store/base/text.h"

namespace seckill {
namespace {

std::string matching(const TomlTable& table, std::string_view key, const char* pattern,
                     std::string_view rule) {
  auto text = table.text(key);
  if (text.size() > 2000 || !matches(text, pattern)) table.refuse(key, rule);
  return text;
}

std::string command(const TomlTable& table, std::string_view key) {
  auto text = table.text(key);
  if (trim(text).empty()) table.refuse(key, "is empty");
  return text;
}

void read_request(const TomlTable& table, Service& service) {
  table.allow_only({"method", "path", "headers", "body", "success", "order-id", "tokens"});
  service.method = table.has("method")
                       ? upper(matching(table, "method", "[A-Za-z]+", "must be an HTTP method"))
                       : "POST";
  service.path = matching(table, "path", "/[^[:cntrl:] ]*", "must start with / and have no spaces");
  service.body = table.has("body") ? table.text("body") : "";
  service.headers = table.texts("headers");
  for (const auto& [name, value] : service.headers) {
    const bool one_line =
        std::ranges::none_of(name + value, [](unsigned char c) { return c < ' '; });
    if (!one_line || name.empty() || name.find_first_of(": ") != std::string::npos) {
      table.refuse("headers", "each needs a plain name, and a value of one line");
    }
  }
  const auto pointer = [&](std::string_view key) {
    return matching(table, key, "(/([^~]|~[01])*)?", "must be a JSON pointer, as in \"/data/id\"");
  };
  service.success = pointer("success");
  service.order_id = pointer("order-id");
  // Otherwise every request would be the same buyer's, and one order would look like a pass.
  auto everything = service.path + service.body;
  for (const auto& [name, value] : service.headers) everything += value;
  if (everything.find("{user}") == std::string::npos)
    table.refuse("headers", "the headers, path or body must name the buyer, as {user}");
}

}  // namespace

ServiceFile ServiceFile::read(const std::filesystem::path& file) {
  const auto top = TomlTable::parse(read_text_file(file), file);
  ServiceFile result{{}, top.settings("service", {"service", "request", "state"})};
  auto& service = result.service;
  service.folder = std::filesystem::absolute(file).parent_path();

  const auto nodes = top.table("service");
  nodes.allow_only({"start", "env", "lock-keys", "start-timeout", "tokens", "seed-redis"});
  service.start = command(nodes, "start");
  service.environment = nodes.texts("env");
  service.lock_keys = command(nodes, "lock-keys");
  if (nodes.has("start-timeout")) {
    service.start_timeout = parse_duration(matching(nodes, "start-timeout", "[0-9]{1,4}(ms|s|m)",
                                                    "must be a duration, as in \"90s\""));
  }

  const auto request = top.table("request");
  read_request(request, service);

  const auto state = top.table("state");
  state.allow_only({"reset", "orders", "stock", "seed-redis"});
  service.reset = command(state, "reset");
  service.orders = command(state, "orders");
  service.stock = command(state, "stock");

  // These two are as much at home under [service].
  if (const auto& home = state.has("seed-redis") ? state : nodes; home.has("seed-redis")) {
    service.seed_redis = command(home, "seed-redis");
  }
  if (const auto& home = request.has("tokens") ? request : nodes; home.has("tokens")) {
    const auto tokens = file.parent_path() / home.text("tokens");
    service.tokens = parse_tokens(read_text_file(tokens, 64 * megabyte), tokens);
  }
  return result;
}

}  // namespace seckill
