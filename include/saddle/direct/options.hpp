#pragma once

// The options of the sparse factorisations.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include <saddle/core/config.hpp>

namespace saddle {

/// How the unknowns are ordered to limit fill.
enum class ordering_method : std::uint8_t {
  automatic,  ///< minimum degree, and nested dissection too where it may be faster
  minimum_degree,
  nested_dissection,
};

/// When `factor` and `solve` search for pivots, which they do on the host.
enum class pivot_search : std::uint8_t {
  if_needed,  ///< when the planned pivots fail
  always,     ///< for every matrix that `factor` is given
  never,      ///< and solves go on with factors that are unverified
};

/// Four units of rounding, which is about what taking a residual loses.
inline constexpr double settled_backward_error = 0x1p-51;

struct cholesky_options {
  ordering_method ordering = ordering_method::automatic;
  /// The most steps of iterative refinement in a solve; 0 turns it off.
  int refinement_steps = 3;
  /// The backward error at which refinement stops.
  double refinement_tolerance = settled_backward_error;
  /// `factor` throws rather than hold more bytes than this in the executor's memory.
  std::size_t memory_limit = std::numeric_limits<std::size_t>::max();
};

struct ldlt_options {
  ordering_method ordering = ordering_method::automatic;
  /// The most steps of iterative refinement in a solve; 0 turns it off.
  int refinement_steps = 3;
  /// The backward error at which refinement stops.
  double refinement_tolerance = settled_backward_error;
  /// `factor` throws rather than hold more bytes than this in the executor's memory.
  std::size_t memory_limit = std::numeric_limits<std::size_t>::max();
  pivot_search pivoting = pivot_search::if_needed;
  /// The first so many unknowns are expected to have positive pivots and the rest negative ones, as
  /// in a KKT matrix. It only gives a sign to pivots that vanish, which otherwise take their
  /// diagonal entry's, or minus where that is zero.
  std::optional<size_type> positive_count = std::nullopt;
  /// For [H A'; A -G] with H and G positive definite, which can be factored in any order. It saves
  /// the scaling, the probe and every search, and replaces no pivot. The factors stay `unverified`,
  /// and solves go on with them, so the caller must check the residual.
  bool quasidefinite = false;
};

struct lu_options {
  ordering_method ordering = ordering_method::automatic;
  /// The most steps of iterative refinement in a solve; 0 turns it off.
  int refinement_steps = 3;
  /// The backward error at which refinement stops.
  double refinement_tolerance = settled_backward_error;
  /// `factor` throws rather than hold more bytes than this in the executor's memory.
  std::size_t memory_limit = std::numeric_limits<std::size_t>::max();
  pivot_search pivoting = pivot_search::if_needed;
  /// `refactor` skips the probe if no pivot is small and no entry has grown. That is faster, but
  /// verifies a singular matrix that has no small pivot. Batches ignore it.
  bool screen_first = false;
};

}  // namespace saddle
