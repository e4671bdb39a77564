#pragma once

// The calls that `conjugate_gradients`, `minres`, `bicgstab` and `gmres` share.

#include <concepts>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/move_token.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/driver.hpp>
#include <saddle/solver/detail/krylov/rank_reducer.hpp>
#include <saddle/solver/detail/krylov/reducer.hpp>
#include <saddle/solver/detail/krylov/solve_context.hpp>
#include <saddle/solver/detail/operator_calls.hpp>
#include <saddle/solver/detail/operator_checks.hpp>
#include <saddle/solver/detail/rank_checks.hpp>
#include <saddle/solver/detail/shared/option_checks.hpp>
#include <saddle/solver/detail/shared/solve_team.hpp>
#include <saddle/solver/operators.hpp>
#include <saddle/solver/options.hpp>

namespace saddle {

/// Solves A x = b by a Krylov method. It holds the scratch for one order of system and keeps
/// nothing between solves, which must not run at once. If the operators repeat bit for bit then so
/// does a solve, on one kind of executor and at any host thread count. Move-only.
///
/// With a `distributed_operator` as the matrix, the size, b and x are this rank's part, and `solve`
/// and `iterate` are collective. Both then wait at every sum, and allocate a little host memory.
/// Every rank gets the same result, or throws the same error.
template <class Recurrence, memory_space Space>
class krylov_solver {
 public:
  using value_type = typename Recurrence::value_type;
  using space = Space;

  [[nodiscard]] size_type size() const noexcept { return driver_.size(); }

  /// Improves the guess in x. However it stops, x is the last iterate that was sound. CG and MINRES
  /// throw if a stored matrix is not symmetric. Waits, every `check_every` iterations, and
  /// allocates only to find a `bad_row`.
  template <executor_for<Space> Executor, linear_operator<Executor, value_type> Operator>
  [[nodiscard]] SADDLE_PER_TARGET krylov_result solve(const Executor& exec, Operator&& a,
                                                      array_view<const value_type, Space> b,
                                                      array_view<value_type, Space> x,
                                                      const krylov_options& options = {}) {
    detail::krylov::no_preconditioner none;
    return checked_solve(exec, a, none, b, x, options);
  }

  /// The same with a preconditioner: an operator close to A's inverse. For CG and MINRES it must be
  /// symmetric positive definite.
  template <executor_for<Space> Executor, linear_operator<Executor, value_type> Operator,
            preconditioner_for<Operator, Executor, value_type> Preconditioner>
  [[nodiscard]] SADDLE_PER_TARGET krylov_result solve(const Executor& exec, Operator&& a,
                                                      Preconditioner&& preconditioner,
                                                      array_view<const value_type, Space> b,
                                                      array_view<value_type, Space> x,
                                                      const krylov_options& options = {}) {
    return checked_solve(exec, a, preconditioner, b, x, options);
  }

  /// Improves the guess in x by at most so many iterations, and leaves the outcome in `summary`.
  /// Those that follow a stop still run, but do not change x. A stored matrix is taken on trust, as
  /// `spmv` takes it. Only enqueues, if the operators do: no wait and no allocation. Across ranks
  /// it waits, and refuses to be captured.
  template <executor_for<Space> Executor, linear_operator<Executor, value_type> Operator>
  SADDLE_PER_TARGET void iterate(const Executor& exec, Operator&& a,
                                 array_view<const value_type, Space> b,
                                 array_view<value_type, Space> x, size_type iterations,
                                 const krylov_tolerances& tolerances = {}) {
    detail::krylov::no_preconditioner none;
    checked_iterate(exec, a, none, b, x, iterations, tolerances);
  }

  /// The same with a preconditioner.
  template <executor_for<Space> Executor, linear_operator<Executor, value_type> Operator,
            preconditioner_for<Operator, Executor, value_type> Preconditioner>
  SADDLE_PER_TARGET void iterate(const Executor& exec, Operator&& a,
                                 Preconditioner&& preconditioner,
                                 array_view<const value_type, Space> b,
                                 array_view<value_type, Space> x, size_type iterations,
                                 const krylov_tolerances& tolerances = {}) {
    checked_iterate(exec, a, preconditioner, b, x, iterations, tolerances);
  }

  /// One element, which each `iterate` updates in the order of its stream. Its address never
  /// changes. Neither waits nor allocates.
  [[nodiscard]] array_view<const krylov_summary, Space> summary() const {
    token_.require_unmoved(Recurrence::names.type, "solver");
    return driver_.summary();
  }

 protected:
  template <class Executor>
  SADDLE_PER_TARGET krylov_solver(const Executor& exec, size_type size, Recurrence recurrence)
      : driver_{exec, size, std::move(recurrence)}, reducer_{exec} {}

 private:
  using input = array_view<const value_type, Space>;
  using output = array_view<value_type, Space>;

  template <class Operator, class Preconditioner>
  void require_fit(const Operator& a, const Preconditioner& m, input b, output x,
                   const char* call) const {
    token_.require_unmoved(call, "solver");
    detail::require_size(b, size(), call, "b");
    detail::require_size(x, size(), call, "x");
    detail::require_apart(b, x, call, "b", "x");
    detail::require_operator_fits(a, x, call, "the matrix");
    detail::require_operator_fits(m, x, call, "the preconditioner");
  }

