#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/direct/options.hpp>

namespace saddle::detail::direct {

enum class matrix_kind : std::uint8_t { definite, quasidefinite, indefinite, nonsymmetric };

/// What a solver's calls are named in its messages.
struct call_names {
  const char* solver;
  const char* analyse;
  const char* statistics;
  const char* factor;
  const char* inertia;
  const char* solve;
  const char* refactor;
  const char* solve_factored;
  const char* summary;
  const char* batch;
};

// clang-format off
#define SADDLE_DETAIL_CALLS_OF(solver)                                                        \
  call_names{solver, solver "::analyse", solver "::statistics", solver "::factor",            \
             solver "::inertia", solver "::solve", solver "::refactor",                       \
             solver "::solve_factored", solver "::summary", solver "::batch"}
// clang-format on
inline constexpr call_names cholesky_calls = SADDLE_DETAIL_CALLS_OF("sparse_cholesky");
inline constexpr call_names ldlt_calls = SADDLE_DETAIL_CALLS_OF("sparse_ldlt");
inline constexpr call_names lu_calls = SADDLE_DETAIL_CALLS_OF("sparse_lu");
#undef SADDLE_DETAIL_CALLS_OF

/// Cholesky is LDL^T with no scaling, no replaced pivot and no probe.
struct settings {
  matrix_kind kind;
  const call_names* calls;
  ldlt_options options;
  /// As in `lu_options`.
  bool screen_first = false;

  [[nodiscard]] bool is_definite() const { return kind == matrix_kind::definite; }
  [[nodiscard]] bool needs_pivoting() const { return kind >= matrix_kind::indefinite; }
  [[nodiscard]] bool may_search() const {
    return needs_pivoting() && options.pivoting != pivot_search::never;
  }
  [[nodiscard]] bool accepts_unverified() const { return !may_search(); }
};

/// Inlined, it makes GCC 12 warn that an empty `positive_count` is read.
[[gnu::noinline]] inline settings checked(const settings& given) {
  // A solve enqueues every step, and an error that halves each time is soon at rounding.
  constexpr int most_steps = 64;
  const char* const call = given.calls->solver;
  const ldlt_options& options = given.options;
  require(options.ordering <= ordering_method::nested_dissection, call,
          ": ordering is not an ordering_method, but ", static_cast<int>(options.ordering));
  require(options.pivoting <= pivot_search::never, call, ": pivoting is not a pivot_search, but ",
          static_cast<int>(options.pivoting));
  require(options.refinement_steps >= 0 && options.refinement_steps <= most_steps, call,
          ": refinement_steps must be from 0 to ", most_steps, ", but is ",
          options.refinement_steps);
  require(options.refinement_tolerance >= 0 && options.refinement_tolerance < 1, call,
          ": refinement_tolerance must be at least 0 and below 1, but is ",
          options.refinement_tolerance);
  require(!options.quasidefinite || options.pivoting != pivot_search::always, call,
          ": a quasidefinite matrix is never searched for pivots, but pivoting is always");
  if (options.positive_count) {
    require(*options.positive_count >= 0, call, ": positive_count must not be negative, but is ",
            *options.positive_count);
  }
  return given;
}

inline settings settings_of(const ldlt_options& options) {
  const auto kind = options.quasidefinite ? matrix_kind::quasidefinite : matrix_kind::indefinite;
  return checked({kind, &ldlt_calls, options});
}

inline settings settings_of(const cholesky_options& options) {
  const ldlt_options as_ldlt{options.ordering, options.refinement_steps,
                             options.refinement_tolerance, options.memory_limit};
  return checked({matrix_kind::definite, &cholesky_calls, as_ldlt});
}

inline settings settings_of(const lu_options& options) {
  const ldlt_options as_ldlt{options.ordering, options.refinement_steps,
                             options.refinement_tolerance, options.memory_limit, options.pivoting};
  return checked({matrix_kind::nonsymmetric, &lu_calls, as_ldlt, options.screen_first});
}

}  // namespace saddle::detail::direct
