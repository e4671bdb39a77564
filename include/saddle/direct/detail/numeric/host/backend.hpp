#pragma once

#include <cstdint>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/direct/detail/numeric/host/factorisation.hpp>
#include <saddle/direct/detail/numeric/host/pivots.hpp>
#include <saddle/direct/detail/numeric/host/planner.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>
#include <saddle/direct/detail/numeric/host/solution.hpp>
#include <saddle/direct/detail/numeric/multifrontal.hpp>
#include <saddle/direct/detail/symbolic/cost_model.hpp>
#include <saddle/direct/detail/symbolic/front_tree.hpp>

namespace saddle::detail::direct {

/// Uses no more threads than the executor that made it has.
template <>
class multifrontal<host_space> {
 public:
  /// Fitted on Zen 3 with AVX2. An entry of L is dear because merging matters most in small fronts,
  /// whose arithmetic is far slower than `flop` says.
  static constexpr cost_model costs{.flop = 0.03,
                                    .factor_entry = 4,
                                    .update_entry = 0.7,
                                    .front = 20,
                                    .front_on_path = 0,
                                    .column_on_path = 0};

  multifrontal(const host_executor& exec, const front_tree& tree)
      : plan_{planner{exec, tree, costs}.result()},
        entries_{exec, tree},
        pair_flags_{to_buffer(exec, tree.opens_pair)},
        order_{tree.column_count()} {}

  [[nodiscard]] size_type table_bytes() const {
    return plan_.table_bytes() + entries_.bytes() + static_cast<size_type>(pair_flags_.bytes());
  }
  [[nodiscard]] size_type factor_bytes() const {
    return plan_.factor_size * size_type{sizeof(double)};
  }
  [[nodiscard]] size_type storage_size() const { return plan_.storage_size(); }
  [[nodiscard]] size_type solve_scratch_size() const { return plan_.vectors.size(plan_.threads); }

  void factor(const host_executor& exec, matrix_values matrix, factor_storage storage,
              gate /*open*/) const {
    factor_on_host(crew_of(exec), plan_, entries_, matrix,
                   pivots_in(storage, matrix.expected_signs), storage.fronts);
  }

  void solve(const host_executor& exec, factor_storage storage, solve_sides sides,
             gate /*open*/) const {
    solve_on_host(crew_of(exec), plan_, {storage.fronts, storage.fronts},
                  pivots_in(storage, nullptr), sides, order_);
  }

 private:
  [[nodiscard]] crew crew_of(const host_executor& exec) const {
    return {exec, smaller(exec.threads(), plan_.threads)};
  }

  [[nodiscard]] pivot_table pivots_in(factor_storage storage, const std::int8_t* signs) const {
    return {pair_flags_.data(), signs, storage.inverse_diagonal, storage.inverse_beside};
  }

  schedule plan_;
  entry_table entries_;
  buffer<std::uint8_t, host_space> pair_flags_;
  int order_;
};

}  // namespace saddle::detail::direct
