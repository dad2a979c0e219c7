#include "sim/history/history.h"

#include <simdjson.h>

#include <fstream>
#include <sstream>

#include "lockimpl/host.h"
#include "store/base/text.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

namespace dom = simdjson::dom;
namespace fs = std::filesystem;

constexpr std::size_t longest_line = megabyte;

int within(dom::element element, int low, int high) {
  const std::int64_t number = element;
  if (number < low || number > high) throw UsageError("{} is out of range", number);
  return static_cast<int>(number);
}

Actor actor_in(dom::object line) {
  constexpr int most = 40'000'000;
  return {choose(roles, line["role"], "role").value, within(line["request"], no_request, most),
          within(line["user"], 0, most), within(line["node"], 0, 64),
          within(line["thread"], 0, 8192)};
}

Event event_in(dom::array fields) {
  const auto count = fields.size();
  if (count != 2 && count != 5 && count != 6 && count != 9) {
    throw UsageError("an event has {} fields", count);
  }
  auto field = fields.begin();
  const auto next = [&] { return *field++; };
  Event event;
  event.at = Duration(std::int64_t(next()));
  event.mark = choose(marks, next(), "event").value;
  if (count == 2) return event;
  if (const std::string_view step = next(); !step.empty()) {
    event.step = choose(steps, step, "step").value;
  }
  event.text = next();
  event.result = next();
  if (count == 6) event.stock = std::int64_t(next());
  if (count == 9)
    event.key_change = KeyChange{within(next(), 0, most_masters - 1), next(), next(), next()};
  return event;
}

RunSummary summary_in(dom::object line) {
  RunSummary summary{std::string(std::string_view(line["run_id"])),
                     Duration(std::int64_t(line["max_lockout_us"])),
                     within(line["faults_wanted"], 0, 1000)};
  for (const std::string_view doubt : dom::array(line["doubts"]))
    summary.doubts.emplace_back(doubt);
  return summary;
}

RunSummary read_lines(std::istream& input, std::size_t& number, const History::Visitor& visit,
                      const History::Filter& wanted) {
  dom::parser parser;
  std::vector<char> buffer(longest_line + simdjson::SIMDJSON_PADDING);
  bool opened = false;
  for (number = 1; input.getline(buffer.data(), longest_line); ++number) {
    if (number % 4096 == 0) check_interrupt();
    const auto size = static_cast<std::size_t>(input.gcount()) - (input.eof() ? 0 : 1);
    const auto text = trim({buffer.data(), size});
    if (text.empty()) continue;
    const dom::object line = parser.parse(text.data(), text.size(), false);
    dom::array events;
    if (!std::exchange(opened, true)) {
      if (const std::int64_t format = line["format"]; format != History::format) {
        throw UsageError("it has format version {}, and this release reads {}", format,
                         History::format);
      }
    } else if (line["events"].get(events) == simdjson::SUCCESS) {
      const auto actor = actor_in(line);
      if (wanted && !wanted(actor)) continue;
      for (const dom::array fields : events) visit(actor, event_in(fields));
    } else {
      return summary_in(line);
    }
  }
  throw UsageError("it stops before its closing line");
}

}  // namespace

std::string History::opening_line() {
  return fmt::format("{{\"generator\":\"seckill-sim\",\"format\":{}}}\n", format);
}

std::string History::closing_line(const RunSummary& summary) {
  std::string doubts;
  for (const auto& doubt : summary.doubts) {
    require(doubt.find_first_of("\"\\\n") == std::string::npos, "doubts are our own plain words");
    doubts += fmt::format("{}\"{}\"", doubts.empty() ? "" : ",", doubt);
  }
  return fmt::format(R"({{"run_id":"{}","max_lockout_us":{},"faults_wanted":{},"doubts":[{}]}})"
                     "\n",
                     summary.run_id, summary.max_lockout.count(), summary.faults_wanted, doubts);
}

RunSummary History::read(const Visitor& visit, const Filter& wanted) const {
  const auto* path = std::get_if<fs::path>(&source_);
  std::size_t line = 0;
  const auto damaged = [&](const std::exception& cause) {
    return UsageError("{}:{}: cannot read the history: {}", path ? path->string() : "history", line,
                      cause.what());
  };
  try {
    if (!path) {
      std::istringstream input(std::get<std::string>(source_));
      return read_lines(input, line, visit, wanted);
    }
    std::vector<char> block(megabyte / 4);
    std::ifstream input;
    input.rdbuf()->pubsetbuf(block.data(), static_cast<std::streamsize>(block.size()));
    input.open(*path, std::ios::binary);
    if (!input) throw UsageError("{}", errno_text());
    return read_lines(input, line, visit, wanted);
  } catch (const UsageError& cause) {
    throw damaged(cause);
  } catch (const simdjson::simdjson_error& cause) {
    throw damaged(cause);
  }
}

void History::copy_to(const fs::path& path) const {
  if (const auto* text = std::get_if<std::string>(&source_)) {
    write_text_file(path, *text);
  } else {
    fs::copy_file(std::get<fs::path>(source_), path);
  }
}

}  // namespace seckill
