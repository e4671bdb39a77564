#pragma once

// A pole hangs from a cart on a short track. A limited force on the cart must swing it upright.

#include <cmath>
#include <numbers>

#include <saddle/core.hpp>

#include "control_problem.hpp"

namespace nlp {

struct cart_pole {
  /// The angle is 0 when the pole hangs.
  enum input : std::uint8_t { position, angle, velocity, spin, force };

  static constexpr int states = 4;
  static constexpr int inputs = 5;
  static constexpr double duration = 2;
  static constexpr input_range ranges[inputs] = {{.first = 0, .last = 0, .limit = 0.8},
                                                 {.first = 0, .last = std::numbers::pi},
                                                 {.first = 0, .last = 0},
                                                 {.first = 0, .last = 0},
                                                 {.limit = 12}};

  /// Writes the rate at which each state changes, and returns that of the cost.
  template <class Number>
  SADDLE_HOST_DEVICE static Number rates(const Number* at, Number* rate) {
    constexpr double cart_mass = 1;
    constexpr double pole_mass = 0.3;
    constexpr double length = 0.5;
    constexpr double gravity = 9.81;
    using std::cos, std::sin;
    const Number sine = sin(at[angle]);
    const Number cosine = cos(at[angle]);
    const Number tension = pole_mass * (length * (at[spin] * at[spin]) + gravity * cosine);
    rate[position] = at[velocity];
    rate[angle] = at[spin];
    rate[velocity] = (at[force] + tension * sine) / (cart_mass + pole_mass * (sine * sine));
    rate[spin] = (-1 / length) * (rate[velocity] * cosine + gravity * sine);
    return 0.05 * (at[force] * at[force]) + (1 + cosine);
  }
};

}  // namespace nlp
