#pragma once

// PETSc as a peer.

#define OMPI_SKIP_MPICXX 1
#include <petscksp.h>

#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <source_location>
#include <utility>

#include <saddle/core.hpp>
#include <saddle/sparse/csr.hpp>

#include "support/peer_blas.hpp"

namespace saddle::bench::petsc {

static_assert(std::same_as<PetscScalar, double> && std::same_as<PetscInt, std::int32_t>,
              "the benchmarks need PETSc with real doubles and 32-bit indices");

inline void check(PetscErrorCode code,
                  std::source_location where = std::source_location::current()) {
  detail::require(code == 0, "PETSc failed with code ", code, " at ", where.file_name(), ":",
                  where.line());
}

/// Debian's build multiplies faster without its kernels for rows that share a pattern.
inline void choose_fastest_kernels() {
  check(PetscOptionsInsertString(nullptr, "-mat_no_inode"));
}

/// Keeps PETSc running, with one thread. A process may have one, once, and it must outlive PETSc's
/// objects.
class runtime {
 public:
  runtime() {
    // Open MPI's settings, which others ignore: start no daemon, and stay on this machine.
    for (const auto& [name, value] : {std::pair{"OMPI_MCA_ess_singleton_isolated", "1"},
                                      {"OMPI_MCA_plm", "isolated"},
                                      {"OMPI_MCA_oob_tcp_if_include", "lo"},
                                      {"OMPI_MCA_pml", "ob1"},
                                      {"OMPI_MCA_btl", "self,vader"},
                                      {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
                                      {"OMPI_MCA_hwloc_base_binding_policy", "none"}}) {
      setenv(name, value, 1);
    }
    use_one_blas_thread();
    check(PetscInitializeNoArguments());
    choose_fastest_kernels();
  }

  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  ~runtime() { PetscFinalize(); }
};

/// Owns one of PETSc's objects, which a call such as `KSPCreate(comm, solver.out())` makes.
template <class Handle, PetscErrorCode (*Destroy)(Handle*)>
class owner {
 public:
  owner() = default;
  owner(owner&& other) noexcept : handle_{std::exchange(other.handle_, nullptr)} {}
  ~owner() { Destroy(&handle_); }

  operator Handle() const noexcept { return handle_; }
  Handle* out() noexcept { return &handle_; }

 private:
  Handle handle_ = nullptr;
};

using matrix = owner<Mat, MatDestroy>;
using vector = owner<Vec, VecDestroy>;
using solver = owner<KSP, KSPDestroy>;
using null_space = owner<MatNullSpace, MatNullSpaceDestroy>;

/// Shares the array, which must outlive the vector. It is this rank's part of the whole.
inline vector borrow(host_view<double> values, PetscInt block_size = 1,
                     MPI_Comm ranks = PETSC_COMM_SELF) {
  const auto size = static_cast<PetscInt>(values.size());
  vector shared;
  check(ranks == PETSC_COMM_SELF
            ? VecCreateSeqWithArray(ranks, block_size, size, values.data(), shared.out())
            : VecCreateMPIWithArray(ranks, block_size, size, PETSC_DECIDE, values.data(),
                                    shared.out()));
  return shared;
}

/// Shares the arrays, which must outlive the matrix. PETSc does not write to the pattern.
inline matrix borrow(csr_view<double, host_space> a) {
  matrix shared;
  check(MatCreateSeqAIJWithArrays(
      PETSC_COMM_SELF, static_cast<PetscInt>(a.row_count()),
      static_cast<PetscInt>(a.column_count()), const_cast<PetscInt*>(a.row_offsets().data()),
      const_cast<PetscInt*>(a.columns().data()), a.values().data(), shared.out()));
  return shared;
}

}  // namespace saddle::bench::petsc
