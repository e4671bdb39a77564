#pragma once

#include <cstddef>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/detail/fold/row_plan.hpp>
#include <saddle/direct/detail/solver/residual.hpp>
#include <saddle/direct/detail/symbolic/analysis.hpp>

namespace saddle::detail::direct {

/// The rows of an analysed pattern, and the scratch for sums along them and reductions over them.
/// Its work only enqueues.
template <memory_space Space>
class row_tables {
 public:
  /// Frees the analysis's arrays as it copies them.
  template <executor_for<Space> Executor>
  row_tables(const Executor& exec, analysis& from)
      : entry_ends_{to_buffer(exec, std::exchange(from.entry_ends, {}))},
        term_offsets_{to_buffer(exec, std::exchange(from.term_offsets, {}))},
        terms_{to_buffer(exec, std::exchange(from.terms, {}))},
        sums_{exec, view(std::as_const(term_offsets_)), terms_.size(), 1},
        workspace_{exec, larger(sums_.workspace_bytes(), reduce_workspace_bytes<residual_size>)} {}

  [[nodiscard]] std::size_t bytes() const {
    return entry_ends_.bytes() + term_offsets_.bytes() + terms_.bytes() + sums_.bytes() +
           workspace_.bytes();
  }

  [[nodiscard]] const buffer<int, Space>& entry_ends() const { return entry_ends_; }
  [[nodiscard]] const size_type* term_offsets() const { return term_offsets_.data(); }
  [[nodiscard]] const term_index* terms() const { return terms_.data(); }

  template <class Sum, executor_for<Space> Executor, class Term, class Store>
  void sum(const Executor& exec, const Term& term, const Store& store) {
    sums_.template sum<Sum>(exec, view(std::as_const(term_offsets_)), term, store, 1,
                            view(workspace_), "a sparse factorisation");
  }

  /// `T{}` is the identity, and is no larger than a `residual_size`.
  template <executor_for<Space> Executor, class Term, class Merge, class T>
  void reduce(const Executor& exec, size_type count, const Term& term, Merge merge, T* result) {
    saddle::reduce(exec, count, T{}, term, merge, array_view<T, Space>{result, 1},
                   view(workspace_));
  }

  template <executor_for<Space> Executor, class Rows, class T>
  void find_residual(const Executor& exec, const Rows& beside, const T* diagonal,
                     const residual_operands<T>& operands) {
    for (int part = 0; part < part_count<T>; ++part) {
      sum<bounded_sum>(exec, product_term<Rows, T>{beside, operands.x, operands.is_wanted, part},
                       store_residual<T>{diagonal, operands, part});
    }
  }

 private:
  buffer<int, Space> entry_ends_;
  buffer<size_type, Space> term_offsets_;
  buffer<term_index, Space> terms_;
  row_plan<size_type, Space> sums_;
  buffer<std::byte, Space> workspace_;
};

}  // namespace saddle::detail::direct
