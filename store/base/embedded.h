// Files of the source tree that are built into the binary, so that it stands alone.
#pragma once

#include <span>
#include <string_view>

#include "store/base/error.h"
#include "store/base/names.h"

namespace seckill {

struct EmbeddedFile {
  std::string_view name;  // its path from the top of the source tree
  std::string_view text;
};

// Sorted by name. The definition is written by cmake/embed.cmake.
std::span<const EmbeddedFile> embedded_files();

inline std::string_view embedded(std::string_view name) {
  const auto* file = find_named(embedded_files(), name);
  if (!file) broken("a file that the code asks for is embedded");
  return file->text;
}

}  // namespace seckill
