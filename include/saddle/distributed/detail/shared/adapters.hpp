#pragma once

#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/matrix.hpp>

// What hands a matrix to another library needs: collective failure, and a share in the arrays.
namespace saddle::detail::ranks {

struct matrix_access {
  /// A second owner of the same pattern and values.
  template <class T, class Space>
  static mpi::matrix<T, Space> alias_of(mpi::matrix<T, Space>& a) {
    mpi::matrix<T, Space> alias;
    alias.communicator_ = a.communicator_;
    alias.pattern_ = a.pattern_;
    alias.values_ = a.values_;
    return alias;
  }
};

}  // namespace saddle::detail::ranks
