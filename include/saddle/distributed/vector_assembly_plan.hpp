#pragma once

// Planned assembly of a distributed vector, from values that any rank gives for any element.

#include <cstddef>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/checks.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/detail/assembly/routed_triplets.hpp>
#include <saddle/distributed/detail/collective.hpp>
#include <saddle/distributed/detail/partition.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/options.hpp>

namespace saddle::mpi {

/// `mpi::assembly_plan` for a dense vector, such as a load vector: value k goes to global element
/// `indices[k]`, and an element that gets none is zero. It merges, communicates and fails in the
/// same way. Move-only.
template <memory_space Space>
class vector_assembly_plan {
 public:
  using space = Space;

  vector_assembly_plan() = default;

  /// The whole vector is the ranks' parts, of `owned_size` elements each, in rank order. The plan
  /// keeps no pointer to the indices. Collective. Allocates and waits.
  template <executor_for<Space> Executor, element Index>
    requires index_integer<std::remove_const_t<Index>>
  SADDLE_PER_TARGET vector_assembly_plan(const Executor& exec,
                                         const mpi::communicator& communicator,
                                         size_type owned_size, array_view<Index, Space> indices,
                                         const vector_assembly_options& options = {})
      : communicator_{communicator} {
    using index = std::remove_const_t<Index>;
    constexpr const char* call = "mpi::vector_assembly_plan";
    const detail::ranks::partition owners{communicator_, owned_size, call, "owned_size"};
    const size_type size = owners.total();

    // The vector is the diagonal of a matrix that stores all of its diagonal and nothing else.
    coo_pattern<Space, index> diagonal;
    detail::ranks::attempt(communicator_, [&] {
      detail::require(size <= detail::largest<index>, "a vector of ", size,
                      " elements does not fit in ", 8 * sizeof(index), "-bit indices");
      detail::require_size(indices, detail::larger(indices.size(), 0), call, "indices");
      diagonal = {size, size, indices, indices};
    });
    const auto refuse = [&](size_type k) {
      detail::fail("index ", k, " is ",
                   detail::read_value<Executor, index>(exec, indices.data() + k),
                   ", outside a vector of ", size, " elements, whose indices start at ",
                   options.base == index_base::one ? 1 : 0);
    };
    triplets_.plan(
        exec, communicator_, owners, owners, diagonal,
        {.base = options.base, .skip_negative = options.skip_negative, .reserve_diagonal = true},
        refuse, call);
  }

  /// The elements that this rank owns, and the indices that it gives.
  [[nodiscard]] size_type owned_size() const noexcept { return triplets_.result_count(); }
  [[nodiscard]] size_type index_count() const noexcept { return triplets_.triplet_count(); }

  /// The memory that this rank's plan holds, pinned memory apart.
  [[nodiscard]] std::size_t bytes() const noexcept { return triplets_.bytes(); }

  /// This rank's part of a new vector. Collective. Allocates, and waits as `refresh` does.
  template <executor_for<Space> Executor, element T,
            combiner_for<std::remove_const_t<T>> Combine = combine::sum>
  [[nodiscard]] SADDLE_PER_TARGET buffer<std::remove_const_t<T>, Space> assemble(
      const Executor& exec, array_view<T, Space> values, Combine combine = {}) const {
    constexpr const char* call = "mpi::vector_assembly_plan::assemble";
    buffer<std::remove_const_t<T>, Space> result;
    detail::ranks::attempt(communicator_, [&] { result = {exec, owned_size()}; });
    merge<std::remove_const_t<T>>(exec, values, view(result), update::replace, combine, call);
    return result;
  }

  /// As `mpi::assembly_plan::refresh`, into this rank's part. Collective, and waits. It allocates
  /// only the first time that values are wider than a `double`.
  template <executor_for<Space> Executor, element T, detail::readable_as<T> U,
            combiner_for<T> Combine = combine::sum>
    requires(!std::is_const_v<T>)
  SADDLE_PER_TARGET void refresh(const Executor& exec, array_view<U, Space> values,
                                 array_view<T, Space> result, update mode = update::replace,
                                 Combine combine = {}) const {
    constexpr const char* call = "mpi::vector_assembly_plan::refresh";
    merge<T>(exec, values, result, mode, combine, call);
  }

 private:
  template <class T, class Executor, class Combine>
  SADDLE_PER_TARGET void merge(const Executor& exec, array_view<const T, Space> values,
                               array_view<T, Space> result, update mode, const Combine& combine,
                               const char* call) const {
    namespace ranks = detail::ranks;
    ranks::together(
        communicator_, call, [&] { triplets_.prepare(exec, values, result, mode, call); },
        ranks::signature_of<T>(ranks::call_kind::refresh));
    triplets_.refresh(exec, values, result, mode, combine, call);
    ranks::conclude(communicator_, call);
  }

  mpi::communicator communicator_;
  detail::ranks::routed_triplets<Space> triplets_;
};

}  // namespace saddle::mpi
