// What happened in a sale, as every engine records it.
#pragma once

#include <optional>
#include <string_view>

#include "lockimpl/step.h"
#include "store/redis/redis.h"

namespace seckill {

inline constexpr int no_request = -1;

enum class Role : std::uint8_t {
  request,
  timer,     // acts for its request
  consumer,  // a node's; belongs to no request
  holder,    // in a user's service, some request that we cannot name, from its grant onwards
  harness,
};
inline constexpr std::array<Named<Role>, 5> roles{{{Role::request, "request"},
                                                   {Role::timer, "timer"},
                                                   {Role::consumer, "consumer"},
                                                   {Role::holder, "holder"},
                                                   {Role::harness, "harness"}}};

struct Actor {
  Role role = Role::harness;
  int request = no_request;
  int user = 0;  // also names the lock: all that touch one key have one user
  int node = 0;
  int thread = 0;
};

enum class Mark : std::uint8_t {
  begin,
  call,     // `text` went to a store, and `result` came back
  met,      // found the lock held
  granted,  // was given the lock
  leaving,  // a holder reached check-owner or release
  end,      // `text` is the outcome, and `result` the order's id
  fault,    // `text` is its kind; it struck this actor before `step`
  cut,      // a replica stopped following its master
  resume,   // a stalled thread or node goes on
  expire,   // the harness ended a lease early, and `text` says which
};
inline constexpr std::array<Named<Mark>, 10> marks{{{Mark::begin, "begin"},
                                                    {Mark::call, "call"},
                                                    {Mark::met, "met"},
                                                    {Mark::granted, "granted"},
                                                    {Mark::leaving, "leaving"},
                                                    {Mark::end, "end"},
                                                    {Mark::fault, "fault"},
                                                    {Mark::cut, "cut"},
                                                    {Mark::resume, "resume"},
                                                    {Mark::expire, "expire"}}};

// Its texts are borrowed.
struct Event {
  Duration at{};  // since the sale began; for a call, when its reply came
  Mark mark = Mark::call;
  std::optional<Step> step = {};
  std::string_view text = {};
  std::string_view result = {};
  // On a command that names the lock's key. On `cut`, and on a fault that strikes Redis, it gives
  // the master and the place in that master's sequence.
  std::optional<KeyChange> key_change = {};
  std::optional<std::int64_t> stock = {};  // as a call on the ledger left it
};

}  // namespace seckill
