// As much of Redis's wire protocol as the proxy must understand. Commands are the same in RESP2 and
// RESP3; replies are passed on as bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace seckill {

// Reads one command, an array of strings or an inline line, from the start of `bytes`, and returns
// its length. Nothing if more bytes are needed. What Redis would refuse is returned with no words,
// to be passed on for Redis to refuse.
std::optional<std::size_t> read_command(std::string_view bytes,
                                        std::vector<std::string_view>& words);

// Short text for the reply at the start of `bytes`.
std::string describe_reply(std::string_view bytes);

// Takes the reply to a PING, which is `echo`, out of a stream of replies. False if it has yet to
// come.
bool remove_echo(std::string& bytes, std::string_view echo);
// How many bytes at the end could be the start of that reply.
std::size_t start_of_echo_at_end(std::string_view bytes, std::string_view echo);

}  // namespace seckill
