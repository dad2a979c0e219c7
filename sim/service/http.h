#pragma once

#include <memory>

#include "sim/service/service.h"

namespace seckill {

struct Response {
  int request = 0;
  long status = 0;   // 0 if no whole reply came
  std::string body;  // or why not
  bool timed_out = false;
};

// Sends buyers' requests side by side, to 127.0.0.1 only. Each has a connection of its own, so
// none is ever sent twice. It has no thread: it works only within poll().
class HttpClient {
 public:
  explicit HttpClient(const Service& service);
  HttpClient(const HttpClient&) = delete;
  ~HttpClient();

  void send(int request, int user, int port);
  // Returns at once, with the responses that have come.
  std::vector<Response> poll();
  int in_flight() const { return static_cast<int>(transfers_.size()); }

 private:
  struct Transfer;

  const Service& service_;
  std::unique_ptr<void, void (*)(void*)> multi_;
  std::map<void*, std::unique_ptr<Transfer>> transfers_;
};

}  // namespace seckill
