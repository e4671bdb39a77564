#pragma once

// Many sparse matrices of one pattern, factored side by side with one solver's pivots.

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/batch/checked_batch.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle {

/// The members that a call works on: those whose byte in a view is not 0, or by default all.
template <memory_space Space>
struct member_mask {
  member_mask() = default;

  template <std::integral Byte>
    requires(sizeof(Byte) == 1)
  member_mask(array_view<Byte, Space> bytes)
      : flags{std::in_place, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()} {}

  template <std::integral Byte>
    requires(sizeof(Byte) == 1)
  member_mask(per_scenario<Byte, Space> bytes) : member_mask{bytes.values} {}

  std::optional<array_view<const unsigned char, Space>> flags;
};

/// What `batch` gives, of a `sparse_lu` or of a `symmetric_solver`. Values, right-hand sides and
/// solutions are packed member after member. It has the solver's options, keeps no pointer to the
/// solver or to the caller's arrays, and serves one call at a time.
///
/// A member that fails disturbs no other. A member's bits repeat on one kind of executor, whatever
/// its place, the batch's size and the host's thread count. Move-only.
template <class Solver>
class solver_batch {
  using checked = detail::direct::batch::checked_batch<typename Solver::solver>;

 public:
  using value_type = typename Solver::value_type;
  using space = typename Solver::space;

  /// Factors and checks each active member, and writes its `factor_status`, which is 0 on success.
  /// That ends any repair of it. The others keep their factors and their `status`. Only enqueues:
  /// no wait and no allocation.
  template <executor_for<space> Executor>
  SADDLE_PER_TARGET void refactor(const Executor& exec, array_view<const value_type, space> values,
                                  array_view<int, space> status,
                                  const member_mask<space>& active = {}) {
    constexpr const char* call = "solver_batch::refactor";
    get(call).refactor(exec, values, status, active.flags, call);
  }

  /// Solves and refines for each active member, and leaves the others' solutions alone. A member
  /// that failed gets NaN. `rhs` and `solutions` may be one array. Only enqueues: no wait and no
  /// allocation.
  template <executor_for<space> Executor>
  SADDLE_PER_TARGET void solve_factored(const Executor& exec,
                                        array_view<const value_type, space> rhs,
                                        array_view<value_type, space> solutions,
                                        const member_mask<space>& active = {}) {
    get(solve_call).solve(exec, rhs, solutions, matrix_form::as_stored, active.flags, solve_call);
  }

  /// The same for LU, with each matrix's transpose or conjugate transpose if asked.
  template <executor_for<space> Executor>
    requires(!checked::is_symmetric)
  SADDLE_PER_TARGET void solve_factored(const Executor& exec,
                                        array_view<const value_type, space> rhs,
                                        array_view<value_type, space> solutions, matrix_form form,
                                        const member_mask<space>& active = {}) {
    get(solve_call).solve(exec, rhs, solutions, form, active.flags, solve_call);
  }

  /// Searches for pivots for each member that the shared ones failed, or whose refinement stalled
  /// with them, one member at a time, and rewrites its `status` as 0 or `singular`. Later solves
  /// give its answer until it is refactored, but a graph that was captured earlier may give it NaN.
  /// After an error, the members that were done stay so. Allocates and waits.
  template <executor_for<space> Executor>
  SADDLE_PER_TARGET batch_repair repair(const Executor& exec, array_view<int, space> status) {
    constexpr const char* call = "solver_batch::repair";
    return get(call).repair(exec, status, call);
  }

  /// For each member, as in a `factor_summary`. Like `backward_errors`, it is updated in the order
  /// of the stream and never moves. Neither waits nor allocates.
  [[nodiscard]] array_view<const kkt::inertia, space> inertia() const
    requires checked::is_symmetric
  {
    const checked& own = get("solver_batch::inertia");
    return {own.arrays().inertias, own.count()};
  }

  /// Of each member's last solve, as in a `factor_summary`. An LU's is in the caller's units if the
  /// shared scales would hide it. Neither waits nor allocates.
  [[nodiscard]] array_view<const double, space> backward_errors() const {
    const checked& own = get("solver_batch::backward_errors");
    return {own.arrays().backward_errors, own.count()};
  }

  /// Neither waits nor allocates.
  [[nodiscard]] size_type member_count() const { return get("solver_batch::member_count").count(); }

  /// All that it holds in the executor's memory, with its repairs. Neither waits nor allocates.
  [[nodiscard]] std::size_t bytes() const { return get("solver_batch::bytes").bytes(); }

 private:
  friend Solver;

  static constexpr const char* solve_call = "solver_batch::solve_factored";

  template <executor_for<space> Executor>
  SADDLE_PER_TARGET solver_batch(const Executor& exec, const typename Solver::solver& solver,
                                 size_type count)
      : batch_{std::make_unique<checked>(exec, solver, count)} {}

  template <executor_for<space> Executor>
  SADDLE_PER_TARGET static std::size_t bytes_for(const Executor& exec,
                                                 const typename Solver::solver& solver,
                                                 size_type count) {
    return checked::bytes_for(exec, solver, count);
  }

  [[nodiscard]] checked& get(const char* call) const {
    detail::require(batch_ != nullptr, call, ": the batch has been moved from");
    return *batch_;
  }

  std::unique_ptr<checked> batch_;
};

}  // namespace saddle
