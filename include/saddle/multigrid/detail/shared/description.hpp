#pragma once

#include <iomanip>
#include <locale>
#include <sstream>
#include <string>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/multigrid/reports.hpp>

namespace saddle::detail::amg {

inline double operator_complexity(const std::vector<multigrid_level>& levels) {
  if (levels.empty() || levels.front().entry_count == 0) {
    return 1;
  }
  size_type entries = 0;
  for (const multigrid_level& level : levels) {
    entries += level.entry_count;
  }
  return static_cast<double>(entries) / static_cast<double>(levels.front().entry_count);
}

inline std::string describe(const std::vector<multigrid_level>& levels) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const auto line = [&](auto level, auto rows, auto entries, auto block, auto method) {
    text << std::setw(5) << level << std::setw(12) << rows << std::setw(14) << entries
         << std::setw(7) << block << "  " << method << '\n';
  };
  line("level", "rows", "entries", "block", "method");
  for (int depth = 0; const multigrid_level& level : levels) {
    line(depth++, level.row_count, level.entry_count, level.block_size, to_string(level.method));
  }
  text << "operator complexity " << std::fixed << std::setprecision(2)
       << operator_complexity(levels) << '\n';
  return text.str();
}

}  // namespace saddle::detail::amg
