#include "cli/project/read_variables.h"

#include "store/base/messages.h"
#include "store/base/text.h"

namespace seckill::project {
namespace {

// Each driver has its own way to write an address.
std::string database_url_for(const Application& code) {
  const bool is_mysql = has_match(code.dependencies, "mysql");
  if (code.language == Language::go)
    return is_mysql ? "{db_user}@tcp({db_host}:{db_port})/{db_name}?parseTime=true"
                    : "{db_url}?sslmode=disable";
  const auto driver = groups_in(code.dependencies, "asyncpg|aiomysql|pymysql");
  if (driver.empty() || !has_match(code.dependencies, "sqlalchemy")) return "{db_url}";
  return (is_mysql ? "mysql+" : "postgresql+") + driver[0] +
         "://{db_user}@{db_host}:{db_port}/{db_name}";
}

std::optional<DraftValue> usual_value(const std::string& name, const Application& code) {
  const std::string database = "(db|database|pg|postgres|mysql)_?";
  const std::string broker = "(rabbitmq|rabbit|amqp)_";
  if (has_match(name, "^" + broker) && !has_match(code.dependencies, "amqp|pika")) return {};
  const std::vector<std::pair<std::string, std::string>> values{
      {database + "(url|uri|dsn)", database_url_for(code)},
      {database + "host", "{db_host}"},
      {database + "port", "{db_port}"},
      {database + "(name|database|db)", "{db_name}"},
      {database + "user(name)?", "{db_user}"},
      {database + "pass(word)?", "any"},
      {database + "ssl_?mode", "disable"},
      {"port", "8080"},
      {"redis_ur[li]", "{redis_url}"},
      {"redis_host", "{redis_host}"},
      {"redis_port", "{redis_port}"},
      {"redis_addr", "{redis_host}:{redis_port}"},
      {broker + "ur[li]", "{amqp_url}"},
      {broker + "host", "{amqp_host}"},
      {broker + "port", "{amqp_port}"}};
  for (const auto& [pattern, value] : values) {
    if (matches(lower(name), pattern)) return DraftValue{value};
  }
  if (!has_match(name, "^((jwt|session|cookie|access|refresh)_.*secret(_key)?|secret_key)$"))
    return {};
  return DraftValue{std::string(32, 'a'), "", say("init.stand-in")};
}

}  // namespace

std::map<std::string, DraftValue> variables_read_by(const Tree& tree, const Application& code) {
  std::map<std::string, DraftValue> found;
  for (const auto& file : tree.named(R"(.*\.([cm]?[jt]s|py|go|prisma))", code.folder)) {
    const auto text = tree.sample(file);
    for (auto at = text.find("env"); at != std::string::npos; at = text.find("env", at + 1)) {
      // As in process.env.NAME, os.Getenv("NAME"), os.environ["NAME"] and Prisma's env("NAME").
      const auto read = groups_in(
          text.substr(at, 100),
          R"(^env(\.([a-z0-9_]+)|(iron|iron\.get)?[[(]["']([a-z0-9_]+)["'][])])[[:space:]]*(.?.?))");
      if (read.empty() || matches(read[5], R"(\|\||\?\?|or)")) continue;
      const auto name = upper(read[2] + read[4]);
      if (const auto value = usual_value(name, code)) found[name] = *value;
    }
  }
  return found;
}

}  // namespace seckill::project
