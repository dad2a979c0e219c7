#include "cli/report/discoveries.h"

#include <nlohmann/json.hpp>

#include "cli/report/captions.h"
#include "store/base/messages.h"
#include "store/base/text.h"

namespace seckill {
namespace {

using Part = racing::Difference::Part;

// TOML reads a string as JSON writes it.
std::string toml_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

// The lines with which a file leaves these out.
std::vector<std::string> ignore_lines_of(const std::vector<Part>& parts) {
  std::set<std::string> of_tables, of_keys;
  for (const auto& [kind, name] : parts) {
    if (kind == Part::Kind::key)
      of_keys.insert(toml_string(replace_all(replace_all(name, "#", "*"), "<token>", "*")));
    if (name.empty()) continue;
    if (kind == Part::Kind::rows || kind == Part::Kind::column) of_tables.insert(toml_string(name));
  }
  std::vector<std::string> lines;
  if (!of_tables.empty()) lines.push_back(fmt::format("ignore = [{}]", fmt::join(of_tables, ", ")));
  if (!of_keys.empty())
    lines.push_back(fmt::format("ignore-keys = [{}]", fmt::join(of_keys, ", ")));
  return lines;
}

// No such line silences a server error.
std::vector<std::string> ignore_lines_of(const Counterexample& example) {
  return ignore_lines_of(example.trace.finding == Finding::not_serial ? example.unlike_serial.parts
                                                                      : std::vector<Part>{});
}

std::string table_of(const Race& race) {
  auto text = fmt::format("[[race]]\nname = {}\nrequests = [\n", toml_string(race.name));
  for (const auto& request : race.requests) {
    text += fmt::format("  {{ user = {}, method = {}, path = {}", request.user,
                        toml_string(request.method), toml_string(request.path));
    if (!request.to.empty()) text += ", to = " + toml_string(request.to);
    std::vector<std::string> headers;
    headers.reserve(request.headers.size());
    for (const auto& [name, value] : request.headers)
      headers.push_back(toml_string(name) + " = " + toml_string(value));
    if (!headers.empty()) text += fmt::format(", headers = {{ {} }}", fmt::join(headers, ", "));
    if (!request.body.empty()) text += ", body = " + toml_string(request.body);
    text += " },\n";
  }
  return text + "]\n";
}

std::string text_of_discovery(const Discovery& discovery, bool has_timeline) {
  const auto& example = discovery.example;
  auto text = discovery.race.name + say("colon") + title_of(example.trace.finding);
  for (const auto& detail : example.details) text += "\n" + detail.text() + say("full-stop");
  text += "\n" + example.cause.why.text();
  for (const auto& [at, call] : example.calls) {
    if (call.is_deciding && !has_timeline)
      text += fmt::format("\n- >> {}: {}{}{}", call.sender, call.brief,
                          call.brief_result.empty() ? "" : " -> ", call.brief_result);
  }
  for (const auto& [at, call] : example.calls) {
    if (call.is_deciding && !call.source.empty() && text.find(call.source) == std::string::npos)
      text += "\n" + say("fact.source", {{"source", call.source}});
  }
  for (const auto& line : ignore_lines_of(example))
    text += "\n" + say("fact.to-ignore", {{"line", line}});
  for (const auto& line : ignore_lines_of(discovery.other_parts)) {
    if (text.find(line) == std::string::npos)
      text += "\n" + say("fact.also-differs", {{"line", line}});
  }
  return text;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> facts_of(std::span<const Discovery> discoveries) {
  std::vector<std::pair<std::string, std::string>> facts;
  std::set<Finding> told;  // The gravest of each kind gets a timeline.
  for (const auto& discovery : discoveries)
    facts.emplace_back(
        say("label.finding", {{"number", facts.size() + 1}}),
        text_of_discovery(discovery, told.insert(discovery.example.trace.finding).second));
  return facts;
}

std::string race_tables_of(std::span<const Discovery> discoveries) {
  std::string text;
  for (const auto& discovery : discoveries) text += "\n" + table_of(discovery.race);
  return text;
}

Json json_of(std::span<const Discovery> discoveries) {
  auto json = Json::array();
  for (const auto& discovery : discoveries) {
    const auto& example = discovery.example;
    auto calls = Json::array();
    for (const auto& [at, call] : example.calls) {
      if (!call.is_deciding) continue;
      calls.push_back({{"request", call.sender}, {"call", call.whole}});
      if (!call.source.empty()) calls.back()["source"] = call.source;
    }
    json.push_back({{"race", discovery.race.name},
                    {"finding", name_of(example.trace.finding)},
                    {"details", in_english(example.details)},
                    {"cause", example.cause.id},
                    {"why", example.cause.why.english()},
                    {"deciding_calls", calls},
                    {"ignore", ignore_lines_of(example)},
                    {"also_differs", ignore_lines_of(discovery.other_parts)},
                    {"table", table_of(discovery.race)}});
  }
  return json;
}

}  // namespace seckill
