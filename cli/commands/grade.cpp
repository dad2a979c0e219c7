#include <sys/resource.h>

#include <thread>

#include "cli/commands/commands.h"
#include "cli/commands/handed_in.h"
#include "cli/commands/marking.h"
#include "cli/config/setting_reader.h"
#include "cli/report/marks_reports.h"
#include "cli/report/terminal.h"
#include "store/base/text_file.h"
#include "store/os/child.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_source_shown = 100'000;
constexpr rlim_t most_seconds_each = 20;

// Each file gets a process of its own, so that one which never ends can stop no other.
void mark_all(const Marker& marker, std::vector<Submission>& all) {
  const Workspace workspace;
  const auto result_of = [&](std::size_t number) {
    return workspace.path() / std::to_string(number);
  };
  const auto mark = [&](std::size_t number) {
    const rlimit limit{most_seconds_each, most_seconds_each};
    setrlimit(RLIMIT_CPU, &limit);
    close(STDERR_FILENO);
    write_text_file(result_of(number), packed(marker.mark(all[number].file)));
    return 0;
  };
  std::map<std::size_t, Child> working;
  ProgressLine progress;
  for (std::size_t next = 0; next < all.size() || !working.empty();) {
    for (; next < all.size() && working.size() < std::max(1U, std::thread::hardware_concurrency());
         ++next)
      working.emplace(next, Child::fork([&] { return mark(next); }));
    const auto has_ended = [](const auto& row) { return row.second.ending().has_value(); };
    poll_until(std::chrono::milliseconds(200),
               [&] { return std::ranges::any_of(working, has_ended); });
    progress.show(static_cast<std::int64_t>(next - working.size()), std::ssize(all),
                  say("progress.files"));
    const auto ended = std::ranges::find_if(working, has_ended);
    if (ended == working.end()) continue;
    auto& submission = all[ended->first];
    submission.checks =
        ended->second.succeeded()
            ? unpacked(read_text_file(result_of(ended->first), 64 * megabyte))
            : std::vector{marker.does_not_run(submission.file, say("grade.too-long"))};
    working.erase(ended);
  }
}

bool is_own_output(const fs::path& path, const SettingReader& in) {
  std::error_code ignored;
  const auto is_at = [&](const fs::path& place, const char* flag) {
    return in.find(flag) && fs::equivalent(place, in.text(flag), ignored);
  };
  return is_at(path, "csv") || is_at(path, "junit") ||
         (is_at(path.parent_path(), "out") && OutputFolder::reserves(path.filename())) ||
         (is_at(path, "out") && fs::is_empty(path, ignored));
}

void add_source(Submission& submission) {
  try {
    submission.source = abridged(read_text_file(submission.file), longest_source_shown);
  } catch (const UsageError& error) {
    submission.source = error.what();
  }
}

}  // namespace

int grade_command(const Invocation& invocation) {
  const auto& exercise = invocation.operands.front();
  const Marker marker(Rubric::of(exercise), invocation.flags);
  const SettingReader in(invocation.flags);
  for (const auto* name : {"csv", "out", "junit"}) {
    if (in.find(name) && in.text(name).empty()) in.refuse(name, say("error.empty-path"));
  }
  const ResultWriter writer({in.flag("json"), in.text("out"), in.text("junit")});
  std::optional<OutputFile> csv;
  if (in.find("csv"))
    csv.emplace(in.text("csv"),
                OutputFile::Kind{"--csv", OutputFile::Checksum::beside, is_our_csv});
  auto marks = handed_in_at(std::span(invocation.operands).subspan(1),
                            [&](const fs::path& path) { return is_own_output(path, in); });
  auto& all = marks.submissions;
  mark_all(marker, all);
  if (writer.keeps_files()) {
    for (auto& submission : all) add_source(submission);
    auto files = pages_of(exercise, marks);
    files["result.json"] = json_text(exercise, marks);
    writer.keep(files);
  }
  if (csv) csv->write(csv_of(marks, marker.check_names()));
  writer.write_junit(junit_cases_of(marks));
  print(in.flag("json") ? json_text(exercise, marks)
                        : table_of(marks, in.find("check") != nullptr));
  return std::ranges::all_of(all, &Submission::passed) ? exit_code::passed : exit_code::failed;
}

}  // namespace seckill
