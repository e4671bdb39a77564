#pragma once

#include <mpi.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/error.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/all_reduce.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/communicator_state.hpp>
#include <saddle/distributed/detail/krylov/symmetry.hpp>
#include <saddle/distributed/detail/matrix_checks.hpp>
#include <saddle/distributed/detail/products.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/solver/detail/shared/solve_team.hpp>

namespace saddle::detail {

/// The ranks of one solve.
template <>
class solve_team<mpi::communicator> {
 public:
  solve_team(const mpi::communicator& matrix, const char* call)
      : matrix_{matrix}, preconditioner_{matrix}, call_{call} {}

  [[nodiscard]] int rank() const { return matrix_.rank(); }

  /// Takes in a preconditioner's communicator, which may be another duplicate.
  void include(const mpi::communicator& other) {
    int likeness = MPI_UNEQUAL;
    MPI_Comm_compare(matrix_.handle(), other.handle(), &likeness);
    require(likeness == MPI_IDENT || likeness == MPI_CONGRUENT,
            "the matrix and the preconditioner must have the same ranks, in the same order");
    preconditioner_ = other;
  }

  void reserve(size_type count) { messages_.resize(2 * (count + 1)); }

  /// Runs work that may communicate, and keeps what it throws, or notes, for the next sum. An error
  /// that all ranks have already ends the solve here, and so still names its own culprit.
  template <class Work>
  void guard(const Work& work) {
    ranks::failure_note& own = state_of(matrix_).failure;
    try {
      work();
    } catch (const ranks::agreed_error& cause) {
      if (cause.communicator() == matrix_.handle() ||
          cause.communicator() == preconditioner_.handle()) {
        ranks::agree(matrix_,
                     call_);  // an earlier failure comes first, and must not be left behind
        throw ranks::agreed_error{matrix_.handle(), std::string{call_} + ": " + cause.what()};
      }
      own.guard([] { throw; });
    } catch (...) {
      own.guard([] { throw; });
    }
    if (&state_of(preconditioner_) != &state_of(matrix_)) {
      own.guard([&] { ranks::rethrow_noted(preconditioner_); });
    }
  }

  /// Collective. Runs work that does not communicate, and throws on all ranks if it does on any.
  template <class Work>
  void together(const Work& work) {
    ranks::together(matrix_, call_, work);
  }

  /// Collective: one sum, of no more values than were reserved. Throws if any rank has failed.
  void sum(std::span<double> values) {
    const std::span<double> own{messages_.data(), values.size() + 1};
    *std::ranges::copy(values, own.begin()).out = ranks::has_failed(matrix_) ? 1 : 0;
    ranks::all_reduce(matrix_, own, own.data() + own.size(), std::plus{});
    if (own.back() != 0) {
      ranks::agree(matrix_, call_);
    }
    std::ranges::copy(own.first(values.size()), values.begin());
  }

  /// Collective. `find()` gives a row among this rank's own, or none.
  template <class Find>
  std::optional<size_type> first_row(size_type owned, const Find& find) {
    return ranks::first_named_row(matrix_, owned, ranks::together(matrix_, call_, find));
  }

  // What only a stored matrix has.

  template <class Executor, class T, class Space>
  static void multiply(const Executor& exec, const mpi::matrix<T, Space>& a,
                       array_view<const T, Space> x, array_view<T, Space> y) {
    ranks::multiply(exec, 1, a, x.data(), 0, y.data());
  }

  template <class T, class Space>
  static void require_fit(const mpi::matrix<T, Space>& a, array_view<T, Space> x, const char* call,
                          const char* name) {
    ranks::require_square(a, name);
    require_apart(a.values(), x, call, name, "x");
    pattern_of(a).neighbours.messages().announce();
  }

  template <class Executor, class T, class Space>
  void require_symmetric(const Executor& exec, const mpi::matrix<T, Space>& a,
                         const char* name) const {
    ranks::require_symmetric(exec, a, call_, name);
  }

 private:
  mpi::communicator matrix_;
  mpi::communicator preconditioner_;
  const char* call_;
  std::vector<double> messages_;  // what is sent, and then what arrives
};

}  // namespace saddle::detail
