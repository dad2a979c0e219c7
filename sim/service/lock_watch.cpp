#include "sim/service/lock_watch.h"

#include <algorithm>

#include "store/base/text.h"

namespace seckill {
namespace {

using Stop = TrackedRequest::Stop;

// The same for every use of one command or script.
std::string signature_of(const ProxiedCommand& proxied) {
  const auto& words = proxied.words;
  if (words[0] == "MULTI") return describe(Command(words));
  if (words.size() < 2) return words[0];
  if (words[0] == "EVAL") return sha1_hex(words[1]);
  return words[0] == "EVALSHA" || words[0] == "FCALL" ? lower(words[1]) : words[0];
}

// A command with its key, but for the numbers in it.
std::string shape_of(const ProxiedCommand& proxied) {
  auto key =
      proxied.words.size() > 1 && !proxied.words[0].starts_with("EVAL") ? proxied.words[1] : "";
  std::erase_if(key, [](char c) { return c >= '0' && c <= '9'; });
  return signature_of(proxied) + " " + key;
}

bool grants(const KeyChange& key_change) {
  return key_change.ttl_before == ttl_no_key && key_change.ttl_after != ttl_no_key;
}
bool removes(const KeyChange& key_change) {
  return key_change.ttl_before != ttl_no_key && key_change.ttl_after == ttl_no_key;
}

}  // namespace

std::string text_of(const ProxiedCommand& proxied) {
  auto words = proxied.words;
  if (words[0].starts_with("EVAL") && words.size() > 1)
    words[1] = "<" + signature_of(proxied).substr(0, 7) + ">";
  return describe(Command(std::move(words)));
}

TrackedRequest* LockWatch::tracked(int request) {
  const auto found = std::ranges::find(
      tracked_, request, [](const TrackedRequest& part) { return part.actor.request; });
  return found == tracked_.end() ? nullptr : &*found;
}

// Victim and rival share a node only if there is just one. The one that can move is then meant, and
// if both can, the later: it has the lock if either has, so doubt never leads to an accusation.
TrackedRequest* LockWatch::sender_of(const ProxiedCommand& proxied) {
  TrackedRequest* best = nullptr;
  for (auto& part : tracked_) {
    if (part.actor.node != proxied.node) continue;
    const auto rank = [](const TrackedRequest& one) {
      return std::pair(!one.is_held(), one.granted || one.replied == never);
    };
    if (!best || rank(part) >= rank(*best)) best = &part;
  }
  return best;
}

std::optional<Step> LockWatch::step_of(const ProxiedCommand& proxied,
                                       const TrackedRequest* part) const {
  if (proxied.keys.empty()) return std::nullopt;
  if (part && !part->granted) return Step::acquire;
  if (signature_of(proxied) == learnt_.release) return Step::release;
  if (proxied.words[0] == "GET") return Step::check_owner;
  return std::nullopt;
}

void LockWatch::arrives(const std::shared_ptr<ProxiedCommand>& proxied) {
  auto* part = sender_of(*proxied);
  if (proxied->keys.empty() && !part && background_.size() < 1000)
    background_.insert(shape_of(*proxied));
  if (proxied->keys.empty() && background_.contains(shape_of(*proxied))) part = nullptr;
  proxied->tag = part ? part->actor.request : no_request;
  if (!part) return;
  ++part->commands;
  const auto step = step_of(*proxied, part);
  if (step && leaves_lock(*step) && !std::exchange(part->leaving, true)) {
    history_.write(part->actor, {history_.now(), Mark::leaving});
  }
  const bool under_lock = part->granted && proxied->keys.empty() && !holders_left().empty();
  if (under_lock && learnt_.work.empty()) learnt_.work = signature_of(*proxied);
  const bool works = under_lock && learnt_.work == signature_of(*proxied);
  const auto stop = part->stop;
  proxied->hold_reply = stop == Stop::commit_reply && works;
  proxied->hold_command = (stop == Stop::commit && works) ||
                          (stop == Stop::release && step == Step::release) ||
                          (stop == Stop::after_grant && (works || step == Step::release)) ||
                          (stop == Stop::last_command && part->commands == learnt_.commands);
  if (!proxied->hold_command && !proxied->hold_reply) return;
  part->held = proxied;
  part->stop = Stop::nowhere;
}

Actor LockWatch::actor_for(const ProxiedCommand& proxied, const LockKey& key,
                           const KeyChange& key_change) {
  const auto* part = tracked(proxied.tag);
  const bool buyers_key =
      part && (users_.empty() || (users_.contains(key) && users_[key] == part->actor.user));
  if (buyers_key) {
    if (grants(key_change)) users_[key] = part->actor.user;
    return part->actor;
  }
  const auto owner = owners_.find(key);
  if (!grants(key_change) && owner != owners_.end() && owner->second->actor.node == proxied.node)
    return owner->second->actor;
  if (!grants(key_change) && !removes(key_change)) return {};
  if (!users_.contains(key)) users_[key] = sale_.users + ++nameless_keys_;
  return {Role::holder, sale_.requests() + nameless_++, users_[key], proxied.node};
}

void LockWatch::has_run(const std::shared_ptr<ProxiedCommand>& proxied) {
  auto* part = tracked(proxied->tag);
  const auto reply = proxied->cut_off ? "no reply" : proxied->reply;
  if (part && proxied->keys.empty())
    history_.write(part->actor, {history_.now(), Mark::call, {}, text_of(*proxied), reply});
  for (std::size_t i = 0; i < proxied->keys.size(); ++i) {
    const LockKey key{proxied->database, proxied->keys[i]};
    const auto& key_change = proxied->key_changes[i];
    if (key_change.ttl_before == ttl_no_key && owners_.contains(key)) {
      // Its key has expired, or been written over. In the second case nothing was left behind.
      auto* last = owners_.extract(key).mapped();
      if (proxied->overwrote) last->gone = history_.now();
    }
    if (grants(key_change) && learnt_.acquire.empty()) learnt_.acquire = signature_of(*proxied);
    if (!part && key_change.ttl_before != ttl_no_key && signature_of(*proxied) == learnt_.acquire) {
      history_.write({Role::holder, sale_.requests() + nameless_++, 0, proxied->node},
                     {history_.now(), Mark::met});
    }
    const auto actor = actor_for(*proxied, key, key_change);
    if (actor.request == no_request) continue;
    history_.write(actor, {history_.now(), Mark::call, step_of(*proxied, part), text_of(*proxied),
                           reply, key_change});
    if (removes(key_change) && owners_.contains(key)) {
      owners_.extract(key).mapped()->gone = history_.now();
      if (actor.role == Role::request && learnt_.release.empty())
        learnt_.release = signature_of(*proxied);
    }
    if (grants(key_change))
      owners_[key] = &holders_.emplace_back(Holder{actor, key, history_.now()});
    if (!part || actor.role != Role::request || part->granted) continue;
    part->granted = grants(key_change);
    part->refused = key_change.ttl_before != ttl_no_key;
    if (part->granted || part->refused)
      history_.write(actor, {history_.now(), part->granted ? Mark::granted : Mark::met});
    if (part->granted && part->stop == Stop::grant_reply) {
      proxied->hold_reply = true;
      part->held = proxied;
    }
  }
}

void LockWatch::learn_from(const TrackedRequest& lone) {
  learnt_.works_under_lock = !learnt_.work.empty() || !lone.granted;
  learnt_.commands = lone.commands;
}

std::vector<LockWatch::Holder*> LockWatch::holders_left() {
  std::vector<Holder*> left;
  for (auto i = first_of_scene_; i < holders_.size(); ++i) {
    if (holders_[i].gone == never) left.push_back(&holders_[i]);
  }
  return left;
}

void LockWatch::end_scene() {
  for (const auto& part : tracked_) {
    // An unlock may trail the reply, so a request lasts until its key has been removed.
    auto end = part.replied;
    for (auto i = first_of_scene_; i < holders_.size(); ++i) {
      const auto& holder = holders_[i];
      if (holder.actor.request != part.actor.request) continue;
      end = std::max(end, holder.gone != never ? holder.gone : holder.granted);
    }
    history_.write_end(part.actor, end, part.told);
  }
  tracked_.clear();
  owners_.clear();
  users_.clear();
  first_of_scene_ = holders_.size();
}

}  // namespace seckill
