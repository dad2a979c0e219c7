#include "sim/service/system/rest.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <array>
#include <filesystem>
#include <utility>

#include "sim/service/network/socket_address.h"
#include "store/base/error.h"
#include "store/base/text.h"
#include "store/os/interrupt.h"
#include "store/os/process_marks.h"

namespace seckill::racing {
namespace {

Descriptor open_proc(const std::string& path) {
  return Descriptor(open(("/proc/" + path).c_str(), O_RDONLY | O_CLOEXEC));
}

// Empty if its thread has ended.
std::string content_of(const Descriptor& file) {
  std::array<char, 256> start{};
  const auto size = pread(file.get(), start.data(), start.size(), 0);
  return {start.data(), static_cast<std::size_t>(std::max<ssize_t>(0, size))};
}

// The fields of a `stat` file that follow the program's name: its state, parent, group and so on.
std::string_view after_name(std::string_view stat) {
  const auto end = stat.rfind(") ");
  return end == std::string_view::npos ? "" : stat.substr(end + 2);
}

}  // namespace

RestWatch::RestWatch(std::uint64_t run_mark) : run_mark_(run_mark), load_(open_proc("loadavg")) {
  // We keep two files open for each thread.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &files);
}

void RestWatch::note_start(int node, int port) {
  note_start_of_worker(node, false);
  const auto sockets = sockets_listening_on(port);
  for (const pid_t process : processes_with({run_mark_, node})) {
    for (const int file : ids_in(fmt::format("/proc/{}/fd", process))) {
      std::error_code has_closed;
      const auto target =
          std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", process, file), has_closed);
      if (sockets.contains(target) && open_proc(fmt::format("{}/schedstat", process)))
        unseen_.erase(node);
    }
  }
}

void RestWatch::note_start_of_worker(int node, bool is_seen) {
  settled_id_ = newest_id_ = 0;  // Its first process got its mark after its id.
  spinning_.erase(node);
  unseen_.insert(node);
  if (is_seen) unseen_.erase(node);
}

void RestWatch::note_traffic() {
  stints_.clear();
  expects_rest_ = false;
}

// The kernel gives ids out in order, so it is quicker to try the latest than to list every process.
std::vector<pid_t> RestWatch::ids_after(pid_t known) const {
  constexpr pid_t most_to_try = 300;
  std::vector<pid_t> ids;
  if (known > 0 && known <= newest_id_ && newest_id_ - known <= most_to_try) {
    for (pid_t id = known + 1; id <= newest_id_; ++id) ids.push_back(id);
    return ids;
  }
  for (const pid_t process : processes_with({run_mark_}))
    std::ranges::copy(ids_in(fmt::format("/proc/{}/task", process)), std::back_inserter(ids));
  return ids;
}

std::set<int> RestWatch::find_threads_after(pid_t known) {
  const auto load = content_of(load_);
  newest_id_ = to_number<pid_t>(trim(load.substr(load.rfind(' ') + 1))).value_or(0);
  std::set<int> grown;
  for (const pid_t thread : ids_after(known)) {
    const int node = threads_.contains(thread) ? 0 : part_of(thread, run_mark_);
    if (node <= 0) continue;
    const auto folder = fmt::format("{0}/task/{0}/", thread);
    Thread found{node, open_proc(folder + "stat"), open_proc(folder + "schedstat")};
    if (!found.schedstat) continue;
    threads_.emplace(thread, std::move(found));
    grown.insert(node);
  }
  return grown;
}

// Since the reading before.
bool RestWatch::has_run(Thread& thread) {
  auto counters = content_of(thread.schedstat);
  if (counters == thread.counters) return false;
  const auto nanoseconds = to_number(counters.substr(0, counters.find(' '))).value_or(0);
  const auto stint = stints_.find(thread.node);
  if (stint != stints_.end() && !thread.counters.empty() && nanoseconds > 0)
    stint->second.worked += Duration((nanoseconds - thread.nanoseconds) / 1000);
  thread.counters = std::move(counters);
  thread.nanoseconds = nanoseconds;
  return true;
}

// Only of the nodes that do not rest. A thread's state takes the most time to read. So after
// traffic, when some thread has surely run, we read only the counters.
std::map<int, RestWatch::State> RestWatch::read_threads(const std::set<int>& nodes) {
  std::map<int, State> states;
  for (auto& [id, thread] : threads_) {
    if (!nodes.contains(thread.node)) continue;
    // R is running or ready to run, and D is waiting for the disk.
    const auto state = !expects_rest_ || states.contains(thread.node)
                           ? ""
                           : std::string(after_name(content_of(thread.stat)));
    if (state.starts_with('R') || state.starts_with('D')) states[thread.node] = State::at_work;
    if (has_run(thread)) states.try_emplace(thread.node, State::has_worked);
  }
  std::erase_if(threads_, [&](const auto& row) {
    return nodes.contains(row.second.node) && row.second.counters.empty();
  });
  return states;
}

// Whether the node has worked so long without a call that we take a thread of it to spin.
bool RestWatch::spins(int node) {
  using namespace std::chrono_literals;
  const auto& stint = stints_.try_emplace(node, Stint{steady_now()}).first->second;
  if (stint.worked > 3s || steady_now() - stint.since > 15s) spinning_.insert(node);
  return spinning_.contains(node);
}

RestWatch::State RestWatch::read(const std::set<int>& nodes) {
  auto states = read_threads(nodes);
  // A thread has its id a little before it can be found. So we try the ids again before we report
  // rest, until no thread that we know can be making another.
  const auto is_spinning = [&](const auto& row) { return spinning_.contains(row.first); };
  const bool may_rest = expects_rest_ && std::ranges::all_of(states, is_spinning);
  const pid_t tried = newest_id_;
  for (const int node : find_threads_after(may_rest ? settled_id_ : tried))
    states.try_emplace(node, State::has_worked);
  if (may_rest && states.empty()) settled_id_ = tried;
  if (!std::exchange(expects_rest_, true)) return State::has_worked;
  auto all = State::at_rest;
  bool is_unknown = false;
  for (const int node : nodes) {
    if (!states.contains(node)) {
      stints_.erase(node);
      spinning_.erase(node);
    }
    if (unseen_.contains(node) || (states.contains(node) && spins(node))) {
      is_unknown = true;
    } else if (states.contains(node)) {
      all = std::max(all, states.at(node));
    }
  }
  return all == State::at_rest && is_unknown ? State::unknown : all;
}

}  // namespace seckill::racing
