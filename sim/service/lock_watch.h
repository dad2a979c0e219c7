// Learns who takes, renews and removes the lock keys, from what happens to those keys, and holds
// the commands at which a fault aims.
//
// The proxy knows a command's node, but not its request. While one buyer's requests are sent alone,
// the node tells which it is. In a crowd, each grant starts a nameless holder, and a removal counts
// as foreign only if it comes from another node than the grant did.
#pragma once

#include <deque>
#include <map>
#include <utility>

#include "sim/audit/digest.h"
#include "sim/sale/sale.h"
#include "sim/service/proxy/proxy.h"
#include "sim/service/redacted_history.h"

namespace seckill {

using LockKey = std::pair<int, std::string>;  // with its database

// A request that is sent alone, or with one rival.
struct TrackedRequest {
  enum class Stop : std::uint8_t {
    nowhere,
    grant_reply,
    commit,  // its first command after the grant that names no lock key
    commit_reply,
    release,      // the command that removes the lock
    after_grant,  // commit or release, whichever comes first

    last_command,  // where there is no lock: the last that a lone request sent
  };

  Actor actor;
  Stop stop = Stop::nowhere;
  std::shared_ptr<ProxiedCommand> held = {};
  Duration replied = never;
  BuyerReply told = {};
  bool granted = false, refused = false, leaving = false;
  int commands = 0;

  bool is_held() const { return held && (held->hold_command || (held->hold_reply && held->done)); }
  void let_go() {
    stop = Stop::nowhere;
    if (held) held->hold_command = held->hold_reply = false;
  }
};

// Short text for a history or a report.
std::string text_of(const ProxiedCommand& proxied);

class LockWatch final : public Proxy::Observer {
 public:
  struct Holder {
    Actor actor;
    LockKey key;
    Duration granted;
    Duration gone = never;  // when a command, or the harness, removed its key
  };

  // What a lone request has shown of the service.
  struct LearntCommands {
    std::string acquire;  // the command or script that takes the lock
    std::string release;  // the one that removes it

    std::string work;              // the first other command under the lock: its `commit` step
    bool works_under_lock = true;  // unless the lone request has shown otherwise

    int commands = 0;
  };

  LockWatch(const Sale& sale, RedactedHistory& history) : sale_(sale), history_(history) {}

  bool follows_all() const override { return !in_crowd_; }
  void arrives(const std::shared_ptr<ProxiedCommand>& proxied) override;
  void has_run(const std::shared_ptr<ProxiedCommand>& proxied) override;

  TrackedRequest& track(const Actor& actor, TrackedRequest::Stop stop) {
    return tracked_.emplace_back(TrackedRequest{actor, stop});
  }
  TrackedRequest* tracked(int request);
  // Ends a scene: writes the ends of its tracked requests, and forgets its keys.
  void end_scene();
  void learn_from(const TrackedRequest& lone);
  void admit_crowd() { in_crowd_ = true; }

  const LearntCommands& learnt() const { return learnt_; }
  bool saw_lock() const { return !holders_.empty(); }
  // Those whose keys no command has removed, since the last end_scene().
  std::vector<Holder*> holders_left();

 private:
  TrackedRequest* sender_of(const ProxiedCommand& proxied);
  Actor actor_for(const ProxiedCommand& proxied, const LockKey& key, const KeyChange& key_change);
  std::optional<Step> step_of(const ProxiedCommand& proxied, const TrackedRequest* sender) const;

  const Sale& sale_;
  RedactedHistory& history_;
  std::deque<TrackedRequest> tracked_;
  std::deque<Holder> holders_;
  std::size_t first_of_scene_ = 0;
  std::map<LockKey, Holder*> owners_;
  // The audit knows a key by its buyer. A crowd's keys get numbers past those of the buyers.
  std::map<LockKey, int> users_;
  int nameless_ = 0, nameless_keys_ = 0;
  LearntCommands learnt_;
  // What nodes send while they have no request, such as a poll of a queue. No fault aims at it.
  std::set<std::string> background_;
  bool in_crowd_ = false;
};

}  // namespace seckill
