#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>

#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/detail/scan/index_list.hpp>
#include <saddle/detail/scan/scan.hpp>
#include <saddle/kkt/bound_layout.hpp>
#include <saddle/kkt/detail/pattern/classify.hpp>
#include <saddle/kkt/detail/pattern/kinds.hpp>
#include <saddle/kkt/detail/pattern/model_triplets.hpp>
#include <saddle/kkt/forms.hpp>
#include <saddle/kkt/iterate.hpp>
#include <saddle/kkt/model.hpp>

namespace saddle::detail::newton {

struct is_set {
  const bool* flags;

  SADDLE_HOST_DEVICE bool operator()(size_type k) const { return flags[k]; }
};

/// A form's parameter, which must still be positive and finite once it is a `T`.
template <std::floating_point T>
T checked_parameter(double given, const char* call, const char* name) {
  const auto value = static_cast<T>(given);
  require(value > 0 && std::isfinite(value), call, ": ", name,
          " must be positive and finite in the system's value type, but is ", given);
  return value;
}

/// What a form keeps of the bounds, whatever the iterate.
template <std::floating_point T, memory_space Space, index_integer Index>
class structure {
 public:
  template <executor_for<Space> Executor, kkt::formulation Form, index_integer ModelIndex>
  structure(const Executor& exec, Form form, const kkt::model_pattern<Space, ModelIndex>& model,
            const kkt::bounds<T, Space>& bounds, const char* call)
      : layout_{classify<Index>(exec, bounds, checked_shape(exec, model, call), lift_of(form, call),
                                call)} {
    if constexpr (std::same_as<Form, kkt::form::penalized>) {
      gamma_ = checked_parameter<T>(form.gamma, call, "gamma");
    }
    if constexpr (requires { form.longest_row; }) {
      longest_row_ = form.longest_row;
      require(longest_row_ >= 0, call, ": longest_row must not be negative, but is ", longest_row_);
    }
    if constexpr (std::same_as<Form, kkt::form::unreduced>) {
      const size_type sides = 2 * layout_.primal_count();  // the two masks lie side by side
      bound_list_ = list_where<Index>(exec, sides, is_set{layout_.has_lower().data()});
      bound_places_ = places_in<Index, Space>(exec, view(bound_list_), sides, call, "bounds");
    }
  }

  [[nodiscard]] const kkt::bound_layout<T, Space, Index>& layout() const noexcept {
    return layout_;
  }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return layout_.bytes() + bound_list_.bytes() + bound_places_.bytes();
  }

  [[nodiscard]] sizes size() const noexcept {
    return {layout_.variable_count(), layout_.primal_count(), layout_.constraint_count(),
            bound_list_.size()};
  }

  [[nodiscard]] kinds<T, Index> classified() const {
    return {size(),
            layout_.is_fixed().data(),
            layout_.row_places().data(),
            layout_.slack_rows().data(),
            layout_.equality_rows().data(),
            bound_list_.data(),
            bound_places_.data(),
            gamma_,
            longest_row_};
  }

 private:
  /// The shape of the Jacobian.
  template <class Executor, class Model>
  static shape checked_shape(const Executor& exec, const Model& model, const char* call) {
    require_not_capturing(exec, call);
    require_model(model, call);
    const size_type n = model.hessian.row_count();
    const size_type m = model.jacobian.row_count();
    // No form has more rows than three for each element of w and one for each constraint.
    constexpr size_type most = largest<Index> / 4;
    require(n + m <= most, call, ": ", n, " variables and ", m, " constraints are more than the ",
            most, " that ", 8 * sizeof(Index), "-bit indices allow");
    return {m, n};
  }

  template <class Form>
  static T lift_of([[maybe_unused]] Form form, [[maybe_unused]] const char* call) {
    if constexpr (std::same_as<Form, kkt::form::lifted>) {
      return checked_parameter<T>(form.tolerance, call, "tolerance");
    } else {
      return 0;
    }
  }

  kkt::bound_layout<T, Space, Index> layout_;
  buffer<Index, Space> bound_list_;
  buffer<Index, Space> bound_places_;
  T gamma_ = 0;
  size_type longest_row_ = kkt::any_length;
};

}  // namespace saddle::detail::newton
