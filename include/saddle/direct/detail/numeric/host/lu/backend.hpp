#pragma once

#include <concepts>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/numeric/host/lu/factorisation.hpp>
#include <saddle/direct/detail/numeric/host/pivots.hpp>
#include <saddle/direct/detail/numeric/host/planner.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/solution.hpp>
#include <saddle/direct/detail/numeric/lu_fronts.hpp>
#include <saddle/direct/detail/numeric/lu_numbers.hpp>
#include <saddle/direct/detail/numeric/planes.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

namespace saddle::detail::direct {

/// Uses no more threads than the executor that made it has.
template <lu_scalar T>
class lu_fronts<host_space, T> {
 public:
  /// For a real matrix. An entry stands for its mirror image too.
  static constexpr cost_model costs{.flop = 0.05,
                                    .factor_entry = 4,
                                    .update_entry = 1,
                                    .front = 40,
                                    .front_on_path = 0,
                                    .column_on_path = 0};

  lu_fronts(const host_executor& exec, const front_tree& tree)
      : plan_{planner{exec, tree, costs}.result()},
        entries_{exec, tree},
        order_{tree.column_count()} {}

  [[nodiscard]] size_type table_bytes() const { return plan_.table_bytes() + entries_.bytes(); }
  [[nodiscard]] size_type factor_bytes() const {
    return plan_.factor_size * size_type{sizeof(mirrored<T>)};
  }
  [[nodiscard]] size_type storage_size() const {
    return job::storage_size(plan_) / part_count<number>;
  }
  [[nodiscard]] size_type solve_scratch_size() const { return plan_.vectors.size(plan_.threads); }

  void factor(const host_executor& exec, lu_values<T> matrix, lu_storage<T> storage,
              gate /*open*/) const {
    host_lu::factor_lu(
        crew_of(exec),
        job{plan_, entries_, reinterpret_cast<const number*>(matrix.diagonal),
            reinterpret_cast<const mirrored<number>*>(matrix.beside),
            lu_pivots<number>::of(matrix, storage), reinterpret_cast<double*>(storage.fronts)});
  }

  void solve(const host_executor& exec, lu_storage<T> storage, sides_of<T> sides, lu_form form,
             gate /*open*/) const {
    solve_on_host(crew_of(exec), plan_,
                  factor_pair<number>::of(reinterpret_cast<const double*>(storage.fronts),
                                          job::plane_stride(plan_), form),
                  inverses_in(storage), as_numbers(sides), order_);
  }

 private:
  using number = number_for<T>;
  using job = host_lu::lu_job<number>;

  [[nodiscard]] crew crew_of(const host_executor& exec) const {
    return {exec, smaller(exec.threads(), plan_.threads)};
  }

  /// A real solve is the symmetric one's very code.
  [[nodiscard]] static auto inverses_in(const lu_storage<T>& storage) {
    if constexpr (std::same_as<T, double>) {
      return pivot_table{nullptr, nullptr, storage.inverse_diagonal, nullptr};
    } else {
      return reinterpret_cast<const number*>(storage.inverse_diagonal);
    }
  }

  schedule plan_;
  entry_table entries_;
  int order_;
};

}  // namespace saddle::detail::direct
