#pragma once

#include <cstddef>

#include <saddle/core/array_view.hpp>
#include <saddle/vector/evaluate.hpp>
#include <saddle/vector/workspace.hpp>

namespace saddle::detail::krylov {

/// Every sum over the rows goes through a reducer, and the driver branches only on what that gives.
/// So `rank_reducer`, which has the same calls, makes every method distributed. This one is for
/// vectors that one executor holds whole.
template <memory_space Space>
class local_reducer {
 public:
  static constexpr bool waits = false;

  template <class Executor>
  explicit local_reducer(const Executor& exec) : workspace_{exec} {}

  /// Runs reductions that end in `.into(result)`, in one pass.
  template <class Executor, class... Placed>
  void evaluate(const Executor& exec, const Placed&... placed) {
    saddle::evaluate(exec, workspace_, placed...);
  }

  /// Runs the screening of a preconditioner's product. Its verdict may wait for the next sum.
  template <class Executor, class Placed>
  void screen(const Executor& exec, const Placed& placed) {
    evaluate(exec, placed);
  }

  /// Turns sums over this executor's rows into sums over all rows.
  template <class Executor, class Sum>
  static void complete(const Executor& /*exec*/, array_view<Sum, Space> /*sums*/) {}

  /// Runs an operator, or work that may meet its error before the next sum.
  template <class Work>
  static void attempt(const Work& work) {
    work();
  }

  /// Which part of the vectors this executor holds.
  static constexpr int rank() { return 0; }

  /// Free between calls.
  array_view<std::byte, Space> scratch() { return view(workspace_); }

 private:
  vector_workspace<Space> workspace_;
};

}  // namespace saddle::detail::krylov
