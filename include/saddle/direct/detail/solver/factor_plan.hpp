#pragma once

#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/solver/refinement.hpp>
#include <saddle/direct/detail/solver/settings.hpp>
#include <saddle/direct/detail/solver/verdict.hpp>
#include <saddle/direct/detail/symbolic/outline.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::detail::direct {

/// Some columns of a caller's dense matrix, and the form of the matrix that they go with.
struct side_range {
  size_type first;
  int count;
  matrix_form form;
};

/// One order of pivots, with all the memory to factor and solve by it. Its work only enqueues,
/// unless it is allowed to wait. The `Elimination`, symmetric or LU, has the matrix and the fronts.
template <class Elimination>
class factor_plan {
 public:
  using space = typename Elimination::space;
  using number = typename Elimination::number;
  using workspace = solve_workspace<space, number>;

  /// Allocates the tables, and waits. `summary` outlives the plan.
  template <executor_for<space> Executor, class Analysis>
  factor_plan(const Executor& exec, Analysis from, const settings& setup, factor_summary* summary)
      : setup_{setup},
        size_{from.size},
        summary_{summary},
        control_{to_buffer(exec, std::vector{plan_control{1, 0, 0, {}, {}, 0}})},
        elimination_{exec, std::move(from), setup} {}

  [[nodiscard]] size_type order() const { return elimination_.order(); }
  [[nodiscard]] const factor_size& size() const { return size_; }
  [[nodiscard]] Elimination& elimination() { return elimination_; }
  [[nodiscard]] auto& matrix() { return elimination_.matrix(); }
  [[nodiscard]] plan_control* control() { return control_.data(); }

  [[nodiscard]] std::size_t factor_bytes() const {
    return fronts().factor_bytes() + fronts().table_bytes() + elimination_.pivot_bytes();
  }

  /// What `release_fronts` gives back.
  [[nodiscard]] std::size_t front_bytes() const { return sizeof(number) * fronts().storage_size(); }

  [[nodiscard]] std::size_t workspace_bytes(int width) const {
    return workspace::bytes_for(order(), fronts().solve_scratch_size(), width);
  }

  /// With what `allocate` will take.
  [[nodiscard]] std::size_t bytes() const {
    return control_.bytes() + elimination_.bytes() + front_bytes() + workspace_bytes(1);
  }

  [[nodiscard]] bool is_allocated() const { return is_allocated_; }

  template <executor_for<space> Executor>
  void allocate(const Executor& exec) {
    buffer<number, space> storage{exec, fronts().storage_size()};
    if (work_.width() == 0) {
      elimination_.allocate(exec);
      work_ = make_workspace(exec, 1);
    }
    storage_ = std::move(storage);
    is_allocated_ = true;
  }

  void release_fronts() {
    storage_ = {};
    is_allocated_ = false;
  }

  template <executor_for<space> Executor>
  [[nodiscard]] workspace make_workspace(const Executor& exec, int width) const {
    return {exec, order(), fronts().solve_scratch_size(), width};
  }

  [[nodiscard]] workspace& own_workspace() { return work_; }

  template <executor_for<space> Executor>
  void factor(const Executor& exec, const number* values, waiting waits) {
    elimination_.factor(exec, values, storage_.data(), work_.solution(), control());
    const size_type eigenvalues = Elimination::is_symmetric ? order() : 0;
    saddle::for_each(
        exec, 1, judge_pivots{control(), summary_, eigenvalues, elimination_.needs_probe(waits)});
    if (setup_.needs_pivoting()) {
      probe(exec, waits);
    }
  }

  /// A step of inverse iteration with the transpose, for factors that have just failed the probe.
  /// It is large at the pivots whose rows nearly cancel. Waits.
  template <executor_for<space> Executor>
  [[nodiscard]] std::vector<number> left_null_direction(const Executor& exec) {
    saddle::for_each(exec, order(), start_probe<number>{work_.solution()});
    substitute(exec, {work_.solution(), 1, work_.scratch()}, matrix_form::transposed);
    return to_host(exec, array_view<number, space>{work_.solution(), order()});
  }

