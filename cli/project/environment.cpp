#include "cli/project/environment.h"

#include <algorithm>

#include "cli/project/read_variables.h"
#include "cli/project/servers.h"
#include "store/base/columns.h"
#include "store/base/messages.h"
#include "store/base/text.h"

namespace seckill::project {
namespace {

// Libraries read some names by themselves, and others put a prefix before the name in the code.
bool is_read_by(const Tree& tree, const Program& program, const std::string& name) {
  if (!program.application || has_match(name, "^(spring|pg|django|celery|flask)")) return true;
  const auto without_prefix = name.substr(name.find('_') + 1);
  const bool is_distinct = without_prefix.find('_') != std::string::npos;
  return tree.code_has("", is_distinct ? without_prefix : name) ||
         tree.code_has("", replace_all(name, "_", ".")) ||
         program.command.find(name) != std::string::npos;
}

// Our servers have no TLS.
std::string without_tls(std::string text) {
  for (const auto* mode : {"sslmode=require", "sslmode=verify-full", "sslmode=verify-ca"})
    text = replace_all(text, mode, "sslmode=disable");
  if (text.starts_with("rediss://")) text.erase(5, 1);
  return replace_all(text, "useSSL=true", "useSSL=false");
}

// Another program of the project is no longer at its container's name.
void point_at_programs(const Tree& tree, const std::vector<Program>& programs, DraftValue& value) {
  const auto address = groups_in(value.text, "^(https?://)?([A-Za-z0-9_.-]+)(:([0-9]+))?(/.*)?$");
  if (address.empty() || (address[1].empty() && address[3].empty())) return;
  const bool is_local = address[2] == "localhost" || address[2] == "127.0.0.1";
  for (const auto& other : programs) {
    const bool is_service = &other == &programs.front();
    const bool is_named = std::ranges::count(other.hosts, address[2]) > 0;
    const bool has_its_port = is_local && !is_service && other.role == Role::server &&
                              address[4] == std::to_string(port_of(tree, other));
    if (!is_named && !has_its_port) continue;
    if (is_service || address[1].empty() || other.role != Role::server)
      value.doubt = say("init.container-address", {{"name", other.name}});
    else
      value.text = "{" + other.name + "_url}" + address[5];
    return;
  }
}

// Spring refuses to start if a ${NAME} without a default has no value.
void add_spring_gaps(const Tree& tree, const Program& program,
                     std::map<std::string, DraftValue>& into) {
  if (!program.application || program.application->language != Language::java) return;
  for (const auto& [key, text] : settings_of(tree, program)) {
    const auto gap = groups_in(text, R"(\$\{([A-Z][A-Z0-9_]*)\})");
    if (gap.empty()) continue;
    const auto value = interpolated(gap[0], {});
    DraftValue filled{value.text};
    if (value.is_stand_in) filled.remark = say("init.stand-in");
    if (!value.unset.empty()) filled.doubt = say("init.unset", {{"name", gap[1]}});
    into.emplace(gap[1], filled);
  }
}

}  // namespace

std::map<std::string, DraftValue> environment_for(const Tree& tree, const Program& program,
                                                  const std::vector<Program>& programs) {
  std::map<std::string, DraftValue> result;
  for (const auto& [name, given] : program.environment) {
    const bool is_incomplete = given.is_stand_in || !given.unset.empty();
    const bool is_address = given.text.find('@') != std::string::npos;
    if (name.empty() || (is_incomplete && !is_address && !is_read_by(tree, program, name)))
      continue;
    auto& value = result[name] = {without_tls(given.text)};
    // That is the address at which we send our requests.
    if (name.ends_with("ALLOWED_HOSTS") && matches(value.text, "[a-z.-]+(,[a-z.-]+)*"))
      value.text += ",127.0.0.1";
    if (given.is_stand_in) value.remark = say("init.stand-in");
    if (has_match(value.text, R"(\{(port|node|stock|users|(db|redis|jdbc|amqp)_[a-z]+)\})"))
      value.doubt = say("init.placeholder");
    if (printable(value.text).find("\\x") != std::string::npos &&
        value.text.find("\\x") == std::string::npos && value.text.find('\t') == std::string::npos)
      value.doubt = say("init.not-text");
    point_at_programs(tree, programs, value);
    if (!given.unset.empty()) value.doubt = say("init.unset", {{"name", given.unset}});
  }
  add_spring_gaps(tree, program, result);
  // If the project sets some of a database's variables, the others are left to their defaults.
  const bool names_database = std::ranges::any_of(result, [](const auto& variable) {
    return !variable.second.text.empty() &&
           has_match(variable.first, "(db|database|pg|postgres|mysql)_?(url|uri|dsn|host)$");
  });
  if (!program.application) return result;
  for (const auto& [name, value] : variables_read_by(tree, *program.application)) {
    if (names_database && has_match(name, "^(db|database|pg|postgres|mysql)")) continue;
    if (auto& known = result[name]; known.text.empty() && known.doubt.empty()) known = value;
  }
  // The guard moves this port, as it does one in the source.
  if (const int port = port_of(tree, program);
      port != 0 && result.contains("PORT") && !program.environment.contains("PORT"))
    result["PORT"] = {std::to_string(port)};
  return result;
}

int port_of(const Tree& tree, const Program& program) {
  if (!program.ports.empty()) return program.ports.front().inside;
  const auto flag = groups_in(program.command, R"((--port[ =]|0\.0\.0\.0:)([0-9]{2,5}))");
  if (!flag.empty()) return std::stoi(flag[2]);
  auto settings = settings_of(tree, program);
  for (const auto* name : {"server.port", "port", "server_port", "http_port", "app_port"}) {
    if (const auto port = to_number<std::uint16_t>(settings[name])) return *port;
  }
  return program.application && program.application->language == Language::java ? 8080 : 0;
}

}  // namespace seckill::project
