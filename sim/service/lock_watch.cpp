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

Event event_of(Duration at, const ProxiedCommand& proxied, std::optional<Step> step,
               const std::optional<KeyChange>& change) {
  auto answer = proxied.failed ? Answer::failed : Answer::done;
  if (proxied.cut_off) answer = Answer::lost;
  return {
      at,
      redis_operation(step, text_of(proxied), proxied.cut_off ? "" : proxied.reply, answer, change),
      step};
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
      tracked_, request, [](const TrackedRequest& sender) { return sender.actor.request; });
  return found == tracked_.end() ? nullptr : &*found;
}

// A command's node names its request, unless there is only one node and victim and rival share it.
// Then we pick the one that is not held. If neither is, we pick the later: if either of them has
// the lock, the later one has, so a wrong guess never makes a correct unlock look foreign.
TrackedRequest* LockWatch::sender_of(const ProxiedCommand& proxied) {
  TrackedRequest* best = nullptr;
  for (auto& sender : tracked_) {
    if (sender.actor.node != proxied.node) continue;
    const auto rank = [](const TrackedRequest& one) {
      return std::pair(!one.is_held(), one.granted || one.replied == never);
    };
    if (!best || rank(sender) >= rank(*best)) best = &sender;
  }
  return best;
}

std::optional<Step> LockWatch::step_of(const ProxiedCommand& proxied,
                                       const TrackedRequest* sender) const {
  if (proxied.keys.empty()) return std::nullopt;
  if (sender && !sender->granted) return Step::acquire;
  if (signature_of(proxied) == learnt_.release) return Step::release;
  if (proxied.words[0] == "GET") return Step::check_owner;
  return std::nullopt;
}

void LockWatch::arrives(const std::shared_ptr<ProxiedCommand>& proxied) {
  auto* sender = sender_of(*proxied);
  if (proxied->keys.empty() && !sender && background_.size() < 1000)
    background_.insert(shape_of(*proxied));
  if (proxied->keys.empty() && background_.contains(shape_of(*proxied))) sender = nullptr;
  proxied->tag = sender ? sender->actor.request : no_request;
  if (!sender) return;
  ++sender->commands;
  const auto step = step_of(*proxied, sender);
  if (step && leaves_lock(*step) && !std::exchange(sender->leaving, true)) {
    history_.write(sender->actor, {history_.now(), Leaving{}});
  }
  const bool under_lock = sender->granted && proxied->keys.empty() && !holders_left().empty();
  if (under_lock && learnt_.work.empty()) learnt_.work = signature_of(*proxied);
  const bool works = under_lock && learnt_.work == signature_of(*proxied);
  const auto stop = sender->stop;
  proxied->hold_reply = stop == Stop::commit_reply && works;
  proxied->hold_command = (stop == Stop::commit && works) ||
                          (stop == Stop::release && step == Step::release) ||
                          (stop == Stop::after_grant && (works || step == Step::release)) ||
                          (stop == Stop::last_command && sender->commands == learnt_.commands);
  if (!proxied->hold_command && !proxied->hold_reply) return;
  sender->held = proxied;
  sender->stop = Stop::nowhere;
}

Actor LockWatch::actor_for(const ProxiedCommand& proxied, const LockKey& key,
                           const KeyChange& key_change) {
  const auto* sender = tracked(proxied.tag);
  const bool buyers_key =
      sender && (users_.empty() || (users_.contains(key) && users_[key] == sender->actor.user));
  if (buyers_key) {
    if (key_change.took_key()) users_[key] = sender->actor.user;
    return sender->actor;
  }
  const auto owner = owners_.find(key);
  if (!key_change.took_key() && owner != owners_.end() && owner->second->actor.node == proxied.node)
    return owner->second->actor;
  if (!key_change.took_key() && !key_change.removed_key()) return {};
  if (!users_.contains(key)) users_[key] = sale_.users + ++nameless_keys_;
  return {Role::holder, sale_.requests() + nameless_++, users_[key], proxied.node};
}

void LockWatch::has_run(const std::shared_ptr<ProxiedCommand>& proxied) {
  auto* sender = tracked(proxied->tag);
  if (sender && proxied->keys.empty())
    history_.write(sender->actor, event_of(history_.now(), *proxied, {}, {}));
  for (std::size_t i = 0; i < proxied->keys.size(); ++i) {
    const LockKey key{proxied->database, proxied->keys[i]};
    const auto& key_change = proxied->key_changes[i];
    const bool taken_over = key_change.value == ValueChange::taken_over;
    const bool met_holder = key_change.existed() && !taken_over;
    if (!met_holder && owners_.contains(key)) {
      // Its key has expired, or been written over. In the second case nothing was left behind.
      auto* last = owners_.extract(key).mapped();
      if (taken_over) last->gone = history_.now();
    }
    if (key_change.took_key() && learnt_.acquire.empty()) learnt_.acquire = signature_of(*proxied);
    if (!sender && met_holder && signature_of(*proxied) == learnt_.acquire) {
      history_.write({Role::holder, sale_.requests() + nameless_++, 0, proxied->node},
                     {history_.now(), MetHeldLock{}});
    }
    const auto actor = actor_for(*proxied, key, key_change);
    if (actor.request == no_request) continue;
    history_.write(actor,
                   event_of(history_.now(), *proxied, step_of(*proxied, sender), key_change));
    if (key_change.removed_key() && owners_.contains(key)) {
      owners_.extract(key).mapped()->gone = history_.now();
      if (actor.role == Role::request && learnt_.release.empty())
        learnt_.release = signature_of(*proxied);
    }
    if (key_change.took_key())
      owners_[key] = &holders_.emplace_back(Holder{actor, key, history_.now()});
    if (!sender || actor.role != Role::request || sender->granted) continue;
    sender->granted = key_change.took_key();
    sender->refused = met_holder;
    if (sender->granted || sender->refused)
      history_.write(actor,
                     {history_.now(), sender->granted ? Event::What(Granted{}) : MetHeldLock{}});
    if (sender->granted && sender->stop == Stop::grant_reply) {
      proxied->hold_reply = true;
      sender->held = proxied;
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
  for (const auto& sender : tracked_) {
    // An unlock may trail the reply, so a request lasts until its key has been removed.
    auto end = sender.replied;
    for (auto i = first_of_scene_; i < holders_.size(); ++i) {
      const auto& holder = holders_[i];
      if (holder.actor.request != sender.actor.request) continue;
      end = std::max(end, holder.gone != never ? holder.gone : holder.granted);
    }
    history_.write(sender.actor, {end, Ended{sender.told}});
  }
  tracked_.clear();
  owners_.clear();
  users_.clear();
  first_of_scene_ = holders_.size();
}

}  // namespace seckill
