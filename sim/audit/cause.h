// The registry of causes. A cause is a rule that matches evidence, and carries its own advice.
#pragma once

#include <algorithm>

#include "sim/audit/excerpt.h"
#include "store/base/messages.h"

namespace seckill {

// The first case of a finding, with the events around it. Pointers to its events compare by time.
struct Incident {
  Finding finding;
  const Case& its_case;
  const Excerpt& events;
  const RunSummary& summary;
  const Findings& all_found;

  // Whether both events changed the key of one lock.
  static bool on_same_lock(const ActorEvent& one, const ActorEvent& other) {
    const auto* first = one.event.key_change();
    const auto* second = other.event.key_change();
    return first && second &&
           first->lock_number(one.actor.user) == second->lock_number(other.actor.user);
  }

  // The request that did it; no_request if the history names none.
  int culprit() const { return its_case.requests.empty() ? no_request : its_case.requests.back(); }

  // The first event that passes the test, or null.
  template <class Test>
  const ActorEvent* first(Test test) const {
    const auto found = std::ranges::find_if(events, test);
    return found == events.end() ? nullptr : &*found;
  }
  // A request's first event of this kind.
  template <class Kind>
  const ActorEvent* first_of(int request) const {
    return first([&](const ActorEvent& one) {
      return request != no_request && one.actor.request == request && one.event.is<Kind>();
    });
  }
  // The operations of a request, and of its timer, that pass the test.
  template <class Test>
  std::vector<const ActorEvent*> operations_of(int request, Test test) const {
    std::vector<const ActorEvent*> found;
    for (const auto& one : events) {
      const auto* operation = one.event.as<Operation>();
      if (request != no_request && one.actor.request == request && operation &&
          std::invoke(test, *operation))
        found.push_back(&one);
    }
    return found;
  }
  template <class Test>
  const ActorEvent* first_operation(int request, Test test) const {
    const auto found = operations_of(request, test);
    return found.empty() ? nullptr : found.front();
  }
  // The first fault of a kind that passes the test, or null.
  const ActorEvent* first_fault(bool (*test)(FaultKind)) const {
    return first([&](const ActorEvent& one) {
      return one.event.is<Struck>() && test(one.event.as<Struck>()->fault);
    });
  }
};

inline const Operation& operation_in(const ActorEvent* one) {
  return std::get<Operation>(one->event.what);
}

struct Remedy {
  enum class Use : std::uint8_t {
    unless_it_fails,  // Where its flags cannot be tried, its advice is given without them.
    only_if_tried,
    always,  // It removes the finding from any sale, so it need not be tried.
  };

  Message advice;
  std::string flags = {};  // that try it on one of our own sales; empty if there are none
  Use use = Use::unless_it_fails;
};

struct Cause {
  std::string_view id;
  Message why;
  std::vector<Remedy> remedies;  // the best first
};

// A rule answers only if the evidence shows its cause. Each is defined in causes/.
using CauseRule = std::optional<Cause>(const Incident&);

// The answer of the first rule that has one, or else the cause `unknown`.
Cause cause_of(const Incident& incident);

}  // namespace seckill
