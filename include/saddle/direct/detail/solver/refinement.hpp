#pragma once

#include <cstddef>

#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/arithmetic.hpp>
#include <saddle/direct/detail/solver/residual.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>
#include <saddle/direct/results.hpp>

// The steps of iterative refinement. Each right-hand side stops by its own error, so its bits do
// not depend on the others.
namespace saddle::detail::direct {

/// Whether refinement has left an error that other pivots should be sought for.
SADDLE_HOST_DEVICE inline bool is_stalled(double backward_error, double tolerance) {
  return backward_error > 1e-14 && backward_error > tolerance;
}

struct side_progress {
  residual_size size;
  double backward_error;
  double componentwise_error;
  int steps;
  bool is_refining;
};

/// The vectors for `width` right-hand sides at a time.
template <memory_space Space, class T>
class solve_workspace {
 public:
  solve_workspace() = default;

  template <executor_for<Space> Executor>
  solve_workspace(const Executor& exec, size_type order, size_type scratch_size, int width)
      : order_{order},
        numbers_{exec, number_count(order, scratch_size, width)},
        progress_{exec, width} {}

  static std::size_t bytes_for(size_type order, size_type scratch_size, int width) {
    return sizeof(T) * number_count(order, scratch_size, width) + sizeof(side_progress) * width;
  }

  [[nodiscard]] int width() const { return static_cast<int>(progress_.size()); }
  [[nodiscard]] side_progress* progress() { return progress_.data(); }
  [[nodiscard]] double* bounds() { return reinterpret_cast<double*>(numbers_.data()); }
  [[nodiscard]] T* solution(int side = 0) { return numbers_.data() + (1 + side) * order_; }
  [[nodiscard]] T* residual(int side = 0) { return solution(width() + side); }
  [[nodiscard]] T* scratch() { return residual(width()); }

 private:
  static size_type number_count(size_type order, size_type scratch_size, int width) {
    return order + width * (2 * order + scratch_size);
  }

  size_type order_ = 0;
  buffer<T, Space> numbers_;
  buffer<side_progress, Space> progress_;
};

SADDLE_HOST_DEVICE inline bool allows_solves(factor_status status, bool accepts_unverified) {
  return status == factor_status::verified ||
         (accepts_unverified && status == factor_status::unverified);
}

struct start_solve {
  plan_control* control;
  factor_summary* summary;
  side_progress* progress;
  int side_count;
  bool accepts_unverified;

  SADDLE_HOST_DEVICE void operator()(size_type /*index*/) const {
    if (control->is_current == 0) {
      const kkt::inertia last = summary->inertia;
      *summary = failure(factor_status::stale, last.positive + last.negative + last.zero);
    }
    const bool allowed = allows_solves(summary->status, accepts_unverified);
    control->is_iterating = allowed ? 1 : 0;
    for (int side = 0; side < side_count; ++side) {
      progress[side] = {{}, not_a_number, not_a_number, 0, allowed};
    }
  }
};

template <class T>
struct load_side {
  ordered_vector<const T> rhs;
  T* x;

  SADDLE_HOST_DEVICE void operator()(size_type row) const { x[row] = rhs.read(row); }
};

/// A side goes on while an error is too large, and has at least halved. The componentwise error
/// shows rows that the scaling makes look negligible, but is less sharp, and is allowed more.
struct judge_residuals {
  plan_control* control;
  side_progress* progress;
  int side_count;
  int step;
  double tolerance;
  double componentwise_allowance = 1024;

  [[nodiscard]] SADDLE_HOST_DEVICE bool goes_on(double error, double last_error,
                                                double componentwise,
                                                double last_componentwise) const {
    const auto is_worth_a_step = [this](double now, double last, double allowed) {
      return now > allowed && (step == 0 || now <= last / 2);
    };
    return is_worth_a_step(error, last_error, tolerance) ||
           is_worth_a_step(componentwise, last_componentwise, componentwise_allowance * tolerance);
  }

  SADDLE_HOST_DEVICE void operator()(size_type /*index*/) const {
    control->is_iterating = 0;
    for (int k = 0; k < side_count; ++k) {
      if (side_progress& side = progress[k]; side.is_refining) {
        const double error = side.size.backward_error();
        const double componentwise = side.size.componentwise_error;
        side.is_refining =
            goes_on(error, side.backward_error, componentwise, side.componentwise_error);
        side.backward_error = error;
        side.componentwise_error = componentwise;
        side.steps = step;
        control->is_iterating |= side.is_refining ? 1 : 0;
      }
    }
  }
};

template <class T>
struct correct_solution {
  const side_progress* side;
  const T* correction;
  T* x;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    if (side->is_refining) {
      x[row] = plus(x[row], correction[row]);
    }
  }
};

/// Also keeps the worst error of a call's sides in the summary.
template <class T>
struct store_side {
  factor_summary* summary;
  const side_progress* side;
  const T* x;
  ordered_vector<T> solution;
  bool accepts_unverified;
  bool is_first;

  SADDLE_HOST_DEVICE void operator()(size_type row) const {
    solution.write(row, x[row], allows_solves(summary->status, accepts_unverified));
    if (row == 0) {
      summary->backward_error =
          combine::max{}(is_first ? 0 : summary->backward_error, side->backward_error);
    }
  }
};

}  // namespace saddle::detail::direct
