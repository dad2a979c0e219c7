#pragma once

#include <string>
#include <string_view>

namespace seckill {

struct RedisAddress {
  std::string socket = {};  // a unix socket's path; if empty, host and port apply
  std::string host = {};
  int port = 6379;
  int database = 0;
  std::string user = {};
  std::string password = {};

  // Reads redis://[user:password@]host:port/db or unix://PATH. A UsageError never quotes the URL,
  // which may hold a password.
  static RedisAddress parse(std::string_view url);
  // The URL without its credentials: fit to print and to store.
  std::string shown() const;
};

}  // namespace seckill