  detail::probe_scratch<value_type, Space> scratch() {
    return {driver_.scratch(1), driver_.scratch(2), driver_.scratch(0), reducer_.scratch()};
  }

  template <class Executor, class Operator, class Preconditioner>
  SADDLE_PER_TARGET krylov_result checked_solve(const Executor& exec, Operator& a,
                                                Preconditioner& m, input b, output x,
                                                const krylov_options& options) {
    constexpr const char* call = Recurrence::names.solve;
    constexpr bool symmetric = Recurrence::symmetric;
    require_not_capturing(exec, call);
    detail::cg::require_valid(options, call);
    require_fit(a, m, b, x, call);
    auto&& matrix = detail::checked_operator<symmetric>(exec, a, scratch(), call, "the matrix");
    auto&& preconditioner =
        detail::checked_operator<symmetric>(exec, m, scratch(), call, "the preconditioner");
    krylov_result result =
        driver_.solve(driver_.context(exec, reducer_, matrix, preconditioner, b, x, call), options);
    if (result.status == krylov_status::bad_preconditioner) {
      result.bad_row = detail::bad_row_of(exec, m);
    }
    return result;
  }

  template <class Executor, distributed_operator Operator, class Preconditioner>
  SADDLE_PER_TARGET krylov_result checked_solve(const Executor& exec, Operator& a,
                                                Preconditioner& m, input b, output x,
                                                const krylov_options& options) {
    constexpr const char* call = Recurrence::names.solve;
    constexpr bool symmetric = Recurrence::symmetric;
    auto reducer = meet_ranks(exec, a, m, b, x, options, call,
                              [&] { detail::cg::require_valid(options, call); });
    auto& team = reducer.team();
    detail::check_operator_across<symmetric>(exec, team, a, scratch(), call, "the matrix");
    detail::check_operator_across<symmetric>(exec, team, m, scratch(), call, "the preconditioner");
    krylov_result result = driver_.solve(driver_.context(exec, reducer, a, m, b, x, call), options);
    if (result.status == krylov_status::bad_preconditioner) {
      const auto find = [&] { return detail::bad_row_of(exec, m); };
      result.bad_row = distributed_operator<Preconditioner> ? find() : team.first_row(size(), find);
    }
    return result;
  }

  template <class Executor, class Operator, class Preconditioner>
  SADDLE_PER_TARGET void checked_iterate(const Executor& exec, Operator& a, Preconditioner& m,
                                         input b, output x, size_type iterations,
                                         const krylov_tolerances& tolerances) {
    constexpr const char* call = Recurrence::names.iterate;
    const auto check_limits = [&] {
      detail::cg::require_valid(tolerances, call);
      detail::require(iterations >= 0, call, ": iterations must not be negative, but is ",
                      iterations);
    };
    if constexpr (distributed_operator<Operator>) {
      const krylov_options limits{tolerances.relative_tolerance, tolerances.absolute_tolerance,
                                  iterations};
      auto reducer = meet_ranks(exec, a, m, b, x, limits, call, check_limits);
      driver_.iterate(driver_.context(exec, reducer, a, m, b, x, call), iterations, tolerances);
    } else {
      check_limits();
      require_fit(a, m, b, x, call);
      driver_.iterate(driver_.context(exec, reducer_, a, m, b, x, call), iterations, tolerances);
    }
  }

  /// Collective. Gives a reducer once every rank's arguments are sound, and all ask for the same.
  template <class Executor, class Operator, class Preconditioner, class Check>
  SADDLE_PER_TARGET auto meet_ranks(const Executor& exec, Operator& a, Preconditioner& m, input b,
                                    output x, const krylov_options& options, const char* call,
                                    const Check& check_options) {
    using detail::shared_settings;
    detail::krylov::rank_reducer<detail::team_of<Operator>, typename Recurrence::scalars, Space>
        reducer{{a.communicator(), call}, reducer_.scratch()};
    reducer.team().together([&] {
      require_not_capturing(exec, call);
      check_options();
      require_fit(a, m, b, x, call);
      if constexpr (distributed_operator<Preconditioner>) {
        reducer.team().include(m.communicator());
      }
      reducer.reserve(driver_.cycle_length() + 1);
    });

    static_assert(shared_settings::most <= decltype(reducer)::most_doubles);
    shared_settings settings;
    settings.add_code("the method or the call", shared_settings::code_of(call));
    settings.add_code("the scalar type", 2 * sizeof(value_type) + complex_scalar<value_type>);
    settings.add_code("the kind of executor", std::same_as<Space, host_space>);
    settings.add_code("the kind of matrix", detail::operator_code<Operator, value_type, Space>());
    settings.add_code("the kind of preconditioner",
                      detail::operator_code<Preconditioner, value_type, Space>());
    settings.add("restart", driver_.cycle_length());
    settings.add_code("flexible", driver_.is_flexible());
    settings.add("relative_tolerance", options.relative_tolerance);
    settings.add("absolute_tolerance", options.absolute_tolerance);
    settings.add("the most iterations", options.max_iterations);
    settings.add("check_every", options.check_every.value_or(1));
    settings.require_same(reducer.team());
    return reducer;
  }

  detail::krylov::driver<Recurrence, Space> driver_;
  detail::krylov::local_reducer<Space> reducer_;
  detail::move_token token_;
};

}  // namespace saddle
