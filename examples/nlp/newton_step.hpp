#pragma once

// The Newton step, with its inertia corrected. On a GPU each attempt at it is one graph.

#include <algorithm>
#include <array>
#include <concepts>
#include <optional>

#include <saddle/direct.hpp>
#include <saddle/kkt/newton_system.hpp>

#include "../replay.hpp"
#include "problem.hpp"

namespace nlp {

namespace kkt = saddle::kkt;

struct step_counts {
  int factorisations = 0;
  int corrections = 0;  ///< steps that needed a shift
  int replans = 0;
  int captures = 0;
};

template <saddle::executor Executor>
class newton_step {
 public:
  using space = saddle::space_of<Executor>;
  using system_type = kkt::newton_system<kkt::form::augmented, double, space>;

  /// A graph keeps addresses, so these arrays must stay where they are.
  struct arrays {
    kkt::iterate<double, space> at;
    kkt::newton_vector<double, space> rhs;
    kkt::newton_vector<double, space> step;
  };

  newton_step(const Executor& exec, system_type& system, const arrays& given, int replan_period)
      : exec_{exec},
        system_{system},
        arrays_{given},
        replan_period_{replan_period},
        solver_{exec,
                {.refinement_tolerance = 1e-12,
                 .pivoting = replan_period > 0 ? saddle::pivot_search::always
                                               : saddle::pivot_search::if_needed,
                 .positive_count = system.layout().primal_count()}},
        reduced_{exec, system.order()},
        shifts_{exec, 2} {
    solver_.analyse(exec, system.matrix().pattern());
  }

  /// Writes the step, with the Hessian shifted by at least `shift`, and by more until the inertia
  /// is that of a descent step. Returns the shift, or nothing if none will do.
  std::optional<double> find(double shift) {
    double dual_shift = 0;
    while (shift < 1e20) {
      const kkt::inertia found = attempt(shift, dual_shift);
      if (found == system_.expected_inertia()) {
        counts_.corrections += shift > 0 ? 1 : 0;
        last_shift_ = shift > 0 ? shift : last_shift_;
        return shift;
      }
      if (found.zero > 0 && dual_shift == 0) {
        dual_shift = 1e-8;  // the constraints may be dependent
      } else {
        shift = raised(shift);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] step_counts counts() const {
    step_counts counts = counts_;
    counts.replans = static_cast<int>(solver_.statistics().replans);
    counts.captures = graph_.captures();
    return counts;
  }

 private:
  /// The last shift that worked is the best guide to the next.
  [[nodiscard]] double raised(double shift) const {
    if (last_shift_ == 0) {
      return std::max(1e-4, 100 * shift);
    }
    return shift == 0 ? last_shift_ / 3 : 8 * shift;
  }

  /// Returns the inertia with these shifts. If that is the expected one, the step has been written.
  kkt::inertia attempt(double primal_shift, double dual_shift) {
    const std::array shifts{primal_shift, dual_shift};
    saddle::copy(exec_, saddle::host_view<const double>{shifts.data(), 2}, view(shifts_));
    const int earlier = counts_.factorisations++;
    if (earlier == 0 || (replan_period_ > 0 && earlier % replan_period_ == 0)) {
      refresh();
      return solve_with_new_pivots();
    }
    graph_.run(exec_, [this] { enqueue_step(); });
    const saddle::factor_summary found = saddle::to_host(exec_, solver_.summary()).front();
    const bool settled = found.status == saddle::factor_status::verified &&
                         (!descends(found.inertia) || found.backward_error < 1e-10);
    return settled ? found.inertia : solve_with_new_pivots();
  }

  /// Nothing here waits or allocates. The shifts are read, and the outcome is left, on the device.
  void enqueue_step() {
    refresh();
    solver_.refactor(exec_, system_.matrix());
    if constexpr (std::same_as<space, saddle::host_space>) {
      if (!descends(solver_.summary()[0].inertia)) {
        return;  // the host knows already that the solve would be wasted
      }
    }
    system_.reduce(exec_, arrays_.rhs, view(reduced_));
    solver_.solve_factored(exec_, view(reduced_), view(reduced_));
    system_.recover(exec_, arrays_.rhs, view(reduced_), arrays_.step);
  }

  /// The same by the calls that wait, which may change the pivots and so outdate the graph.
  kkt::inertia solve_with_new_pivots() {
    bool replanned = solver_.factor(exec_, system_.matrix()).replanned;
    const kkt::inertia found = solver_.inertia();
    if (descends(found)) {
      system_.reduce(exec_, arrays_.rhs, view(reduced_));
      replanned |= solver_.solve(exec_, view(reduced_), view(reduced_)).replanned;
      system_.recover(exec_, arrays_.rhs, view(reduced_), arrays_.step);
    }
    if (replanned) {
      graph_.forget();
    }
    return found;
  }

  void refresh() {
    system_.refresh(exec_, arrays_.at,
                    {.primal = view(shifts_).subview(0, 1), .dual = view(shifts_).subview(1, 1)});
  }

  [[nodiscard]] bool descends(kkt::inertia found) const {
    return found == system_.expected_inertia();
  }

  Executor exec_;
  system_type& system_;
  arrays arrays_;
  int replan_period_;  // 0 leaves it to the solver
  saddle::sparse_ldlt<space> solver_;
  vector_on<Executor> reduced_;
  vector_on<Executor> shifts_;
  example::replay<Executor> graph_;
  double last_shift_ = 0;
  step_counts counts_;
};

}  // namespace nlp
