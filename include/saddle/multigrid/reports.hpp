#pragma once

// What multigrid says of its levels, and of a matrix that it cannot serve.

#include <array>
#include <cstddef>
#include <cstdint>

#include <saddle/core/config.hpp>

namespace saddle {

/// What a cycle does on a level.
enum class level_method : std::uint8_t {
  coarsened,  ///< smooths, and corrects from the next level
  inverted,   ///< multiplies by a dense inverse; the last level
  smoothed,   ///< only smooths; the last level, which was too large to invert and would not coarsen
};

/// The enumerator's name.
constexpr const char* to_string(level_method method) noexcept {
  constexpr std::array names{"coarsened", "inverted", "smoothed"};
  return names[static_cast<std::size_t>(method)];
}

/// Rows and entries count scalars, stored zeros included.
struct multigrid_level {
  size_type row_count;
  size_type entry_count;
  int block_size;
  level_method method;

  friend bool operator==(const multigrid_level&, const multigrid_level&) = default;
};

enum class multigrid_status : std::uint8_t {
  ready,
  bad_diagonal,  ///< a diagonal entry or block is absent, or is not positive definite
  not_finite,    ///< the matrix holds a NaN or an infinity, or a level overflowed
};

/// The enumerator's name.
constexpr const char* to_string(multigrid_status status) noexcept {
  constexpr std::array names{"ready", "bad_diagonal", "not_finite"};
  return names[static_cast<std::size_t>(status)];
}

struct [[nodiscard]] multigrid_diagnosis {
  multigrid_status status = multigrid_status::ready;
  /// The first row at fault, or -1 if none is. A value that is not finite may be in a later row of
  /// the same node.
  size_type row = -1;

  [[nodiscard]] constexpr bool ready() const noexcept { return status == multigrid_status::ready; }

  friend bool operator==(const multigrid_diagnosis&, const multigrid_diagnosis&) = default;
};

}  // namespace saddle
