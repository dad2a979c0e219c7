#pragma once

#include "sim/history/history.h"
#include "store/os/descriptor.h"

namespace seckill {

// Writes a history, for every driver. Forked processes and their threads may share one that writes
// to a file. EnvironmentError if the disk is full.
class HistoryWriter {
 public:
  // Keeps it in memory, for a history that is small by nature.
  HistoryWriter();
  explicit HistoryWriter(std::filesystem::path file);

  // One event, as a line of its own.
  void write(const Actor& actor, const Event& event);
  // Whole lines, from an EventBuffer.
  void append(std::string_view lines);
  // Nothing may be written afterwards.
  History close(const RunSummary& summary);

 private:
  std::filesystem::path path_;
  Descriptor file_;
  std::string text_;  // without a file
};

}  // namespace seckill
