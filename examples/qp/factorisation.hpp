#pragma once

// The factorisations that this build has, behind a choice made at run time.

#include <memory>
#include <stdexcept>
#include <utility>

#include <saddle/core.hpp>
#include <saddle/direct.hpp>
#include <saddle/solver/factorization.hpp>
#ifdef SADDLE_HAS_MUMPS
#include <saddle/interop/mumps.hpp>
#endif
#if defined(SADDLE_HAS_CUDSS) && defined(__CUDACC__)
#include <saddle/interop/cudss.cuh>
#endif

#include "solve.hpp"

namespace qp {

template <saddle::executor Executor>
class factorisation {
 public:
  using space = saddle::space_of<Executor>;

  virtual ~factorisation() = default;
  virtual void analyse(const Executor& exec, saddle::csr_pattern<space> lower) = 0;
  virtual saddle::kkt::inertia factor(const Executor& exec,
                                      saddle::csr_view<const double, space> lower) = 0;
  /// Does not refine, as the caller refines the whole step.
  virtual void solve(const Executor& exec, saddle::array_view<double, space> in_place) = 0;

  /// Chooses slower and more stable pivots from the next `factor` on. False if it already does.
  virtual bool start_pivoting() { return false; }
  /// How many times a solve's arithmetic a factorisation has, or 0 if that is not known.
  [[nodiscard]] virtual double cost_in_solves() const { return 0; }
};

/// The shifts make every Newton matrix quasidefinite, so no pivot is searched for until rounding
/// shows that the shifts are too small for that.
template <saddle::executor Executor>
class own_factorisation final : public factorisation<Executor> {
 public:
  using space = saddle::space_of<Executor>;

  void analyse(const Executor& exec, saddle::csr_pattern<space> lower) override {
    solver_ = saddle::sparse_ldlt<space>{{.refinement_steps = 0, .quasidefinite = !pivots_}};
    solver_.analyse(exec, lower);
    is_analysed_ = true;
  }

  saddle::kkt::inertia factor(const Executor& exec,
                              saddle::csr_view<const double, space> lower) override {
    if (!is_analysed_) {
      analyse(exec, lower.pattern());
    }
    solver_.factor(exec, lower);
    return solver_.inertia();
  }

  void solve(const Executor& exec, saddle::array_view<double, space> in_place) override {
    solver_.solve_factored(exec, in_place, in_place);
  }

  bool start_pivoting() override {
    is_analysed_ = is_analysed_ && pivots_;
    return !std::exchange(pivots_, true);
  }

  [[nodiscard]] double cost_in_solves() const override {
    const saddle::factor_statistics plan = solver_.statistics();
    return plan.flops / (4 * static_cast<double>(plan.factor_entries) + 1);
  }

 private:
  saddle::sparse_ldlt<space> solver_;
  bool pivots_ = false;
  bool is_analysed_ = false;
};

template <saddle::executor Executor, saddle::symmetric_factorization<Executor> Solver>
class factorisation_by final : public factorisation<Executor> {
 public:
  using space = saddle::space_of<Executor>;

  explicit factorisation_by(Solver solver) : solver_{std::move(solver)} {}

  void analyse(const Executor& exec, saddle::csr_pattern<space> lower) override {
    solver_.analyse(exec, lower);
  }
  saddle::kkt::inertia factor(const Executor& exec,
                              saddle::csr_view<const double, space> lower) override {
    solver_.factor(exec, lower);
    return solver_.inertia();
  }
  void solve(const Executor& exec, saddle::array_view<double, space> in_place) override {
    solver_.solve(exec, in_place, in_place);
  }

 private:
  Solver solver_;
};

/// Tiny pivots are normal close to a solution, so hardly any counts as zero.
template <saddle::executor Executor>
std::unique_ptr<factorisation<Executor>> make_factorisation(factor_name name) {
  if (name == factor_name::automatic || name == factor_name::saddle) {
    return std::make_unique<own_factorisation<Executor>>();
  }
#ifdef SADDLE_HAS_MUMPS
  if (name == factor_name::mumps) {
    return std::make_unique<factorisation_by<Executor, saddle::mumps_solver>>(saddle::mumps_solver{
        saddle::mumps_options{.pivot_threshold = 0.01, .zero_pivot = 1e-30, .refine = false}});
  }
#endif
#if defined(SADDLE_HAS_CUDSS) && defined(__CUDACC__)
  if constexpr (saddle::symmetric_factorization<saddle::cudss_solver, Executor>) {
    if (name == factor_name::cudss) {
      return std::make_unique<factorisation_by<Executor, saddle::cudss_solver>>(
          saddle::cudss_solver{saddle::cudss_options{.zero_pivot = 1e-30}});
    }
  }
#endif
  throw std::runtime_error{name == factor_name::cudss
                               ? "--factor cudss needs the CUDA executor and SADDLE_WITH_CUDSS"
                               : "this program was built without MUMPS"};
}

}  // namespace qp
