#include <sys/resource.h>

#include <thread>

#include "cli/commands/commands.h"
#include "cli/commands/marking.h"
#include "cli/config/setting_reader.h"
#include "cli/report/terminal.h"
#include "store/os/child.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_submissions = 10'000;
constexpr rlim_t most_seconds_each = 20;

std::vector<Submission> submissions_at(std::span<const std::string> paths) {
  std::vector<Submission> all;
  for (const auto& path : paths) {
    if (!fs::exists(path)) throw UsageError("cannot read {}: there is no such file", path);
    std::set<std::string> files;
    if (fs::is_directory(path)) {
      for (const auto& entry : fs::recursive_directory_iterator(path)) {
        const bool is_hidden = entry.path().filename().string().starts_with('.');
        if (lower(entry.path().extension().string()) == ".lua" && !is_hidden &&
            entry.is_regular_file())
          files.insert(entry.path());
      }
      if (files.empty()) throw UsageError("{}: there is no .lua file in this folder", path);
    } else if (fs::is_regular_file(path)) {
      files = {path};
    } else {
      throw UsageError("cannot read {}: it is neither a file nor a folder", path);
    }
    for (const auto& file : files) all.push_back({file});
    if (all.size() > most_submissions)
      throw UsageError("at most {} files can be graded at once", most_submissions);
  }
  return all;
}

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
    progress.show(static_cast<std::int64_t>(next - working.size()), std::ssize(all), "files");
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

void check_csv_path(const fs::path& path) {
  std::error_code ignored;
  const auto target = fs::exists(path, ignored) ? path : fs::absolute(path).parent_path();
  if (fs::is_directory(path, ignored) || access(target.c_str(), W_OK) != 0)
    throw UsageError("--csv: cannot write a file at {}", path.string());
  if (fs::is_regular_file(path, ignored) && fs::file_size(path, ignored) > 0 &&
      !is_our_csv(start_of_file(path)))
    throw UsageError(
        "--csv: {} is not a table of marks by seckill-sim, and would be overwritten; name the "
        "table's own file",
        path.string());
}

void add_source(Submission& submission) {
  try {
    submission.source = read_text_file(submission.file);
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
    if (in.find(name) && in.text(name).empty()) in.refuse(name, "the path is empty");
  }
  const ResultWriter writer({in.flag("json"), in.text("out"), in.text("junit")});
  if (in.find("csv")) check_csv_path(in.text("csv"));
  auto all = submissions_at(std::span(invocation.operands).subspan(1));
  if (all.empty())
    throw UsageError("name the students' files, or a folder of them, after the exercise");
  mark_all(marker, all);
  if (writer.keeps_files()) {
    for (auto& submission : all) add_source(submission);
    auto files = pages_of(exercise, all);
    files["result.json"] = json_text(exercise, all);
    writer.keep(files);
  }
  if (in.find("csv")) write_text_file(in.text("csv"), csv_of(all, marker.check_names()));
  writer.write_junit(junit_cases_of(all));
  print(in.flag("json") ? json_text(exercise, all) : table_of(all, in.find("check") != nullptr));
  return std::ranges::all_of(all, &Submission::passed) ? exit_code::passed : exit_code::failed;
}

}  // namespace seckill
