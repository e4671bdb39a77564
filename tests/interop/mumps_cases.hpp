#pragma once

// Small symmetric matrices for the tests of MUMPS and of the solvers that are compared with it.

#include <cstdint>
#include <vector>

#include <saddle/direct.hpp>
#include <saddle/interop/mumps.hpp>
#include <saddle/kkt/hykkt.hpp>

#include "direct/direct_test.hpp"
#include "kkt/newton_case.hpp"

namespace saddle::test {

using kkt::triangle;
using hykkt_on_mumps = hykkt_solver<mumps_solver, space>;

/// The diagonal and the other non-zeros.
inline csr_matrix<double, space> sparse(const executor_type& exec, const dense_rows& dense,
                                        triangle stored = triangle::lower) {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  numbers values;
  const size_type order = std::ssize(dense);
  for (size_type i = 0; i < order; ++i) {
    for (size_type j = stored == triangle::upper ? i : 0;
         j < (stored == triangle::lower ? i + 1 : order); ++j) {
      if (i == j || dense[i][j] != 0) {
        columns.push_back(static_cast<std::int32_t>(j));
        values.push_back(dense[i][j]);
      }
    }
    offsets.push_back(static_cast<std::int32_t>(values.size()));
  }
  return {order, order, to_buffer(exec, offsets), to_buffer(exec, columns),
          to_buffer(exec, values)};
}

/// Both diagonal blocks are dominant, the first positive and the second negative.
inline dense_rows quasi_definite(random_source& random, size_type positive, size_type negative) {
  const size_type order = positive + negative;
  dense_rows dense(order, numbers(order));
  for (size_type i = 0; i < order; ++i) {
    for (size_type j = 0; j < i; ++j) {
      const double size = (i < positive) == (j < positive) ? 1 / static_cast<double>(order) : 3;
      dense[i][j] = dense[j][i] = random.below(3) == 0 ? draw_between(random, -size, size) : 0;
    }
    dense[i][i] = (i < positive ? 1 : -1) * draw_between(random, 1, 2);
  }
  return dense;
}

}  // namespace saddle::test