  /// Leaves the solutions in `work`, so that `rhs` is whole should they be rejected.
  template <executor_for<space> Executor>
  void solve(const Executor& exec, dense_view<const number, space> rhs, side_range sides,
             workspace& work, waiting waits) {
    saddle::for_each(exec, 1,
                     start_solve{control(), summary_, work.progress(), sides.count,
                                 setup_.accepts_unverified()});
    if (!may_iterate(exec, waiting::forbidden)) {
      return;
    }
    for (int k = 0; k < sides.count; ++k) {
      saddle::for_each(exec, order(),
                       load_side<number>{column_of(rhs, sides, k), work.solution(k)});
    }
    substitute(exec, {work.solution(), sides.count, work.scratch()}, sides.form);
    if (waits == waiting::allowed || setup_.options.refinement_steps > 0) {
      refine(exec, rhs, sides, work, waits);
    }
  }

  template <executor_for<space> Executor>
  void store(const Executor& exec, workspace& work, side_range sides,
             dense_view<number, space> solution) {
    for (int k = 0; k < sides.count; ++k) {
      saddle::for_each(exec, order(),
                       store_side<number>{summary_, work.progress() + k, work.solution(k),
                                          column_of(solution, sides, k),
                                          setup_.accepts_unverified(), sides.first + k == 0});
    }
  }

 private:
  [[nodiscard]] const auto& fronts() const { return elimination_.fronts(); }
  [[nodiscard]] gate iterating() { return &control()->is_iterating; }

  template <class T>
  [[nodiscard]] ordered_vector<T> column_of(dense_view<T, space> all, side_range sides, int k) {
    return matrix().ordered(all.storage().data() + (sides.first + k) * all.column_stride(),
                            all.row_stride(), sides.form);
  }

  template <class Executor>
  bool may_iterate(const Executor& exec, waiting waits) {
    const bool can_look = waits == waiting::allowed || std::same_as<space, host_space>;
    return !can_look || read_value(exec, iterating()) != 0;
  }

  template <class Executor>
  void substitute(const Executor& exec, sides_of<number> sides, matrix_form form) {
    elimination_.substitute(exec, storage_.data(), sides, form, iterating());
  }

  template <class Executor>
  void probe(const Executor& exec, waiting waits) {
    constexpr matrix_form form = matrix_form::as_stored;
    number* const x = work_.solution();
    for (int step = 0; step < probe_steps && may_iterate(exec, waits); ++step) {
      if (step == 0) {
        saddle::for_each(exec, order(), start_probe<number>{x});
      }
      matrix().find_residual(exec, {{}, x, work_.residual(), work_.bounds(), iterating()}, form);
      substitute(exec, {work_.residual(), 1, work_.scratch()}, form);
      matrix().rows().reduce(exec, order(), advance_probe<number>{x, work_.residual(), iterating()},
                             combine::max{}, &control()->probe_size);
      saddle::for_each(exec, 1, judge_probe{control(), summary_});
    }
  }

  template <class Executor>
  void refine(const Executor& exec, dense_view<const number, space> rhs, side_range sides,
              workspace& work, waiting waits) {
    for (int step = 0;; ++step) {
      for (int k = 0; k < sides.count; ++k) {
        matrix().find_residual(exec,
                               {column_of(rhs, sides, k), work.solution(k), work.residual(k),
                                work.bounds(), iterating()},
                               sides.form);
        matrix().rows().reduce(exec, order(),
                               size_of_row<number>{work.residual(k), work.bounds(),
                                                   matrix().unscaled_diagonal(), iterating()},
                               larger_residual{}, &work.progress()[k].size);
      }
      saddle::for_each(exec, 1,
                       judge_residuals{control(), work.progress(), sides.count, step,
                                       setup_.options.refinement_tolerance,
                                       Elimination::componentwise_allowance});
      if (step == setup_.options.refinement_steps || !may_iterate(exec, waits)) {
        return;
      }
      substitute(exec, {work.residual(), sides.count, work.scratch()}, sides.form);
      for (int k = 0; k < sides.count; ++k) {
        saddle::for_each(
            exec, order(),
            correct_solution<number>{work.progress() + k, work.residual(k), work.solution(k)});
      }
    }
  }

  settings setup_;
  factor_size size_;
  factor_summary* summary_;
  buffer<plan_control, space> control_;
  Elimination elimination_;

  bool is_allocated_ = false;
  buffer<number, space> storage_;
  workspace work_;
};

}  // namespace saddle::detail::direct
