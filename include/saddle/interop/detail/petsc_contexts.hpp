#pragma once

#include <petscmat.h>

#include <algorithm>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/distributed/detail/shared/adapters.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/distributed/spmv.hpp>
#include <saddle/interop/detail/petsc_support.hpp>

// What a `Mat` of ours reads. It lives as long as that does.
namespace saddle::detail::petsc {

template <class T, class Space>
void require_matrix_layout(const mpi::matrix<T, Space>& a, size_type block_size) {
  require_layout(a.owned_rows().size, a.global_row_count(), block_size);
  require_layout(a.owned_columns().size, a.global_column_count(), block_size);
}

/// The arrays that `MatCreateMPIAIJWithSplitArrays` borrows.
struct split_arrays {
  mpi::matrix<PetscScalar, host_space> a;
  index_array owned_offsets{a.owned_block().row_offsets()};
  index_array owned_columns{a.owned_block().columns()};
  index_array ghost_offsets{a.ghost_block().row_offsets()};
  /// PETSc wants these global, and then overwrites them with local ones.
  std::vector<PetscInt> ghost_columns = global_ghost_columns();

  explicit split_arrays(mpi::matrix<PetscScalar, host_space>& given)
      : a{ranks::matrix_access::alias_of(given)} {}

  /// Collective.
  void create(Mat* made) {
    const auto length = [](size_type count) { return static_cast<PetscInt>(count); };
    check(MatCreateMPIAIJWithSplitArrays(
              lent_communicator{a.communicator().handle()}, length(a.owned_rows().size),
              length(a.owned_columns().size), length(a.global_row_count()),
              length(a.global_column_count()), owned_offsets.data(), owned_columns.data(),
              a.owned_block().values().data(), ghost_offsets.data(), ghost_columns.data(),
              a.ghost_block().values().data(), made),
          "make the matrix");
    // Otherwise, to zero a row would pack the pattern, which is the plan's too.
    check(MatSetOption(*made, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE), "fix the pattern");
    check(MatSetOption(*made, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_TRUE), "fix the pattern");
  }

 private:
  [[nodiscard]] std::vector<PetscInt> global_ghost_columns() const {
    std::vector<PetscInt> global(a.ghost_block().entry_count());
    std::ranges::transform(a.ghost_block().columns(), global.begin(),
                           [&](int j) { return static_cast<PetscInt>(a.ghost_columns()[j]); });
    return global;
  }
};

template <class Matrix>
struct write_diagonal {
  Matrix a;
  PetscScalar* diagonal;

  SADDLE_HOST_DEVICE void operator()(size_type row) const { diagonal[row] = a.value_at(row, row); }
};

/// The callbacks of a shell matrix, which copy PETSc's host arrays to the executor and back.
template <executor Executor>
class shell_context {
 public:
  using space = space_of<Executor>;

  shell_context(const Executor& exec, mpi::matrix<PetscScalar, space>& a)
      : exec_{exec},
        a_{ranks::matrix_access::alias_of(a)},
        x_{exec, a.owned_columns().size},
        y_{exec, a.owned_rows().size} {}

  /// Collective.
  void create(Mat* made) {
    constexpr const char* action = "make the shell matrix";
    check(MatCreateShell(lent_communicator{a_.communicator().handle()},
                         static_cast<PetscInt>(y_.size()), static_cast<PetscInt>(x_.size()),
                         static_cast<PetscInt>(a_.global_row_count()),
                         static_cast<PetscInt>(a_.global_column_count()), this, made),
          action);
    using callback = void (*)();
    check(MatShellSetOperation(*made, MATOP_MULT, reinterpret_cast<callback>(multiply)), action);
    if (pattern_of(a_).rows == pattern_of(a_).columns) {
      check(MatShellSetOperation(*made, MATOP_GET_DIAGONAL, reinterpret_cast<callback>(diagonal)),
            action);
    }
  }

 private:
  static shell_context& of(Mat shell) {
    shell_context* context = nullptr;
    check(MatShellGetContext(shell, static_cast<void*>(&context)), "find the shell's matrix");
    return *context;
  }

  static PetscErrorCode multiply(Mat shell, Vec x, Vec y) {
    return as_error_code("petsc::matrix", [&] {
      shell_context& own = of(shell);
      // The product's own agreement tells the other ranks of a failure here.
      ranks::attempt(own.a_.communicator(), [&] { own.load(x); });
      mpi::spmv(own.exec_, 1, own.a_, view(own.x_), 0, view(own.y_));
      own.store(y);
    });
  }

  static PetscErrorCode diagonal(Mat shell, Vec y) {
    return as_error_code("petsc::matrix", [&] {
      shell_context& own = of(shell);
      const auto block = own.a_.owned_block();
      saddle::for_each(own.exec_, own.y_.size(),
                       write_diagonal<decltype(block)>{block, own.y_.data()});
      own.store(y);
    });
  }

  void load(Vec x) {
    const PetscScalar* values = nullptr;
    check(VecGetArrayRead(x, &values), "read a vector");
    saddle::copy(exec_, host_view<const PetscScalar>{values, x_.size()}, view(x_));
    exec_.synchronize();
    check(VecRestoreArrayRead(x, &values), "read a vector");
  }

  void store(Vec y) {
    PetscScalar* values = nullptr;
    check(VecGetArrayWrite(y, &values), "write a vector");
    saddle::copy(exec_, view(y_), host_view<PetscScalar>{values, y_.size()});
    exec_.synchronize();
    check(VecRestoreArrayWrite(y, &values), "write a vector");
  }

  Executor exec_;
  mpi::matrix<PetscScalar, space> a_;
  buffer<PetscScalar, space> x_;
  buffer<PetscScalar, space> y_;
};

}  // namespace saddle::detail::petsc
