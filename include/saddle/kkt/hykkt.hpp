#pragma once

// HyKKT: a KKT system solved by factoring its leading block, and iterating on the rest.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include <saddle/core.hpp>
#include <saddle/direct/detail/shared/factor_stages.hpp>
#include <saddle/direct/sparse_cholesky.hpp>
#include <saddle/kkt/detail/steps/hykkt_blocks.hpp>
#include <saddle/solver/detail/shared/option_checks.hpp>
#include <saddle/solver/factorization.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/vector/elementwise.hpp>
#include <saddle/vector/reductions.hpp>

namespace saddle {

/// HyKKT, as a `symmetric_factorization` of a `kkt::form::penalized` matrix [K J^T; J -D]. `Inner`
/// factors K alone, which must be positive definite, and conjugate gradients solve with
/// J K^-1 J^T + D. `analyse`, `factor` and `solve` wait and may allocate. They repeat bit for bit
/// on one kind of executor if `Inner` does. Move-only.
template <std::movable Inner, memory_space Space, index_integer Index = std::int32_t,
          offset_for<Index> Offset = Index>
class hykkt_solver {
 public:
  /// K has order `variables`, and `sparse_cholesky` factors it. The options are those of each solve
  /// with the Schur complement.
  template <executor_for<Space> Executor>
    requires std::same_as<Inner, sparse_cholesky<Space>>
  SADDLE_PER_TARGET hykkt_solver(const Executor& exec, size_type variables,
                                 const cg_options& options = {.relative_tolerance = 1e-10})
      // Cholesky is backward stable, so refinement would gain little for the solves that it costs.
      : hykkt_solver{Inner{exec, cholesky_options{.refinement_steps = 0}}, variables, options} {}

  /// The same, with another solver for K.
  hykkt_solver(Inner inner, size_type variables,
               const cg_options& options = {.relative_tolerance = 1e-10})
      : inner_{std::move(inner)}, variables_{variables}, options_{options} {
    detail::require(variables >= 0, "hykkt_solver: variables must not be negative, but is ",
                    variables);
    detail::cg::require_valid(options, "hykkt_solver");
    options_.check_every = 1;  // a step past the last would cost a solve
  }

  /// Keeps no pointer to the pattern.
  template <executor_for<Space> Executor>
    requires symmetric_factorization<Inner, Executor, Index, Offset>
  SADDLE_PER_TARGET void analyse(const Executor& exec, csr_pattern<Space, Index, Offset> pattern,
                                 kkt::triangle stored = kkt::triangle::lower) {
    constexpr const char* call = "hykkt_solver::analyse";
    analysis_.require_unmoved(call);
    const detail::factor_stages stages{exec, pattern, stored, call};
    detail::require(variables_ <= stages.order(), call, ": the matrix has ", stages.order(),
                    " rows, fewer than the ", variables_, " variables");
    auto next = std::make_unique<analysis>(exec, stages, pattern, stored, variables_,
                                           stages.order() - variables_);
    inner_.analyse(exec, next->leading.matrix().pattern(), stored);
    analysis_.keep(std::move(next));
  }

  /// Keeps no pointer to the matrix.
  template <executor_for<Space> Executor>
  SADDLE_PER_TARGET void factor(const Executor& exec,
                                csr_view<const double, Space, Index, Offset> matrix) {
    constexpr const char* call = "hykkt_solver::factor";
    analysis& own = analysis_.get(call);
    if (own.stages.begin_factor(exec, matrix, call)) {
      for (auto* part : {&own.leading, &own.coupling, &own.trailing}) {
        part->refresh(exec, matrix.values());
      }
      inner_.factor(exec, own.leading.matrix());
      const kkt::inertia of_k = inner_.inertia();
      own.stages.end_factor(of_k.negative + own.dual.size(), of_k.zero);
    }
  }

  /// K's inertia, with a negative for each row of J. That is the matrix's own if K is positive
  /// definite, and D is too or J has full row rank. If `sparse_cholesky` finds that K is not, all
  /// of K's eigenvalues count as zero. Neither waits nor allocates.
  [[nodiscard]] kkt::inertia inertia() const {
    constexpr const char* call = "hykkt_solver::inertia";
    return analysis_.get(call).stages.inertia(call);
  }

  /// Returns how conjugate gradients ended. If they did not converge, as with dependent equalities,
  /// `solution` is NaN, unless they reached the square root of the relative tolerance. `rhs` and
  /// `solution` may be one array. Throws if the inertia counts a zero.
  template <executor_for<Space> Executor>
  [[nodiscard]] SADDLE_PER_TARGET cg_result solve(const Executor& exec,
                                                  array_view<const double, Space> rhs,
                                                  array_view<double, Space> solution) {
    constexpr const char* call = "hykkt_solver::solve";
    analysis& own = analysis_.get(call);
    const size_type zero = own.stages.inertia(call).zero;
    detail::require(zero == 0, call,
                    ": the matrix is singular or not finite, or its leading block is not positive "
                    "definite; its inertia counts ",
                    zero, " as zero");
    own.stages.check_solve(exec, rhs, solution, call);
    const size_type equalities = own.dual.size();
    const auto g = rhs.subview(0, variables_);

    cg_result result{cg_status::converged, 0, 0};
    if (rhs.empty()) {
      return result;
    }
    detail::solve_leading(exec, inner_, g, view(own.primal));
    if (equalities > 0) {
      saddle::copy(exec, rhs.subview(variables_, equalities), view(own.side));
      own.j.multiply(exec, 1, own.coupling.matrix(), view(own.primal), -1, view(own.side));
      saddle::fill(exec, 0, view(own.dual));
      detail::schur_complement<Inner, analysis> complement{&inner_, &own};
      result = own.cg.solve(exec, complement, view(own.side), view(own.dual), options_);
      if (!is_near_solution(exec, own, result)) {
        saddle::fill(exec, std::numeric_limits<double>::quiet_NaN(), solution);
        exec.synchronize();
        return result;
      }
      // The last product measured the residual of `dual`, so its response is at hand.
      if (result.iterations > 0) {
        saddle::axpy(exec, -1, view(own.response), view(own.primal));
      }
    }
    saddle::copy(exec, view(own.primal), solution.subview(0, variables_));
    saddle::copy(exec, view(own.dual), solution.subview(variables_, equalities));
    exec.synchronize();
    return result;
  }

 private:
  using analysis = detail::hykkt_blocks<Space, Index, Offset>;

  /// Dependent equalities make the complement singular, and its iterates then grow without bound.
  template <class Executor>
  SADDLE_PER_TARGET bool is_near_solution(const Executor& exec, const analysis& own,
                                          const cg_result& result) const {
    return result.converged() || result.residual <= std::sqrt(options_.relative_tolerance) *
                                                        saddle::norm2(exec, view(own.side));
  }

  Inner inner_;
  size_type variables_;
  cg_options options_;
  detail::analysis_holder<analysis> analysis_;
};

template <executor Executor>
hykkt_solver(const Executor&, size_type, const cg_options& = {})
    -> hykkt_solver<sparse_cholesky<space_of<Executor>>, space_of<Executor>>;

template <std::movable Inner>
  requires(!executor<Inner>)
hykkt_solver(Inner, size_type, const cg_options& = {})
    -> hykkt_solver<Inner, typename Inner::space>;

}  // namespace saddle
