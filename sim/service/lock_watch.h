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
#include "sim/service/proxy.h"
#include "sim/service/scribe.h"

namespace seckill {

using LockKey = std::pair<int, std::string>;  // with its database

// A request that is sent alone, or with one rival.
struct Part {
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
  std::shared_ptr<Passage> held = {};
  Duration replied = never;
  Told told = {};
  bool granted = false, refused = false, leaving = false;
  int commands = 0;

  bool is_held() const { return held && (held->hold_command || (held->hold_reply && held->done)); }
  void let_go() {
    stop = Stop::nowhere;
    if (held) held->hold_command = held->hold_reply = false;
  }
};

// Short text for a history or a report.
std::string text_of(const Passage& passage);

class LockWatch final : public Proxy::Observer {
 public:
  struct Holder {
    Actor actor;
    LockKey key;
    Duration granted;
    Duration gone = never;  // when a command, or the harness, removed its key
  };

  // What a lone request has shown of the service.
  struct Habits {
    std::string acquire;  // the command or script that takes the lock
    std::string release;  // the one that removes it

    std::string work;              // the first other command under the lock: its `commit` step
    bool works_under_lock = true;  // unless the lone request has shown otherwise

    int commands = 0;
  };

  LockWatch(const Sale& sale, Scribe& scribe) : sale_(sale), scribe_(scribe) {}

  bool follows_all() const override { return !in_crowd_; }
  void arrives(const std::shared_ptr<Passage>& passage) override;
  void has_run(const std::shared_ptr<Passage>& passage) override;

  Part& cast(const Actor& actor, Part::Stop stop) { return parts_.emplace_back(Part{actor, stop}); }
  Part* part_of(int request);
  // Ends a scene: writes the ends of its parts, and forgets its keys.
  void dismiss();
  void learn_from(const Part& lone);
  void admit_crowd() { in_crowd_ = true; }

  const Habits& habits() const { return habits_; }
  bool saw_lock() const { return !holders_.empty(); }
  // Those whose keys no command has removed, since the last dismiss().
  std::vector<Holder*> holders_left();

 private:
  Part* part_behind(const Passage& passage);
  Actor actor_for(const Passage& passage, const LockKey& key, const Probe& probe);
  std::optional<Step> step_of(const Passage& passage, const Part* part) const;

  const Sale& sale_;
  Scribe& scribe_;
  std::deque<Part> parts_;
  std::deque<Holder> holders_;
  std::size_t first_of_scene_ = 0;
  std::map<LockKey, Holder*> owners_;
  std::map<LockKey, int>
      users_;  // the audit knows a key by its buyer; a crowd's get numbers past theirs
  int nameless_ = 0, nameless_keys_ = 0;
  Habits habits_;
  // What nodes send while they have no request, such as a poll of a queue. No fault aims at it.
  std::set<std::string> background_;
  bool in_crowd_ = false;
};

}  // namespace seckill
