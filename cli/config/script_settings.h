// The settings that give a sale the user's own Lua.
#pragma once

#include "cli/config/setting_reader.h"
#include "sim/sale/sale.h"

namespace seckill {

// The sale's lock and flow must have been read.
void read_scripts(const SettingReader& in, Sale& sale);
// Adds each script, with its source and the way that it is called.
void describe_scripts(const SettingReader& in, const Sale& sale, Settings& all);

}  // namespace seckill
