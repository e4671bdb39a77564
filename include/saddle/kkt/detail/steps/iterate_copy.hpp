#pragma once

#include <concepts>
#include <cstddef>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/kkt/detail/forms/matrix_storage.hpp>
#include <saddle/kkt/detail/forms/point.hpp>
#include <saddle/kkt/detail/forms/strided_diagonal.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/pattern/structure.hpp>
#include <saddle/kkt/iterate.hpp>

namespace saddle::detail::newton {

/// A system's own copy of the vectors of its last iterate, and of its last shifts.
template <std::floating_point T, memory_space Space, index_integer Index>
class iterate_copy {
 public:
  template <executor_for<Space> Executor>
  iterate_copy(const Executor& exec, const structure<T, Space, Index>& model,
               const kinds<T, Index>& classified, size_type scenarios, const char* call)
      : hessian_diagonal_{zeros_for<T>(exec, model.size().variables, scenarios, call)},
        lower_gaps_{zeros_for<T>(exec, model.size().primals, scenarios, call)},
        upper_gaps_{make_zeroed<T>(exec, lower_gaps_.size())},
        lower_multipliers_{make_zeroed<T>(exec, lower_gaps_.size())},
        upper_multipliers_{make_zeroed<T>(exec, lower_gaps_.size())},
        rho_{make_zeroed<T>(exec, lower_gaps_.size())},
        delta_{zeros_for<T>(exec, model.size().constraints, scenarios, call)},
        records_{make_zeroed<strided_diagonal<T>>(exec, 2)},
        at_{classified,
            hessian_diagonal_.data(),
            side(model.layout().has_lower().data(), lower_gaps_, lower_multipliers_),
            side(model.layout().has_upper().data(), upper_gaps_, upper_multipliers_),
            {{}, rho_.data(), records_.data()},
            {{}, delta_.data(), records_.data() + 1}} {}

  [[nodiscard]] std::size_t bytes() const noexcept {
    return hessian_diagonal_.bytes() + 5 * rho_.bytes() + delta_.bytes() + records_.bytes();
  }

  /// The point that the copy holds. A kernel finds its shifts in their records.
  [[nodiscard]] const point<T, Index>& held() const noexcept { return at_; }

  /// The same, with new shifts to read and to keep.
  [[nodiscard]] point<T, Index> with(const strided_shifts<T>& shifts) {
    point<T, Index> at = at_;
    at.rho = {shifts.primal, at_.rho.copy, at_.rho.record};
    at.delta = {shifts.dual, at_.delta.copy, at_.delta.record};
    return at;
  }

  /// The same, with a new iterate too.
  [[nodiscard]] point<T, Index> with(const kkt::iterate<T, Space>& given,
                                     const strided_shifts<T>& shifts) {
    point<T, Index> at = with(shifts);
    at.lower.gaps = given.lower_gap.data();
    at.upper.gaps = given.upper_gap.data();
    at.lower.multipliers = given.lower_multiplier.data();
    at.upper.multipliers = given.upper_multiplier.data();
    return at;
  }

 private:
  static bound_side<T> side(const bool* exists, buffer<T, Space>& gaps,
                            buffer<T, Space>& multipliers) {
    return {exists, gaps.data(), multipliers.data(), gaps.data(), multipliers.data()};
  }

  buffer<T, Space> hessian_diagonal_;
  buffer<T, Space> lower_gaps_;
  buffer<T, Space> upper_gaps_;
  buffer<T, Space> lower_multipliers_;
  buffer<T, Space> upper_multipliers_;
  buffer<T, Space> rho_;
  buffer<T, Space> delta_;
  buffer<strided_diagonal<T>, Space> records_;
  point<T, Index> at_;
};

}  // namespace saddle::detail::newton
