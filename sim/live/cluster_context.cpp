#include "sim/live/cluster_context.h"

namespace seckill {

void ClusterContext::append(std::string_view lines) const {
  if (lines.empty()) return;
  // One write, which O_APPEND keeps in one piece. A short one means that the disk is full.
  errno = ENOSPC;
  if (write(history.get(), lines.data(), lines.size()) != std::ssize(lines)) {
    throw EnvironmentError("cannot write the history: {}. Free some disk space, or set TMPDIR",
                           errno_text());
  }
}

}  // namespace seckill
