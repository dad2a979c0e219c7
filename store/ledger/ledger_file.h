// The ledger's file format.
#pragma once

#include <filesystem>

#include "store/ledger/ledger.h"

namespace seckill {

inline constexpr int ledger_format = 1;  // PRAGMA user_version
// PRAGMA application_id, which is these four letters at this offset in the file.
inline constexpr std::string_view ledger_signature = "SKSM";
inline constexpr std::size_t ledger_signature_offset = 68;

// Writes a new ledger that holds `state`.
void create_ledger(const std::filesystem::path& path, const LedgerState& state, bool unique_index);
// Before a sale: lets readers and a writer work at once.
void share_ledger(const std::filesystem::path& path);
// After it: leaves a single file, which can be read without write access.
void seal_ledger(const std::filesystem::path& path);
// Never changes the file. UsageError if it is not a ledger that this release can read.
LedgerState read_ledger(const std::filesystem::path& path);

}  // namespace seckill
