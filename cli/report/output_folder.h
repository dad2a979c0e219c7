#pragma once

#include <functional>
#include <map>

#include "sim/history/run_record.h"

namespace seckill {

// The folder of --out. It replaces an earlier result's files, and touches no others.
class OutputFolder {
 public:
  // Makes the folder. UsageError if a file that a result would replace is not one of ours.
  explicit OutputFolder(std::filesystem::path path);
  OutputFolder(const OutputFolder&) = delete;
  // Removes a folder that it made and left empty.
  ~OutputFolder();

  // The first line of a node's log, by which we know it as ours.
  static constexpr std::string_view log_heading = "# Kept by seckill-sim.\n";

  // Writes one page, and leaves the rest of its folder alone. It replaces only a page of ours.
  static void write_page(const std::filesystem::path& file, const std::string& text);
  // Whether a result may have a file of this name.
  static bool reserves(const std::string& name);

  enum class OldTraces : std::uint8_t { remove, keep };
  // `files` are by name, and include result.json. That is put in place last, so a folder that has
  // it is whole. A record adds its ledger and history.
  void publish(const std::map<std::string, std::string>& files, const RunRecord* record,
               OldTraces old_traces = OldTraces::remove) const;

 private:
  std::vector<std::filesystem::path> earlier_files() const;

  std::filesystem::path path_;
  bool made_ = false;
};

}  // namespace seckill
