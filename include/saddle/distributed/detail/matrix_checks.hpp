#pragma once

#include <saddle/core/error.hpp>
#include <saddle/distributed/matrix.hpp>

namespace saddle::detail::ranks {

/// This rank's part of the check that x and A x are spread alike.
template <class T, class Space>
void require_square(const mpi::matrix<T, Space>& a, const char* name) {
  require(a.global_row_count() == a.global_column_count(), name, " must be square, but is ",
          a.global_row_count(), " x ", a.global_column_count());
  require(a.owned_rows().size == a.owned_columns().size,
          "a rank must own the same rows and columns of ", name, ", but this one owns ",
          a.owned_rows().size, " rows and ", a.owned_columns().size, " columns");
}

}  // namespace saddle::detail::ranks
