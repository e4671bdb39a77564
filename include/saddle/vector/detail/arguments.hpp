#pragma once

#include <concepts>
#include <optional>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/detail/complex_parts.hpp>
#include <saddle/core/detail/narrowing.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/selections.hpp>

// How a call's arguments become operands. Converting one never throws: a number that does not fit
// is refused with the call's other checks, which know its name and can tell the other ranks.
namespace saddle::detail::vec {

template <class T>
concept writable = element<T> && !std::is_const_v<T>;

template <class T>
concept writable_number = number<T> && writable<T>;

template <class T>
concept writable_real = std::floating_point<T> && writable<T>;

/// A complex number of `float` or `double`.
template <class T>
concept complex_element = complex_scalar<T> && real_or_complex<T>;

template <class T>
concept writable_complex = complex_element<T> && writable<T>;

template <class T>
concept number_or_complex = number<T> || complex_element<T>;

template <class T>
concept floating_or_complex = std::floating_point<T> || complex_element<T>;

template <class Operand, class T, class Space>
concept operand_of = lies_in<Operand, Space> &&
                     (readable_as<value_of<Operand>, T> || converts_to_number<Operand, T>);

template <class Operand, class Space>
inline constexpr bool is_vector_in = false;

template <class T, class Space>
inline constexpr bool is_vector_in<array_view<T, Space>, Space> = true;

template <class T, class Space>
inline constexpr bool is_vector_in<same_for_all<T, Space>, Space> = true;

/// An input that no number can stand for: a view, plain or `same_for_all`.
template <class Operand, class T, class Space>
concept vector_of = is_vector_in<Operand, Space> && readable_as<value_of<Operand>, T>;

template <class Operand, class Space>
concept mask_in = is_vector_in<Operand, Space> && mask_byte<value_of<Operand>>;

template <class Operand>
struct converted {
  Operand operand{};
  std::optional<misfit> lost{};
};

/// Takes what a `coefficient` takes.
template <class T, class Space>
struct converted_coefficient : converted<coefficient<T, Space>> {
  converted_coefficient() = default;
  converted_coefficient(coefficient<T, Space> given) { this->operand = given; }

  template <readable_as<T> U>
  converted_coefficient(array_view<U, Space> given) {
    this->operand = given;
  }

  template <number Number>
    requires converts_to_number<Number, T>
  converted_coefficient(Number given) {
    this->operand = static_cast<T>(given);
    this->lost = misfit_in<T>(given);
  }
};

/// A parameter that takes its types from the vectors, so that numbers and views convert to it.
template <class T, class Space>
using coefficient_of = std::type_identity_t<converted_coefficient<std::remove_const_t<T>, Space>>;

template <class Alpha, class T, class Space>
concept scenario_coefficient_in =
    std::same_as<Alpha, per_scenario<std::remove_const_t<T>, Space>> ||
    std::same_as<Alpha, per_scenario<const T, Space>>;

/// What multiplies a vector of real or integer `T`s: a number, a view of one, or `per_scenario`.
template <class Alpha, class T, class Space>
concept coefficient_in = std::convertible_to<Alpha, coefficient_of<T, Space>> ||
                         scenario_coefficient_in<Alpha, T, Space>;

template <class Alpha, class T, class Space>
concept real_coefficient_for = std::convertible_to<Alpha, coefficient_of<real_of<T>, Space>>;

/// What multiplies a vector of complex `T`s: a real or a complex number, or a view of one.
template <class Alpha, class T, class Space>
concept real_or_complex_coefficient_for =
    coefficient_in<Alpha, real_of<T>, Space> || std::convertible_to<Alpha, T> ||
    std::convertible_to<Alpha, coefficient<T, Space>> || scenario_coefficient_in<Alpha, T, Space>;

/// A real stays real, since a zero imaginary part times an infinite element would be NaN.
template <class T, class Space, class Alpha>
auto as_coefficient(const Alpha& alpha) {
  if constexpr (real_coefficient_for<Alpha, T, Space>) {
    return coefficient_of<real_of<T>, Space>{alpha};
  } else if constexpr (scenario_coefficient_in<Alpha, T, Space> ||
                       scenario_coefficient_in<Alpha, real_of<T>, Space>) {
    return alpha;
  } else if constexpr (std::convertible_to<Alpha, T>) {
    return coefficient<T, Space>{static_cast<T>(alpha)};
  } else {
    return coefficient<T, Space>{alpha};
  }
}

/// Drops the differences that would compile a kernel twice: a view's constness and a number's type.
template <class T, class Operand>
auto as(const Operand& operand) {
  using value = std::remove_const_t<T>;
  if constexpr (is_vector<Operand>) {
    return array_view<const T, typename Operand::space>{operand};
  } else if constexpr (std::is_arithmetic_v<Operand> && !std::same_as<Operand, value>) {
    return converted<value>{static_cast<value>(operand), misfit_in<value>(operand)};
  } else {
    return operand;
  }
}

template <class Argument>
concept is_converted = requires(const Argument& argument) { argument.lost; };

template <class Argument>
const auto& operand_from(const Argument& argument) {
  if constexpr (is_converted<Argument>) {
    return argument.operand;
  } else {
    return argument;
  }
}

/// The first of a call's arguments that did not fit, if one did not.
class first_misfit {
 public:
  template <class... Arguments>
  explicit first_misfit(const call_names& names, const Arguments&... arguments) {
    [[maybe_unused]] const char* const* name = names.operands.data();
    (note(arguments, *name++), ...);
  }

  void require_none(const char* call) const {
    if (lost_) {
      lost_->refuse(call, name_);
    }
  }

 private:
  template <class Argument>
  void note([[maybe_unused]] const Argument& argument, [[maybe_unused]] const char* name) {
    if constexpr (is_converted<Argument>) {
      if (argument.lost && !lost_) {
        lost_ = argument.lost;
        name_ = name;
      }
    }
  }

  std::optional<misfit> lost_;
  const char* name_ = nullptr;
};

}  // namespace saddle::detail::vec
