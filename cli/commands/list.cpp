#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/config/lessons.h"
#include "cli/report/captions.h"
#include "cli/report/json.h"
#include "cli/report/terminal.h"
#include "lockimpl/registry.h"

namespace seckill {

int list_command(const Invocation& invocation) {
  auto json = stamped(result_format);
  const bool is_json = Plan(invocation.flags, Engine::live).outputs.json;
  std::string text;
  const auto section = [&](const std::string& heading, const auto& table, auto summary) {
    const std::string title(translated(heading));
    text += (text.empty() ? "" : "\n") +
            coloured(Colour::bold, heading + (title == heading ? "" : " " + title)) + "\n";
    for (const auto& row : table) {
      const std::string name(row.name);
      text +=
          "  " + padded(name + " ", 21) + std::string(translated(std::invoke(summary, row))) + "\n";
      json[heading][name] = std::invoke(summary, row);
    }
  };
  const auto summary = [](const auto& row) { return row.summary; };
  section("locks", lock_kinds(), summary);
  section("flows", flow_kinds(), summary);
  section("stock-guards", stock_guards, summary);
  section("faults", fault_kinds, summary);
  section("steps", steps, summary);
  section("findings", findings, [&](const auto& row) {
    return is_json ? meaning_of(row.value).english() : description_of(row.value);
  });
  section("lessons", lessons(), &Lesson::title);
  print(is_json ? text_of(json) : text);
  return exit_code::passed;
}

}  // namespace seckill
