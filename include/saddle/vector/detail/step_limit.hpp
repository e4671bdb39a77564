#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/error.hpp>
#include <saddle/vector/detail/shared/operands.hpp>

namespace saddle::detail::vec {

template <std::floating_point T>
SADDLE_HOST_DEVICE bool is_fraction(T value) {
  return value > 0 && value <= 1;
}

/// The longest step in [0, 1] that one element allows. x + step direction is monotonic in the step,
/// however it is rounded, so any shorter step keeps the element within its bounds too.
template <std::floating_point T>
struct step_limit {
  static constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

  // Together these outweigh the roundings of the distance, the quotient and two products.
  static constexpr T shortening = 1 - 2 * std::numeric_limits<T>::epsilon();
  static constexpr T least_step = std::numeric_limits<T>::denorm_min();

  SADDLE_HOST_DEVICE T operator()(T x, T direction, T fraction, T lower, T upper) const {
    const T distance = direction < 0 ? x - lower : upper - x;
    const T room = (is_fraction(fraction) ? fraction : T{not_a_number}) * distance;
    const T speed = std::fabs(direction);
    // Most elements do not block, and so are spared the division.
    if (room > speed || (speed == 0 && room <= 0)) {
      return 1;
    }
    const T step = room == speed ? 1 : larger(room / speed, 0);
    // Rounding keeps order, so if this holds it holds of the exact values too.
    if (step * speed < distance || !passes(x, direction, step, distance, lower, upper)) {
      return step;
    }
    return larger(step * shortening - least_step, 0);
  }

 private:
  /// Whether a step that takes the whole distance may end past the bound, fused or not.
  SADDLE_HOST_DEVICE static bool passes(T x, T direction, T step, T distance, T lower, T upper) {
    const T fused = std::fma(step, direction, x);
    return step * std::fabs(direction) > distance ||
           (direction < 0 ? fused < lower || x - distance < lower
                          : fused > upper || x + distance > upper);
  }
};

/// Checks the fraction of a rule that limits steps. One in a view is read only if `may_read`;
/// otherwise a bad one makes the step NaN, as one of a scenario's own always does.
template <class Executor, class Rule, class Operands>
  requires std::same_as<decltype(Rule::function), step_limit<typename Rule::value_type>>
void check_values([[maybe_unused]] const Executor& exec, const Rule& /*rule*/,
                  const Operands& operands, [[maybe_unused]] bool may_read,
                  [[maybe_unused]] const char* call) {
  const auto& given = field<2>(operands);
  if constexpr (!has_scenarios<std::remove_cvref_t<decltype(given)>>) {
    if (may_read || !given.is_view()) {
      const auto fraction = given.is_view() ? read_value(exec, given.values().data()) : given.get();
      require(is_fraction(fraction), call, ": fraction must be above 0 and at most 1, but is ",
              fraction);
    }
  }
}

}  // namespace saddle::detail::vec
