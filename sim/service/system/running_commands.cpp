// How a RunningService fills in the commands of its file, and runs them.
#include "sim/service/system/running_service.h"
#include "store/base/text.h"
#include "store/base/text_file.h"

namespace seckill::racing {

using namespace std::chrono_literals;

std::string RunningService::fill(std::string_view text, int node) const {
  Placeholders values{{"node", std::to_string(node)},
                      {"stock", std::to_string(stock_)},
                      {"users", std::to_string(sale_.users)}};
  if (node != 0) values["port"] = std::to_string(own_ports_.at(node));
  values.merge(stores_.addresses_for(node));
  return filled(text, values);
}

Program RunningService::program(const std::string& command, int node,
                                const std::string& name) const {
  Program result{{"/bin/sh", "-c", fill(command, node)},
                 service_.folder,
                 workspace_.path() / (name + ".out"),
                 workspace_.path() / (name + ".log")};
  result.mark = {workspace_.run_mark(), node};
  for (const auto& [variable, value] : roster_.program_of(node).environment)
    result.environment.push_back(variable + "=" + fill(value, node));
  return result;
}

std::string RunningService::run(std::string_view key, const std::string& command, Duration limit) {
  if (command.empty()) return "";
  const auto state = program(command, 0, "state");
  std::filesystem::remove(state.output);
  std::filesystem::remove(state.errors);
  const bool is_guarded = key == "setup";
  // What such a command leaves running, as a server of the user's own, ends with the run.
  const auto child = is_guarded ? start_guarded(0, state) : Child::spawn(state);
  await(limit, [&] { return child.ending().has_value(); }, 1ms);
  guard_.forget(0);
  if (const auto refused = refusals_.last_of(0); refused && is_guarded && !child.succeeded())
    throw UsageError("error.setup-refused",
                     {{"address", refused->text()}, {"remedy", remedy_for(*refused)}});
  if (!child.succeeded()) {
    const bool spoke = std::filesystem::file_size(state.errors) > 0;
    throw EnvironmentError(
        "error.command-failed",
        {{"command", key},
         {"ending", child.ending().value_or(say(
                        "error.no-end", {{"seconds", fmt::format("{:g}", in_seconds(limit))}}))},
         {"output", redact(tail_of(spoke ? state.errors : state.output))}});
  }
  return read_text_file(state.output, 512 * megabyte);
}

std::string RunningService::last_printed() const {
  return redact(tail_of(workspace_.path() / "state.out"));
}

}  // namespace seckill::racing
