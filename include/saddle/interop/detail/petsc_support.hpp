#pragma once

#include <mpi.h>
#include <petscmat.h>

#include <concepts>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>

namespace saddle::detail::petsc {

inline void check(PetscErrorCode code, const char* action) {
  if (code != 0) {
    const char* text = nullptr;
    static_cast<void>(PetscErrorMessage(code, &text, nullptr));
    fail("PETSc could not ", action, ": ", text != nullptr ? text : "an unknown error", " (code ",
         static_cast<int>(code), ")");
  }
}

inline bool is_running() noexcept {
  PetscBool started = PETSC_FALSE;
  return PetscInitialized(&started) == 0 && started == PETSC_TRUE;
}

/// This rank's checks of a length that PETSc is to take.
inline void require_layout(size_type owned, size_type global, size_type block_size) {
  require(is_running(), "this must come between PetscInitialize and PetscFinalize");
  require(global <= largest<PetscInt>, "a length of ", global, " does not fit in this PETSc's ",
          8 * sizeof(PetscInt), "-bit indices");
  require(block_size >= 1 && block_size <= largest<int> && owned % block_size == 0,
          "block_size must be positive and divide the ", owned,
          " elements that this rank owns, but is ", block_size);
}

/// The ranks of a communicator, for the call that makes one of PETSc's objects. PETSc must not see
/// saddle's own duplicate: it would mark that, which then could not be freed after `PetscFinalize`.
class lent_communicator {
 public:
  /// Collective.
  explicit lent_communicator(MPI_Comm ranks) {
    int likeness = MPI_UNEQUAL;
    MPI_Comm_compare(ranks, PETSC_COMM_WORLD, &likeness);
    if (likeness != MPI_CONGRUENT) {
      MPI_Comm_dup(ranks, &duplicate_);
    }
  }

  lent_communicator(const lent_communicator&) = delete;
  lent_communicator& operator=(const lent_communicator&) = delete;

  // The object has taken a duplicate of its own.
  ~lent_communicator() {
    if (duplicate_ != MPI_COMM_NULL) {
      MPI_Comm_free(&duplicate_);
    }
  }

  operator MPI_Comm() const noexcept {
    return duplicate_ != MPI_COMM_NULL ? duplicate_ : PETSC_COMM_WORLD;
  }

 private:
  MPI_Comm duplicate_ = MPI_COMM_NULL;
};

/// Owns a reference to one of PETSc's objects. After `PetscFinalize` there is none left to drop.
template <class Handle, PetscErrorCode (*Destroy)(Handle*)>
class reference {
 public:
  reference() = default;
  reference(reference&& other) noexcept : handle_{std::exchange(other.handle_, nullptr)} {}
  reference& operator=(reference&& other) noexcept {
    reference taken{std::move(other)};
    std::swap(handle_, taken.handle_);
    return *this;
  }
  ~reference() {
    if (handle_ != nullptr && is_running()) {
      static_cast<void>(Destroy(&handle_));
    }
  }

  /// For the call that makes the object.
  [[nodiscard]] Handle* out() noexcept { return &handle_; }

  [[nodiscard]] Handle get() const {
    require(handle_ != nullptr, "the wrapper of a PETSc object is empty, or has been moved from");
    return handle_;
  }

 private:
  Handle handle_ = nullptr;
};

/// A solver may hold a matrix for longer than our wrapper does, so PETSc must own what that reads.
template <class Kept>
void keep_with(Mat owner, std::unique_ptr<Kept> kept) {
  constexpr const char* action = "keep the matrix's arrays";
  const auto destroy = [](void* pointer) {
    delete static_cast<Kept*>(pointer);
    return PetscErrorCode{};
  };
  reference<PetscContainer, PetscContainerDestroy> container;
  check(PetscContainerCreate(PETSC_COMM_SELF, container.out()), action);
  check(PetscContainerSetPointer(container.get(), kept.get()), action);
  check(PetscContainerSetUserDestroy(container.get(), destroy), action);
  static_cast<void>(kept.release());  // NOLINT(bugprone-unused-return-value): the container has it
  check(PetscObjectCompose(reinterpret_cast<PetscObject>(owner), "saddle",
                           reinterpret_cast<PetscObject>(container.get())),
        action);
}

/// Indices as PETSc takes them: the array itself, or a copy where `PetscInt` has 64 bits.
class index_array {
 public:
  explicit index_array(host_view<const int> indices) : data_{adapt(indices)} {}
  index_array(const index_array&) = delete;
  index_array& operator=(const index_array&) = delete;
  ~index_array() = default;

  [[nodiscard]] PetscInt* data() const noexcept { return data_; }

 private:
  template <class Index>
  PetscInt* adapt(host_view<const Index> indices) {
    if constexpr (std::same_as<Index, PetscInt>) {
      return const_cast<Index*>(indices.data());
    } else {
      widened_.assign(indices.begin(), indices.end());
      return widened_.data();
    }
  }

  std::vector<PetscInt> widened_;
  PetscInt* data_;
};

/// Runs a callback's work. An exception must not cross PETSc's C frames, so it becomes its error.
template <class Work>
PetscErrorCode as_error_code(const char* call, const Work& work) noexcept {
  try {
    work();
    return PetscErrorCode{};
  } catch (const std::exception& thrown) {
    return PetscError(PETSC_COMM_SELF, __LINE__, call, __FILE__, PETSC_ERR_LIB, PETSC_ERROR_INITIAL,
                      "%s", thrown.what());
  }
}

}  // namespace saddle::detail::petsc
