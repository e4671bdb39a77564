#pragma once

// What the sparse factorisations report.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <saddle/core/config.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/options.hpp>

namespace saddle {

// NOLINTNEXTLINE(performance-enum-size): as wide as a batch's status, and 0 on success like it.
enum class factor_status : int {
  verified,       ///< regular, with the right inertia; a solve tells its own backward error
  unverified,     ///< the planned pivots failed the probe; `factor` would search for better ones
  singular,       ///< to working precision; only `factor` can tell
  not_definite,   ///< Cholesky met a pivot that is not safely positive
  not_finite,     ///< the matrix holds a NaN or an infinity, or its factors overflowed
  not_symmetric,  ///< `refactor` was given a full matrix whose triangles differ; `factor` throws
  stale,          ///< there are no factors yet, or a graph from before a replan was replayed
};

/// The enumerator's name.
constexpr const char* to_string(factor_status status) noexcept {
  constexpr std::array names{"verified",   "unverified",    "singular", "not_definite",
                             "not_finite", "not_symmetric", "stale"};
  return names[static_cast<std::size_t>(status)];
}

/// The outcome of the last factorisation and the last solve, as kept in the executor's memory.
struct factor_summary {
  factor_status status;
  /// The factors' own if they are unverified. After any other failure of `refactor`, every
  /// eigenvalue counts as zero. An LU has none, and leaves all three counts at 0.
  kkt::inertia inertia;
  /// As in `solve_result`. NaN if the solution is, or if `solve_factored` does not refine.
  double backward_error;
};

struct factor_result {
  factor_status status;
  /// Whether the pivots changed, so that graphs must be captured again.
  bool replanned;
};

struct lu_result {
  factor_status status;
  /// As in `factor_result`.
  bool replanned;
  /// If the status is `singular`, a row that depends on others, or any one of some rows whose
  /// nonzeros lie in too few columns.
  std::optional<size_type> singular_row;
  /// Whether the places of the entries that are not zero suffice to make it singular.
  bool structurally_singular;
};

struct solve_result {
  /// max |b - A x| / max (|A| |x| + |b|), with A equilibrated. The worst of the right-hand sides.
  double backward_error;
  /// The most that any right-hand side took.
  int refinement_steps;
  /// As in `factor_result`.
  bool replanned;
};

/// What one call of a batch's `repair` did.
struct batch_repair {
  /// The members that now have verified factors of their own.
  size_type repaired;
  /// The members that proved singular.
  size_type singular;
};

/// The sizes of the present plan, which `analyse` knows before anything is factored.
struct factor_statistics {
  /// The method that was chosen; `automatic` stands for the caller's own permutation.
  ordering_method ordering;
  /// Of L with its diagonal, and of U if there is one, without the zeros that merged fronts store.
  size_type factor_entries;
  double flops;
  size_type fronts;
  size_type largest_front;
  /// The most fronts on a path from a leaf to a root.
  size_type levels;
  /// 2 x 2 pivots.
  size_type pairs;
  /// How often the pivots have changed since `analyse`.
  size_type replans;
  /// What the factors take: their values, and the tables that locate them.
  std::size_t factor_bytes;
  /// All that the solver holds in the executor's memory once it has factored.
  std::size_t bytes;
};

}  // namespace saddle
