#include "tests/fuzz/conversation.h"

namespace seckill {
namespace {

// Everything that the relay learns from a protocol.
struct Observed {
  std::string to_server, to_client, labels;
  bool operator==(const Observed&) const = default;
};

bool take_request(Protocol& protocol, std::string_view& bytes, Observed& seen) {
  const auto request = protocol.from_client(bytes);
  if (!request) return false;
  seen.to_server += request->to_server;
  seen.to_client += request->to_client;
  if (const auto& call = request->call) {
    require(call->text.size() <= 3 * longest_shown_text, "a call's text is bounded");
    seen.labels += call->text + call->signature + call->effect.table + call->effect.lock;
  }
  return true;
}

bool take_reply(Protocol& protocol, std::string_view& bytes, Observed& seen) {
  const auto piece = protocol.from_server(bytes);
  if (!piece) return false;
  seen.to_client += piece->to_client;
  if (const auto& result = piece->ends_reply)
    seen.labels += result->reply + std::to_string(result->rows);
  return true;
}

using TakeMessage = bool (*)(Protocol&, std::string_view&, Observed&);

void take_all(TakeMessage take, Protocol& protocol, std::string& received, Observed& seen) {
  // In a block of its exact size, AddressSanitizer sees a read past the end or after the call.
  const std::vector<char> block(received.begin(), received.end());
  std::string_view bytes(block.data(), block.size());
  for (auto before = bytes.size(); take(protocol, bytes, seen); before = bytes.size())
    require(bytes.size() < before, "a message takes some bytes, or the relay would spin");
  received = bytes;
}

Observed play(Protocol& protocol, std::string_view turns, std::size_t piece_size) {
  constexpr std::array<TakeMessage, 2> takers{take_request, take_reply};
  std::array<std::string, 2> received;
  Observed seen;
  try {
    for (std::size_t side = 0; !turns.empty(); side = 1 - side) {
      const auto turn = turns.substr(0, turns.find(end_of_turn));
      turns.remove_prefix(std::min(turns.size(), turn.size() + end_of_turn.size()));
      for (std::size_t at = 0; at < turn.size(); at += piece_size) {
        received.at(side) += turn.substr(at, piece_size);
        take_all(takers.at(side), protocol, received.at(side), seen);
      }
    }
  } catch (const ProtocolError& refusal) {
    seen.labels += refusal.what();
  }
  return seen;
}

}  // namespace

void check_conversation(const std::function<std::unique_ptr<Protocol>()>& make,
                        std::span<const std::uint8_t> input, Splits splits) {
  if (input.empty()) return;
  const std::string turns(input.begin() + 1, input.end());
  const auto in_pieces = play(*make(), turns, std::size_t{1} + input.front());
  if (splits == Splits::must_not_show)
    require(in_pieces == play(*make(), turns, turns.size()), "a split makes no difference");
}

}  // namespace seckill
