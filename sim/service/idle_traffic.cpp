#include "sim/service/idle_traffic.h"

#include "store/os/interrupt.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;

class IdleListener final : public Relay::Observer {
 public:
  explicit IdleListener(Duration first_part) : second_part_(steady_now() + first_part) {}

  bool arrives(const std::shared_ptr<ProxiedCall>& call) override {
    if (only_frames_work(call->call)) return false;
    auto& heard = heard_[{call->node, label_of(call->call)}];
    if (++heard.times > 1) heard.interval = std::max(heard.interval, steady_now() - heard.last);
    heard.last = steady_now();
    heard.goes_on = heard.last > second_part_;
    heard.text_varies =
        heard.text_varies || (heard.times > 1 && heard.call.digest != call->call.digest);
    if (!call->call.keys.empty()) heard.keys.insert(call->call.keys.front());
    heard.call = call->call;
    return true;
  }
  void answered(const std::shared_ptr<ProxiedCall>& call) override {
    const auto heard = heard_.find({call->node, label_of(call->call)});
    const auto& result = call->result;
    if (heard != heard_.end() && result) heard->second.was_answered = result->rows > 0;
  }

  bool all_have_repeated() const {
    return std::ranges::all_of(heard_, [](const auto& row) { return row.second.repeats(); });
  }

  void teach(LearntBehaviour& learnt) const {
    for (const auto& [source, heard] : heard_) {
      if (heard.repeats()) learnt.idle_calls[source.second].store = heard.call.store;
    }
    for (const auto& [source, heard] : heard_) {
      const auto known = learnt.idle_calls.find(source.second);
      if (known == learnt.idle_calls.end()) continue;
      auto& idle = known->second;
      idle.nodes.insert(source.first);
      idle.interval = std::max(idle.interval, heard.interval);
      idle.is_always_answered = idle.is_always_answered || heard.was_answered;
      if (heard.repeats() && 2 * std::ssize(heard.keys) <= heard.times)
        idle.keys.insert(heard.keys.begin(), heard.keys.end());
      idle.table = heard.call.effect.table;
      idle.depends_on_time = heard.text_varies || heard.call.reads_clock;
      if (heard.call.store != Store::redis || !moves_item(heard.call.signature)) continue;
      for (const auto& key : heard.call.keys) learnt.queues.emplace(heard.call.database, key);
    }
  }

 private:
  struct Heard {
    StoreCall call;
    int times = 0;
    Duration last{}, interval{};
    bool was_answered = false;  // the last time
    bool goes_on = false, text_varies = false;
    std::set<std::string> keys;

    // What comes once, or only at first, may be the end of a node's start, and the same as a
    // request's own call.
    bool repeats() const { return times > 2 && goes_on; }
  };

  Duration second_part_;
  std::map<std::pair<int, std::string>, Heard> heard_;  // by node and label
};

}  // namespace

std::string label_of(const StoreCall& call) {
  return call.keys.empty() ? call.signature
                           : call.signature + " " + escaped_bytes(family_of(call.keys.front()));
}

bool only_frames_work(const StoreCall& call) {
  return call.access == Access::begin || call.access == Access::commit ||
         call.access == Access::rollback;
}

bool is_idle_call(const LearntBehaviour& learnt, const StoreCall& call) {
  const auto idle = learnt.idle_calls.find(label_of(call));
  if (idle == learnt.idle_calls.end()) return false;
  // A timer's key may change, as when it names a process. So the key counts only where a request
  // may send the same command.
  const bool may_be_requests = learnt.is_warming_up || learnt.request_labels.contains(idle->first);
  return !may_be_requests || idle->second.keys.empty() || call.keys.empty() ||
         idle->second.keys.contains(call.keys.front());
}

void listen_while_idle(RunningService& running, LearntBehaviour& learnt, Duration at_least) {
  IdleListener listener(at_least);
  running.relay().observe(&listener);
  running.let_pass(at_least);
  running.await(2 * at_least + 600ms, [&] { return listener.all_have_repeated(); });
  running.relay().observe(nullptr);
  listener.teach(learnt);
  for (int node = 1; node <= running.nodes(); ++node) {
    for (const auto& [key, command] : running.redis_traffic(node).queues) learnt.queues.insert(key);
  }
}

}  // namespace seckill
