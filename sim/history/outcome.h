#pragma once

#include <array>
#include <cstdint>

#include "store/base/names.h"

namespace seckill {

// What a buyer was told.
enum class Outcome : std::uint8_t {
  ordered,
  sold_out,
  repeat,
  lock_held,
  fenced_off,
  not_started,
  ended,
  refused,
  error,
  unknown,
  succeeded,
};

inline constexpr std::array<Named<Outcome>, 11> outcomes{{
    {Outcome::ordered, "ordered"},
    {Outcome::sold_out, "sold-out"},
    {Outcome::repeat, "repeat"},
    {Outcome::lock_held, "lock-held"},
    {Outcome::fenced_off, "fenced-off"},
    {Outcome::not_started, "not-started"},
    {Outcome::ended, "ended"},
    {Outcome::refused, "refused"},  // by a user's service, which does not say why
    {Outcome::error, "error"},
    {Outcome::unknown, "unknown"},      // no reply: the order may exist, or not
    {Outcome::succeeded, "succeeded"},  // of a request to a service that is not an order
}};

inline std::string_view name_of(Outcome outcome) { return row_of(outcomes, outcome).name; }

// A refusal is an answer.
constexpr bool is_answer(Outcome outcome) {
  return outcome != Outcome::error && outcome != Outcome::unknown;
}

struct BuyerReply {
  Outcome outcome = Outcome::unknown;
  std::int64_t order_id =
      0;  // with `ordered`; in a service's race, also of a row that a failed request wrote
};

}  // namespace seckill
