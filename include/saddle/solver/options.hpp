#pragma once

// The options of the Krylov methods and their preconditioners, and how a solve ended.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <saddle/core/config.hpp>

namespace saddle {

/// A solve has converged once |b - A x| <= max(relative_tolerance |b|, absolute_tolerance), in the
/// Euclidean norm.
struct krylov_tolerances {
  double relative_tolerance = 1e-6;
  double absolute_tolerance = 0;
};

/// The same tolerances, and the limits of a solve that waits.
struct krylov_options {
  double relative_tolerance = krylov_tolerances{}.relative_tolerance;
  double absolute_tolerance = krylov_tolerances{}.absolute_tolerance;
  size_type max_iterations = 1000;
  /// How many iterations are enqueued before the host waits to see whether they have stopped: by
  /// default 8, or 1 with a `costly_operator`. It never changes the result. The host executor looks
  /// after every one, which costs it nothing.
  std::optional<size_type> check_every = std::nullopt;
};

/// What `jacobi` divides by, and so which diagonal entries it accepts.
enum class jacobi_form : std::uint8_t {
  positive,  ///< the entry, which must be positive: for CG
  general,   ///< the entry, which may have any sign or be complex: for GMRES and BiCGStab
  absolute,  ///< its magnitude, which is positive for an indefinite matrix too: for MINRES
};

struct gmres_options {
  /// The most iterations between restarts, from 1 to 4,096. Each keeps a vector.
  size_type restart = 30;
  /// Lets the preconditioner change from call to call, at the cost of twice the vectors.
  bool flexible = false;
};

/// Why a solve stopped.
enum class krylov_status : std::uint8_t {
  converged,           ///< the true residual meets the tolerance
  iteration_limit,     ///< the iterations that were allowed were not enough
  stagnated,           ///< rounding, or GMRES's restarts, keep the true residual from falling
  indefinite,          ///< CG met a direction p with p' A p <= 0, so A is not positive definite
  bad_preconditioner,  ///< M r is not finite for a finite r; or, in CG and MINRES, r' M r <= 0
  not_finite,          ///< A, b or x holds a NaN or an infinity, or the iteration overflowed
  breakdown,           ///< A M is singular to working precision, or BiCGStab has diverged
};

/// The enumerator's name.
constexpr const char* to_string(krylov_status status) noexcept {
  constexpr std::array names{"converged",          "iteration_limit", "stagnated", "indefinite",
                             "bad_preconditioner", "not_finite",      "breakdown"};
  return names[static_cast<std::size_t>(status)];
}

struct [[nodiscard]] krylov_result {
  krylov_status status;
  /// How many steps x took.
  size_type iterations;
  /// |b - A x|, from a product with the x that is returned.
  double residual;
  /// After `bad_preconditioner`, the preconditioner's `first_bad_row`, if it has that call.
  std::optional<size_type> bad_row = std::nullopt;

  [[nodiscard]] constexpr bool converged() const noexcept {
    return status == krylov_status::converged;
  }
};

/// The outcome of `iterate`, as kept in the executor's memory. Its members are `krylov_result`'s.
struct krylov_summary {
  krylov_status status;
  size_type iterations;
  double residual;

  [[nodiscard]] SADDLE_HOST_DEVICE constexpr bool converged() const noexcept {
    return status == krylov_status::converged;
  }
};

using cg_options = krylov_options;
using cg_status = krylov_status;
using cg_result = krylov_result;

}  // namespace saddle
