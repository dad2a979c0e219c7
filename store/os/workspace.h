#pragma once

#include <sys/types.h>

#include <filesystem>

#include "store/os/descriptor.h"

namespace seckill {

// A private folder that disappears with this object. A small janitor process stands by, and does
// the same if we are killed. Make it while this process has one thread.
class Workspace {
 public:
  // Under TMPDIR.
  Workspace();
  explicit Workspace(const std::filesystem::path& parent);
  Workspace(const Workspace&) = delete;
  ~Workspace();

  const std::filesystem::path& path() const { return path_; }
  // The same folder by a path that is short enough for a socket, whatever TMPDIR is. Valid in this
  // process and those that it forks.
  std::filesystem::path short_path() const;

  // A process group that the janitor must kill if we die first. A child dies with us anyway, but
  // what it has started does not.
  void watch_group(pid_t group) const { tell(group); }
  void forget_group(pid_t group) const { tell(-group); }

 private:
  void tell(pid_t message) const;

  std::filesystem::path path_;
  Descriptor folder_, to_janitor_;
  pid_t janitor_ = 0;
};

// Sixteen hex digits that no other run has.
std::string unique_id();

}  // namespace seckill
