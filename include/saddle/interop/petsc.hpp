#pragma once

// Hands distributed matrices and vectors to PETSc, with no copy of their values. It needs
// `saddle::petsc`. For the CUDA executor, include <saddle/distributed.cuh> too.

#include <mpi.h>
#include <petscmat.h>

#include <concepts>
#include <memory>
#include <utility>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/shared/adapters.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/interop/detail/petsc_contexts.hpp>
#include <saddle/interop/detail/petsc_support.hpp>

namespace saddle::petsc {

/// An `mpi::matrix` as a `Mat`. On the host it is a `MATMPIAIJ` that shares the values, and suits
/// every solver. On a GPU it is a `MATSHELL` with a product and a diagonal, which copy PETSc's
/// vectors to the device and back. The `Mat` keeps what it reads for as long as PETSc holds it.
/// Move-only.
class matrix {
 public:
  matrix() = default;

  /// `block_size` tells PETSc's multigrid how many unknowns a node has. A shell goes on using the
  /// executor's stream. Collective. Allocates and waits.
  template <memory_space Space, executor_for<Space> Executor>
  SADDLE_PER_TARGET matrix(const Executor& exec, mpi::matrix<PetscScalar, Space>& a,
                           size_type block_size = 1) {
    namespace support = detail::petsc;
    constexpr const char* call = "petsc::matrix";
    const auto prepare = [&] {
      require_not_capturing(exec, call);
      support::require_matrix_layout(a, block_size);
      if constexpr (std::same_as<Space, host_space>) {
        return std::make_unique<support::split_arrays>(a);
      } else {
        return std::make_unique<support::shell_context<Executor>>(exec, a);
      }
    };
    auto context =
        detail::ranks::together(a.communicator(), call, prepare, static_cast<int>(block_size));
    detail::ranks::together(a.communicator(), call, [&] {
      context->create(mat_.out());
      support::keep_with(get(), std::move(context));
      support::check(MatSetBlockSize(get(), static_cast<PetscInt>(block_size)), "set a block size");
    });
  }

  [[nodiscard]] Mat get() const { return mat_.get(); }
  operator Mat() const { return get(); }

  /// Call this after saddle has changed the values. PETSc then drops what it derived from them, and
  /// sets its preconditioners up again at their next solve. Collective, and waits.
  void refresh() {
    detail::petsc::check(MatAssemblyBegin(get(), MAT_FINAL_ASSEMBLY), "take new values");
    detail::petsc::check(MatAssemblyEnd(get(), MAT_FINAL_ASSEMBLY), "take new values");
  }

 private:
  detail::petsc::reference<Mat, MatDestroy> mat_;
};

/// Each rank's part of a vector on the host, as a `Vec`. It shares the array, which must outlive
/// PETSc's use of it. Move-only.
class vector {
 public:
  vector() = default;

  /// Collective. Allocates and waits.
  vector(const mpi::communicator& communicator, host_view<PetscScalar> owned,
         size_type block_size = 1) {
    constexpr const char* call = "petsc::vector";
    const size_type size = owned.size();
    size_type global = 0;
    detail::ranks::agree(communicator, call);  // first, as `mpi::fail_together` needs
    MPI_Allreduce(&size, &global, 1, MPI_INT64_T, MPI_SUM, communicator.handle());
    const auto check = [&] {
      detail::require_size(owned, size, call, "owned");
      detail::petsc::require_layout(size, global, block_size);
    };
    detail::ranks::together(communicator, call, check, static_cast<int>(block_size));
    detail::ranks::together(communicator, call, [&] {
      detail::petsc::check(
          VecCreateMPIWithArray(detail::petsc::lent_communicator{communicator.handle()},
                                static_cast<PetscInt>(block_size), static_cast<PetscInt>(size),
                                static_cast<PetscInt>(global), owned.data(), vec_.out()),
          "make the vector");
    });
  }

  [[nodiscard]] Vec get() const { return vec_.get(); }
  operator Vec() const { return get(); }

  /// Call this on every rank after anything but PETSc has changed the array, since PETSc remembers
  /// norms. Neither waits nor allocates.
  void refresh() {
    PetscScalar* values = nullptr;
    detail::petsc::check(VecGetArray(get(), &values), "take new values");
    detail::petsc::check(VecRestoreArray(get(), &values), "take new values");
  }

 private:
  detail::petsc::reference<Vec, VecDestroy> vec_;
};

}  // namespace saddle::petsc
