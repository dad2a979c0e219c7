// The service driver: someone else's processes, seen through HTTP and a Redis proxy.
#pragma once

#include <functional>

#include "sim/history/run_record.h"
#include "sim/sale/sale.h"

namespace seckill {

// A service file. docs/service.md describes each key.
struct Service {
  std::filesystem::path folder;  // where its commands run
  std::string start, lock_keys;
  std::map<std::string, std::string> environment;
  Duration start_timeout = std::chrono::seconds(45);

  std::string method, path, body;
  std::map<std::string, std::string> headers;
  std::string success, order_id;    // JSON pointers
  std::vector<std::string> tokens;  // by buyer; if empty, their numbers serve

  std::string reset, seed_redis, orders, stock;
};

// Of the sale it takes the nodes, buyers, attempts, stock, faults and max-lockout.
RunRecord run_service(const Service& service, const Sale& sale, const std::string& redis_server,
                      const std::function<void(int finished, int requests)>& progress);

}  // namespace seckill
