// A trace of a service: one race, and the order of its calls.
#pragma once

#include "cli/config/settings.h"
#include "sim/service/service_driver.h"

namespace seckill {

struct ServiceTraceFile {
  static constexpr int format = 1;

  // UsageError, naming the file, if it is damaged.
  static ServiceTraceFile read(const std::filesystem::path& file);
  std::string text() const;

  ServiceTrace trace;
  Settings config;  // those settings of the run that the schedule depends on
};

}  // namespace seckill
