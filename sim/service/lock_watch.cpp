#include "sim/service/lock_watch.h"

#include <algorithm>

#include "store/text.h"

namespace seckill {
namespace {

using Stop = Part::Stop;

// The same for every use of one command or script.
std::string signature_of(const Passage& passage) {
  const auto& words = passage.words;
  if (words[0] == "MULTI") return describe(Command(words));
  if (words.size() < 2) return words[0];
  if (words[0] == "EVAL") return sha1_hex(words[1]);
  return words[0] == "EVALSHA" || words[0] == "FCALL" ? lower(words[1]) : words[0];
}

// A command with its key, but for the numbers in it.
std::string shape_of(const Passage& passage) {
  auto key =
      passage.words.size() > 1 && !passage.words[0].starts_with("EVAL") ? passage.words[1] : "";
  std::erase_if(key, [](char c) { return c >= '0' && c <= '9'; });
  return signature_of(passage) + " " + key;
}

bool grants(const Probe& probe) {
  return probe.ttl_before == ttl_no_key && probe.ttl_after != ttl_no_key;
}
bool removes(const Probe& probe) {
  return probe.ttl_before != ttl_no_key && probe.ttl_after == ttl_no_key;
}

}  // namespace

std::string text_of(const Passage& passage) {
  auto words = passage.words;
  if (words[0].starts_with("EVAL") && words.size() > 1)
    words[1] = "<" + signature_of(passage).substr(0, 7) + ">";
  return describe(Command(std::move(words)));
}

Part* LockWatch::part_of(int request) {
  const auto found =
      std::ranges::find(parts_, request, [](const Part& part) { return part.actor.request; });
  return found == parts_.end() ? nullptr : &*found;
}

// Victim and rival share a node only if there is just one. The one that can move is then meant, and
// if both can, the later: it has the lock if either has, so doubt never leads to an accusation.
Part* LockWatch::part_behind(const Passage& passage) {
  Part* best = nullptr;
  for (auto& part : parts_) {
    if (part.actor.node != passage.node) continue;
    const auto rank = [](const Part& one) {
      return std::pair(!one.is_held(), one.granted || one.replied == never);
    };
    if (!best || rank(part) >= rank(*best)) best = &part;
  }
  return best;
}

std::optional<Step> LockWatch::step_of(const Passage& passage, const Part* part) const {
  if (passage.keys.empty()) return std::nullopt;
  if (part && !part->granted) return Step::acquire;
  if (signature_of(passage) == habits_.release) return Step::release;
  if (passage.words[0] == "GET") return Step::check_owner;
  return std::nullopt;
}

void LockWatch::arrives(const std::shared_ptr<Passage>& passage) {
  auto* part = part_behind(*passage);
  if (passage->keys.empty() && !part && background_.size() < 1000)
    background_.insert(shape_of(*passage));
  if (passage->keys.empty() && background_.contains(shape_of(*passage))) part = nullptr;
  passage->tag = part ? part->actor.request : no_request;
  if (!part) return;
  ++part->commands;
  const auto step = step_of(*passage, part);
  if (step && leaves_lock(*step) && !std::exchange(part->leaving, true)) {
    scribe_.write(part->actor, {scribe_.now(), Mark::leaving});
  }
  const bool under_lock = part->granted && passage->keys.empty() && !holders_left().empty();
  if (under_lock && habits_.work.empty()) habits_.work = signature_of(*passage);
  const bool works = under_lock && habits_.work == signature_of(*passage);
  const auto stop = part->stop;
  passage->hold_reply = stop == Stop::commit_reply && works;
  passage->hold_command = (stop == Stop::commit && works) ||
                          (stop == Stop::release && step == Step::release) ||
                          (stop == Stop::after_grant && (works || step == Step::release)) ||
                          (stop == Stop::last_command && part->commands == habits_.commands);
  if (!passage->hold_command && !passage->hold_reply) return;
  part->held = passage;
  part->stop = Stop::nowhere;
}

Actor LockWatch::actor_for(const Passage& passage, const LockKey& key, const Probe& probe) {
  const auto* part = part_of(passage.tag);
  const bool buyers_key =
      part && (users_.empty() || (users_.contains(key) && users_[key] == part->actor.user));
  if (buyers_key) {
    if (grants(probe)) users_[key] = part->actor.user;
    return part->actor;
  }
  const auto owner = owners_.find(key);
  if (!grants(probe) && owner != owners_.end() && owner->second->actor.node == passage.node)
    return owner->second->actor;
  if (!grants(probe) && !removes(probe)) return {};
  if (!users_.contains(key)) users_[key] = sale_.users + ++nameless_keys_;
  return {Role::holder, sale_.requests() + nameless_++, users_[key], passage.node};
}

void LockWatch::has_run(const std::shared_ptr<Passage>& passage) {
  auto* part = part_of(passage->tag);
  const auto reply = passage->cut_off ? "no reply" : passage->reply;
  if (part && passage->keys.empty())
    scribe_.write(part->actor, {scribe_.now(), Mark::call, {}, text_of(*passage), reply});
  for (std::size_t i = 0; i < passage->keys.size(); ++i) {
    const LockKey key{passage->database, passage->keys[i]};
    const auto& probe = passage->probes[i];
    if (probe.ttl_before == ttl_no_key && owners_.contains(key)) {
      // Its key has expired, or been written over. In the second case nothing was left behind.
      auto* last = owners_.extract(key).mapped();
      if (passage->overwrote) last->gone = scribe_.now();
    }
    if (grants(probe) && habits_.acquire.empty()) habits_.acquire = signature_of(*passage);
    if (!part && probe.ttl_before != ttl_no_key && signature_of(*passage) == habits_.acquire) {
      scribe_.write({Role::holder, sale_.requests() + nameless_++, 0, passage->node},
                    {scribe_.now(), Mark::met});
    }
    const auto actor = actor_for(*passage, key, probe);
    if (actor.request == no_request) continue;
    scribe_.write(actor, {scribe_.now(), Mark::call, step_of(*passage, part), text_of(*passage),
                          reply, probe});
    if (removes(probe) && owners_.contains(key)) {
      owners_.extract(key).mapped()->gone = scribe_.now();
      if (actor.role == Role::request && habits_.release.empty())
        habits_.release = signature_of(*passage);
    }
    if (grants(probe)) owners_[key] = &holders_.emplace_back(Holder{actor, key, scribe_.now()});
    if (!part || actor.role != Role::request || part->granted) continue;
    part->granted = grants(probe);
    part->refused = probe.ttl_before != ttl_no_key;
    if (part->granted || part->refused)
      scribe_.write(actor, {scribe_.now(), part->granted ? Mark::granted : Mark::met});
    if (part->granted && part->stop == Stop::grant_reply) {
      passage->hold_reply = true;
      part->held = passage;
    }
  }
}

void LockWatch::learn_from(const Part& lone) {
  habits_.works_under_lock = !habits_.work.empty() || !lone.granted;
  habits_.commands = lone.commands;
}

std::vector<LockWatch::Holder*> LockWatch::holders_left() {
  std::vector<Holder*> left;
  for (auto i = first_of_scene_; i < holders_.size(); ++i) {
    if (holders_[i].gone == never) left.push_back(&holders_[i]);
  }
  return left;
}

void LockWatch::dismiss() {
  for (const auto& part : parts_) {
    // An unlock may trail the reply, so a request lasts until its key has been removed.
    auto end = part.replied;
    for (auto i = first_of_scene_; i < holders_.size(); ++i) {
      const auto& holder = holders_[i];
      if (holder.actor.request != part.actor.request) continue;
      end = std::max(end, holder.gone != never ? holder.gone : holder.granted);
    }
    scribe_.write_end(part.actor, end, part.told);
  }
  parts_.clear();
  owners_.clear();
  users_.clear();
  first_of_scene_ = holders_.size();
}

}  // namespace seckill
