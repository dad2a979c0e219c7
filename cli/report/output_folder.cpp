#include "cli/report/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "sim/audit/finding.h"
#include "store/base/text.h"
#include "store/ledger/ledger_file.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> fixed_names{"result.json", "report.html", "history.jsonl",
                                                      "ledger.sqlite"};

bool is_trace_name(const std::string& name) {
  return std::ranges::any_of(findings, [&](const auto& row) {
    return name.ends_with(fmt::format("{}.trace.json", row.name));
  });
}

// Each of our files says near its start what wrote it.
bool is_ours(const fs::directory_entry& file) {
  if (file.is_symlink() || !file.is_regular_file()) return false;
  auto start = start_of_file(file.path());
  if (start.starts_with(OutputFolder::log_heading)) return true;
  if (start.substr(ledger_signature_offset).starts_with(ledger_signature)) return true;
  std::erase(start, ' ');
  return start.find(R"("generator":"seckill-sim")") != std::string::npos ||
         start.find(R"("generator"content="seckill-sim")") != std::string::npos;
}

[[noreturn]] void refuse_to_replace(const fs::path& file) {
  throw UsageError(
      "--out: {} was not written by seckill-sim, and would be overwritten; choose another folder",
      file.string());
}

// Runs that share a folder change it one at a time.
Descriptor take_turn(const fs::path& folder) {
  Descriptor turn(open(folder.c_str(), O_DIRECTORY | O_CLOEXEC));
  poll_until(std::chrono::seconds(30),
             [&] { return flock(turn.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; });
  return turn;
}

void stage(const RunRecord& record, const fs::path& folder) {
  record.history.copy_to(folder / "history.jsonl");
  if (record.ledger_file.empty()) {
    create_ledger(folder / "ledger.sqlite", record.final_state, false);
  } else {
    fs::copy_file(record.ledger_file, folder / "ledger.sqlite");
  }
}

}  // namespace

OutputFolder::OutputFolder(fs::path path) : path_(std::move(path)) {
  std::error_code failure;
  made_ = fs::create_directories(path_, failure);
  if (!failure && access(path_.c_str(), R_OK | W_OK | X_OK) != 0)
    failure.assign(errno, std::generic_category());
  if (failure == std::errc::no_space_on_device) {
    throw EnvironmentError("cannot make {}: {}. Free some disk space", path_.string(),
                           failure.message());
  }
  if (failure)
    throw UsageError("--out: cannot use {} as a folder: {}", path_.string(), failure.message());
  const auto turn = take_turn(path_);
  earlier_files();
}

OutputFolder::~OutputFolder() {
  if (made_) rmdir(path_.c_str());
}

void OutputFolder::write_page(const fs::path& file, const std::string& text) {
  std::error_code failure;
  if (fs::create_directories(file.parent_path(), failure); failure)
    throw UsageError("--out: cannot use {} as a folder: {}", file.parent_path().string(),
                     failure.message());
  if (fs::exists(fs::symlink_status(file)) && !is_ours(fs::directory_entry(file)))
    refuse_to_replace(file);
  write_text_file(file, text);
}

bool OutputFolder::reserves(const std::string& name) {
  return std::ranges::count(fixed_names, name) > 0 || is_trace_name(name) ||
         matches(name, "node-[0-9]+[.]log") ||
         (name.starts_with("student-") && name.ends_with(".html"));
}

std::vector<fs::path> OutputFolder::earlier_files() const {
  std::vector<fs::path> files;
  for (const auto& file : fs::directory_iterator(path_)) {
    if (!reserves(file.path().filename())) continue;
    if (!is_ours(file)) refuse_to_replace(file);
    files.push_back(file);
  }
  return files;
}

void OutputFolder::publish(const std::map<std::string, std::string>& files, const RunRecord* record,
                           OldTraces old_traces) const {
  fs::create_directories(path_);
  const Workspace staging(path_);
  for (const auto& [name, text] : files) write_text_file(staging.path() / name, text);
  if (record) stage(*record, staging.path());
  std::vector<fs::path> names;
  for (const auto& file : fs::directory_iterator(staging.path()))
    names.push_back(file.path().filename());
  std::ranges::partition(names, [](const auto& name) { return name != "result.json"; });

  const auto turn = take_turn(path_);
  auto earlier = earlier_files();
  std::ranges::partition(earlier,
                         [](const auto& file) { return file.filename() == "result.json"; });
  // Renames take microseconds. The old files are deleted afterwards, with the staging folder.
  for (const auto& file : earlier) {
    if (old_traces == OldTraces::keep && is_trace_name(file)) continue;
    fs::rename(file, staging.path() / ("old-" + file.filename().string()));
  }
  for (const auto& name : names) fs::rename(staging.path() / name, path_ / name);
}

}  // namespace seckill
