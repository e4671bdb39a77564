#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/cuda_executor.cuh>
#include <saddle/core/detail/cuda/fault.cuh>
#include <saddle/core/detail/cuda/for_each.cuh>
#include <saddle/core/detail/cuda/reduce.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/vector/detail/shared/selections.hpp>

// Work at the positions of a list, which the kernels check as they read it.
namespace saddle::detail::vec {

/// Stops the kernel if what a list has at `slot` is an error, for a vector of `size`.
__device__ inline void check_listed(size_type slot, size_type position, size_type size) {
  if (!within(position, size) && position != no_position) {
    device_fault(
        "saddle: in gather, scatter or at_indices, index %lld is %lld, outside a vector of %lld "
        "elements\n",
        slot, position, size);
  }
}

/// One list of positions in a scenario, read as a list of those in all the scenarios.
template <class Index>
struct repeated_list {
  const Index* indices;
  fixed_divisor listed;
  size_type count;
  size_type length;  // of a scenario

  [[nodiscard]] SADDLE_HOST_DEVICE size_type size() const { return count * listed.value(); }

  __device__ size_type operator[](size_type slot) const {
    const size_type own_slot = listed.remainder(slot);
    const size_type position = indices[own_slot];
    check_listed(own_slot, position, length);
    return position == no_position ? no_position : listed.quotient(slot) * length + position;
  }
};

template <class Index>
repeated_list<Index> repeat_list(const cuda_executor& /*exec*/, by_list<Index, device_space> list,
                                 size_type count, size_type length) {
  return {list.array.data(), fixed_divisor{list.array.size()}, count, length};
}

template <class Predicate>
struct slot_if {
  Predicate holds;
  size_type otherwise;

  SADDLE_HOST_DEVICE size_type operator()(size_type slot) const {
    return holds(slot) ? slot : otherwise;
  }
};

template <class Predicate>
size_type first_slot(const cuda_executor& exec, size_type count, const Predicate& holds) {
  return saddle::reduce(exec, count, count, slot_if<Predicate>{holds, count}, combine::min{});
}

template <class List, class Visit>
struct visit_slot {
  List list;
  size_type size;
  Visit visit;

  __device__ void operator()(size_type slot) const {
    const size_type position = list[slot];
    check_listed(slot, position, size);
    if (position != no_position) {
      visit(slot, position);
    }
  }
};

template <class List, class Visit>
void visit_listed(const cuda_executor& exec, List list, size_type size, const Visit& visit) {
  saddle::for_each(exec, list.size(), visit_slot<List, Visit>{list, size, visit});
}

}  // namespace saddle::detail::vec
