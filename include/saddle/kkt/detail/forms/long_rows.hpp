#pragma once

#include <concepts>
#include <cstddef>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/index_list.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>

// The Jacobian's rows that are too long to be multiplied out.
namespace saddle::detail::newton {

template <class Rule, class Kinds, index_integer Offset>
struct is_too_long {
  Kinds at;
  const Offset* row_offsets;

  SADDLE_HOST_DEVICE bool operator()(size_type i) const {
    return row_offsets[i + 1] - row_offsets[i] > at.longest_row && Rule::has_products(at, i);
  }
};

template <class Kinds>
struct is_long_inequality {
  Kinds at;

  SADDLE_HOST_DEVICE bool operator()(size_type i) const {
    return at.is_long(i) && at.slack_of(i) >= 0;
  }
};

/// It holds no memory unless a row is long.
template <memory_space Space, index_integer Index>
class long_rows {
 public:
  long_rows() = default;

  /// `row_offsets` are those of the merged Jacobian. Allocates and waits.
  template <class Rule, executor_for<Space> Executor, std::floating_point T, index_integer Offset>
  long_rows(const Executor& exec, Rule /*rule*/, const kinds<T, Index>& at,
            const Offset* row_offsets, const char* call) {
    const is_too_long<Rule, kinds<T, Index>, Offset> is_long{at, row_offsets};
    if (at.longest_row < at.variables && first_where(exec, at.constraints, is_long) >= 0) {
      flags_ = tabulate<bool>(exec, at.constraints, is_long);
      inequalities_ = list_where<Index>(exec, at.constraints,
                                        is_long_inequality<kinds<T, Index>>{added_to(at)});
      places_ = places_in<Index, Space>(exec, view(inequalities_), at.constraints, call, "rows");
    }
  }

  template <std::floating_point T>
  [[nodiscard]] kinds<T, Index> added_to(kinds<T, Index> at) const noexcept {
    at.long_flags = flags_.empty() ? nullptr : flags_.data();
    at.long_rows = inequalities_.data();
    at.long_places = places_.data();
    return at;
  }

  [[nodiscard]] array_view<const Index, Space> inequalities() const noexcept {
    return view(inequalities_);
  }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return flags_.bytes() + inequalities_.bytes() + places_.bytes();
  }

 private:
  buffer<bool, Space> flags_;
  buffer<Index, Space> inequalities_;
  buffer<Index, Space> places_;
};

}  // namespace saddle::detail::newton
