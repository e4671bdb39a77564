#pragma once

#include <cstdint>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/symmetric.hpp>
#include <saddle/direct/detail/numeric/pivot_rules.hpp>

namespace saddle::detail::direct {

/// If `inertia` counts a zero, the order is a permutation but not fit to factor by.
struct pivot_order {
  /// The tree's column that is eliminated at each step.
  std::vector<int> columns;
  /// 1 where a step and the next are a 2 x 2 pivot.
  std::vector<std::uint8_t> opens_pair;
  kkt::inertia inertia;

  void add_zero(int column) { add(column, false, inertia.zero); }

  void add_single(int column, double pivot) { add(column, false, count_for(pivot)); }

  void add_pair(int first, int second, pivot_pair pair) {
    const bool is_definite = pair.first * pair.second > pair.beside * pair.beside;
    add(first, true, count_for(is_definite ? pair.first : 1));
    add(second, false, count_for(is_definite ? pair.first : -1));
  }

 private:
  size_type& count_for(double sign) { return sign > 0 ? inertia.positive : inertia.negative; }

  void add(int column, bool opens, size_type& count) {
    columns.push_back(column);
    opens_pair.push_back(opens ? 1 : 0);
    ++count;
  }
};

}  // namespace saddle::detail::direct
