#include <algorithm>
#include <future>
#include <numeric>

#include "cli/commands/commands.h"
#include "cli/config/setting_reader.h"
#include "cli/report/html.h"
#include "cli/report/json.h"
#include "cli/report/matrix_table.h"
#include "cli/report/terminal.h"
#include "lockimpl/registry.h"
#include "sim/live/live.h"

namespace seckill {
namespace {

constexpr unsigned most_workers = 4;  // Each search may take 1 GB.

bool applies(const Sale& sale, const Fault& fault) {
  const bool needs_redis =
      strikes_redis(fault.kind) || (strikes_call(fault.kind) && fault.step != Step::commit);
  if (needs_redis && sale.lock->masters == 0 && !sale.asynchronous()) return false;
  return std::ranges::any_of(steps,
                             [&](const auto& step) { return sale.searches_at(fault, step.value); });
}

std::vector<Plan> plans_for(Settings settings) {
  std::vector<Fault> faults;
  SettingReader(settings).each(
      "fault", [&](const std::string& text) { faults.push_back(Fault::parse(text)); });
  const bool asked = settings.contains("fault");
  if (!asked) {
    for (const auto& kind : fault_kinds) faults.push_back({kind.value});
  }
  settings.erase("fault");
  const Plan common(settings, Engine::explorer);
  const bool one_row = settings.contains("lock") || common.sale.asynchronous();
  std::vector<Plan> plans;
  for (const auto& lock : lock_kinds()) {
    if (one_row ? &lock != common.sale.lock : lock.name == "script") continue;
    auto row = common.settings;
    if (!one_row) row["lock"] = {{std::string(lock.name)}, "--lock"};
    const auto sale = plans.emplace_back(row, Engine::explorer).sale;
    for (const auto& kind : fault_kinds) {
      row["fault"] = {{}, "--fault"};
      for (const auto& fault : faults) {
        if (fault.kind == kind.value && applies(sale, fault))
          row["fault"].values.push_back(fault.text());
      }
      if (!row["fault"].values.empty()) plans.emplace_back(row, Engine::explorer);
    }
  }
  for (const auto& fault : faults) {
    const auto has_it = [&](const Plan& plan) {
      return std::ranges::count(plan.sale.faults, fault) > 0;
    };
    if (asked && std::ranges::none_of(plans, has_it))
      throw UsageError("error.fault-does-not-apply", {{"fault", fault.text()}});
  }
  return plans;
}

// Side by side, those with most masters first since they take longest. All threads have ended when
// this returns, so nodes can be forked afterwards.
std::vector<std::pair<Result, ResultWriter::Files>> explore_all(const std::vector<Plan>& plans) {
  std::vector<std::size_t> order(plans.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return plans[i].sale.masters(); });
  std::vector<std::pair<Result, ResultWriter::Files>> searches(plans.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (auto turn = next++; turn < order.size(); turn = next++)
      searches[order[turn]] = explore_sale(plans[order[turn]]);
  };
  std::vector<std::future<void>> workers(
      std::clamp(std::thread::hardware_concurrency(), 1U, most_workers));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  ProgressLine progress;
  for (auto& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
      progress.show(static_cast<std::int64_t>(std::min(next.load(), plans.size())),
                    std::ssize(plans), say("progress.cells-begun"));
    }
    worker.get();
  }
  return searches;
}

// Whether real processes, following each of the cell's schedules, end in the same finding.
bool confirm(const Plan& plan, Result& result) {
  bool confirmed = true;
  const auto& search = search_of(result);
  for (const auto& [finding, schedule] : search.counterexamples) {
    if (!result.verdict.violations.contains(finding)) continue;
    const auto record = replay_live(plan.sale, schedule, plan.redis);
    const auto audited = audit(record.final_state, &record.history);
    if (record.whole && audited.found.contains(finding)) continue;
    confirmed = false;
    const auto& doubts = audited.coverage.driver_doubts;
    result.notes.push_back(Message(
        "note.not-seen-live",
        {{"finding", name_of(finding)},
         {"why", doubts.empty() ? Message::verbatim("")
                                : Message("reason.after-colon", {{"reason", doubts.front()}})}}));
  }
  return confirmed;
}

