#include "sim/audit/lock_audit.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "sim/audit/lock_rules.h"

namespace seckill {
namespace {

using KeyChanges = std::ranges::subrange<std::deque<KeyChangeDigest>::iterator>;

void count(Findings& found, Finding finding, const Evidence& one) {
  auto& first = found[finding];
  const auto total = first.count + 1;
  if (total == 1 || one.at < first.at) first = one;
  first.count = total;
}

bool struck(const Digest& digest, int number) {
  const auto& request = digest.request(number);
  return std::ranges::any_of(digest.faults, [&](const InjectedFault& strike) {
    if (!strike.kind || strike.at > request.end) return false;
    if (strike.victim.request == number) return true;
    if (request.sent() && strike.at < request.begin) return false;
    return strikes_redis(*strike.kind) ||
           (strikes_node(*strike.kind) && strike.victim.node == request.node);
  });
}

// Follows one key on one master through Redis's own order of commands.
class KeyAudit {
 public:
  KeyAudit(const Digest& digest, Findings& found, std::set<int>& stuck)
      : digest_(digest), found_(found), stuck_(stuck) {}

  void follow(KeyChanges key_changes) {
    // A command ran no later than any that came after it, whenever its own reply was read.
    auto latest = never;
    for (auto& key_change : std::views::reverse(key_changes))
      latest = key_change.at = std::min(key_change.at, latest);

    auto strike = digest_.faults.begin();
    const auto apply_strikes_before = [&](std::int64_t sequence) {
      for (; strike != digest_.faults.end(); ++strike) {
        const bool on_redis = !strike->kind || strikes_redis(*strike->kind);
        if (!on_redis || strike->place.master != key_changes.front().master) continue;
        if (strike->place.sequence > sequence) return;
        apply(*strike);
      }
    };
    for (const auto& key_change : key_changes) {
      apply_strikes_before(key_change.sequence);
      apply(key_change);
    }
    apply_strikes_before(std::numeric_limits<std::int64_t>::max());
    judge_owner_if_gone_by(never);
  }

 private:
  struct Lease {
    Duration seen{};
    std::int64_t ttl = ttl_no_key;
  };

  void apply(const KeyChangeDigest& key_change) {
    judge_owner_if_gone_by(key_change.at);
    const int robbed = key_.observe(
        key_change.request,
        {.ttl_before = key_change.existed ? 1 : ttl_no_key, .ttl_after = key_change.ttl_after});
    lease_ = {key_change.at, key_change.ttl_after};
    if (robbed != no_request) {
      count(found_, Finding::foreign_unlock,
            {1, key_change.user, {robbed, key_change.request}, key_change.at});
    }
  }

  void apply(const InjectedFault& strike) {
    judge_owner_if_gone_by(strike.at);
    if (!strike.kind) {
      key_.cut_replica();
      lease_on_replica_ = lease_;
    } else if (strike.kind == FaultKind::restart) {
      key_.restart();
    } else {
      key_.promote_replica();
      lease_ = lease_on_replica_;
      // A key that comes back after its owner has gone was not left behind by it.
      if (key_.owner != no_request && digest_.request(key_.owner).end < strike.at) {
        judged_ = key_.owner;
      }
    }
  }

  void judge_owner_if_gone_by(Duration moment) {
    const int number = key_.owner;
    if (number == no_request || number == judged_) return;
    const auto& owner = digest_.request(number);
    if (owner.end >= moment) return;
    judged_ = number;
    const auto left = lease_.ttl < 0
                          ? lease_.ttl
                          : std::max<std::int64_t>(0, lease_.ttl - in_ms(owner.end - lease_.seen));
    if (is_stuck(left, struck(digest_, number), digest_.summary.max_lockout) &&
        stuck_.insert(number).second) {
      count(found_, Finding::stuck_lock, {1, owner.user, {number}, owner.end});
    }
  }

  const Digest& digest_;
  Findings& found_;
  std::set<int>& stuck_;  // a lock that is left on several masters counts once
  Ownership key_;
  Lease lease_, lease_on_replica_;
  int judged_ = no_request;
};

void audit_keys(Digest& digest, Findings& found) {
  auto& key_changes = digest.key_changes;
  std::ranges::sort(key_changes, {},
                    [](const auto& p) { return std::tuple(p.user, p.master, p.sequence); });

  std::set<int> stuck;
  for (auto first = key_changes.begin(); first != key_changes.end();) {
    const auto last = std::find_if(first, key_changes.end(), [&](const auto& key_change) {
      return key_change.user != first->user || key_change.master != first->master;
    });
    KeyAudit(digest, found, stuck).follow({first, last});
    first = last;
  }
  key_changes = {};
}

// A request records its grant after it has the lock, and its leaving before it lets go. So these
// times can be compared: they never make a holder's turn look longer than it was.
void audit_holders(const Digest& digest, Findings& found) {
  std::vector<std::tuple<int, Duration, int>> grants;
  for (int number = 0; number < digest.size(); ++number) {
    const auto& request = digest.request(number);
    if (request.granted != never) grants.emplace_back(request.user, request.granted, number);
  }
  std::ranges::sort(grants);
  int longest = no_request;  // of this buyer's holders so far, the one that stays longest
  const auto stays_until = [&](int number) {
    return std::min(digest.request(number).leaving, digest.request(number).end);
  };
  for (const auto& [user, granted, number] : grants) {
    const bool same_lock = longest != no_request && digest.request(longest).user == user;
    if (same_lock && stays_until(longest) > granted) {
      count(found, Finding::two_holders, {1, user, {longest, number}, granted});
    }
    if (!same_lock || stays_until(number) > stays_until(longest)) longest = number;
  }
}

}  // namespace

void audit_locks(Digest& digest, Findings& found) {
  audit_keys(digest, found);
  audit_holders(digest, found);
}

}  // namespace seckill