bool checks_any_of(const Matrix& matrix, const std::set<Finding>& some) {
  return std::ranges::any_of(matrix, [&](const MatrixCell& cell) {
    return std::ranges::any_of(
        some, [&](Finding finding) { return cell.result.verdict.checked(finding); });
  });
}

// A violation fails a cell only if it is forbidden, or if real processes disagree with it.
JUnitCase test_of(const MatrixCell& cell) {
  const auto& verdict = cell.result.verdict;
  const auto& forbidden = verdict.expectation.forbidden;
  auto test = JUnitCase::of(cell.result);
  auto found = verdict.kinds();
  std::erase_if(found, [&](Finding finding) { return !forbidden.contains(finding); });
  // One finding does not show that there is no other, which matters if some other is forbidden.
  const bool may_hide_more =
      cell.result.coverage.cut_short.has_value() || !forbidden.empty() || !verdict.violated();
  test.exit_code = exit_code::failed;
  if (!found.empty()) {
    test.message = "--forbid: it has " + names_of(found);
  } else if (cell.confirmed == false) {
    test.message = cell.result.notes.back().english();
  } else if (!verdict.doubts.empty() && may_hide_more) {
    test.exit_code = exit_code::inconclusive;
    test.message = "inconclusive: " + verdict.doubts.front().english();
  } else {
    test.exit_code = exit_code::passed;
  }
  return test;
}

}  // namespace

Matrix search_matrix(const Settings& settings, bool live, ResultWriter::Files& traces) {
  const auto plans = plans_for(settings);
  auto searches = explore_all(plans);
  ProgressLine progress;
  Matrix matrix;
  for (const auto& plan : plans) {
    progress.show(std::ssize(matrix), std::ssize(plans), say("progress.cells-confirmed"));
    auto& [result, its_traces] = searches.at(matrix.size());
    const auto fault = plan.sale.faults.empty() ? "none" : name_of(plan.sale.faults.front().kind);
    auto& cell = matrix.emplace_back(MatrixCell{plan.sale.lock->name, fault, std::move(result)});
    cell.result.title = fmt::format("{} / {}", cell.lock, fault);
    if (live && cell.result.verdict.violated()) {
      if (const auto missing = plan.why_not_live(); missing.empty()) {
        cell.confirmed = confirm(plan, cell.result);
      } else {
        cell.result.notes.push_back(
            Message("note.not-confirmed", {{"lock", cell.lock}, {"why", missing}}));
      }
    }
    for (const auto& [name, text] : its_traces)
      traces[fmt::format("{}.{}.{}", cell.lock, fault, name)] = text;
  }
  return matrix;
}

int matrix_command(const Invocation& invocation) {
  const auto outputs = plans_for(invocation.flags).front().outputs;
  if (outputs.json && invocation.markdown) throw UsageError("error.markdown-and-json");
  const ResultWriter writer(outputs);
  ResultWriter::Files files;
  const auto matrix = search_matrix(invocation.flags, invocation.live, files);
  if (writer.keeps_files()) {
    files["result.json"] = json_text(matrix);
    files["report.html"] = html_of("seckill-sim matrix", {}, matrix);
    writer.keep(files);
  }
  std::vector<JUnitCase> tests;
  std::set<int> codes;
  for (const auto& cell : matrix) {
    const auto& test = tests.emplace_back(test_of(cell));
    codes.insert(test.exit_code);
    if (test.exit_code == exit_code::failed) print_error(test.name + ": " + test.message);
  }
  if (const auto& forbidden = matrix.front().result.verdict.expectation.forbidden;
      !forbidden.empty() && !checks_any_of(matrix, forbidden)) {
    const auto doubt =
        Message("doubt.asked-and-not-checked", {{"findings", names_of(forbidden)}}).english();
    tests.push_back({"seckill-sim matrix", "--forbid", {}, exit_code::inconclusive, doubt, doubt});
    codes.insert(exit_code::inconclusive);
    print_error("inconclusive: " + doubt);
  }
  writer.write_junit(tests);
  const auto table = invocation.markdown ? markdown_of(matrix) : text_of(matrix);
  print(outputs.json ? json_text(matrix) : table);
  return codes.contains(exit_code::failed) ? exit_code::failed : *codes.rbegin();
}

}  // namespace seckill
