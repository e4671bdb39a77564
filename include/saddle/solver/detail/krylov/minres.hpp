#pragma once

#include <cmath>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/driver.hpp>
#include <saddle/solver/detail/krylov/progress.hpp>
#include <saddle/solver/detail/krylov/solve_context.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/detail/shared/operands.hpp>

// MINRES, of Paige and Saunders. Lanczos's vectors u have beta^2 = u' M u, and v = M u / beta.
//
// The method's own estimate is of the residual in M's norm, which can be far from the Euclidean
// one. So the residual r is updated as a vector too, one step late, in a pass that reads u anyway.
namespace saddle::detail::krylov {

/// The next u is A v - `current` u - `previous` (the u before). r becomes `keep` r - `take` u.
struct minres_weights {
  double current;
  double previous;
  double keep;
  double take;
};

struct minres_scalars {
  progress run;
  minres_weights weights;
  double alpha;  // v' A v
  double beta;   // 0 before the first u
  // The last reflection, and what it leaves for the next column of the tridiagonal matrix.
  double cosine;
  double sine;
  double next_delta;
  double next_epsilon;
  double remainder;  // the residual's length in M's norm
  // The next direction w is (v - epsilon (the w before) - delta w) / gamma.
  double epsilon;
  double delta;
  double gamma;
  double step;  // x takes step w
  // In the inner product of M's inverse: w with itself, with the w before, and that with itself.
  double w_w;
  double w_before;
  double before_before;
  double first_remainder;

  /// Reduces the column that ends in `next_beta`, which gives x's step.
  template <real_scalar T>
  SADDLE_HOST_DEVICE void reflect(double next_beta) {
    const double diagonal = sine * next_delta - cosine * alpha;
    epsilon = next_epsilon;
    delta = cosine * next_delta + sine * alpha;
    next_epsilon = sine * next_beta;
    next_delta = -cosine * next_beta;
    run.gain = larger(run.gain, std::hypot(alpha, next_beta));
    if (run.annihilates<T>(std::hypot(diagonal, next_delta))) {  // which is |A M r| / |r|
      return run.stop(krylov_status::breakdown);
    }
    gamma = std::hypot(diagonal, next_beta);
    cosine = diagonal / gamma;
    sine = next_beta / gamma;
    const double length = cosine * remainder;
    // On a singular system with no solution, x blows up. That shows as a step so long that merely
    // rounding it would change the residual by a few percent of b.
    const double rounding = krylov::epsilon<T> * run.gain * measure_direction() * std::fabs(length);
    if (64 * rounding > first_remainder) {
      return run.stop(krylov_status::breakdown);
    }
    if (!fits<T>(length / gamma * run.unit)) {
      return run.stop(krylov_status::not_finite);
    }
    remainder *= sine;
    step = length * run.unit;
    weights = {0, next_beta / beta, sine * sine, length / gamma};
    ++run.iterations;
  }

  /// The length of the next w, whose v is orthogonal to the two before.
  SADDLE_HOST_DEVICE double measure_direction() {
    const double with_last = epsilon * w_before + delta * w_w;
    const double with_before = epsilon * before_before + delta * w_before;
    before_before = w_w;
    w_before = -with_last / gamma;
    w_w = (1 + larger(epsilon * with_before + delta * with_last, 0)) / gamma / gamma;
    return std::sqrt(w_w);
  }
};

/// Sums v' A v.
struct minres_diagonal {
  using sums = vec::record<double>;

  SADDLE_HOST_DEVICE static sums term(size_type /*i*/, double v, double a_v) { return {{v * a_v}}; }

  SADDLE_HOST_DEVICE static void decide(minres_scalars& now, double v_a_v) {
    now.step = 0;
    if (now.run.running) {
      now.alpha = v_a_v;
      now.weights.current = v_a_v / now.beta;
    }
  }
};

/// Writes the next u over the one before last, and brings r up to date. Sums u' M u, and what gives
/// the length of r after this step.
template <real_scalar T>
struct minres_lanczos {
  using sums = vec::record<double, double, double, double>;

  static constexpr bool stores = true;

  const T* a_v;
  const T* current;
  T* previous;
  T* residual;

  SADDLE_HOST_DEVICE void operator()(size_type i, const minres_scalars& now) const {
    term(i, a_v[i], current[i], previous[i], residual[i], 1, now.weights);
  }

  SADDLE_HOST_DEVICE static sums term(size_type /*i*/, double u, double m_u, double r) {
    return {{u * m_u}, {u * u}, {r * u}, {r * r}};
  }

  SADDLE_HOST_DEVICE sums term(size_type i, double product, double u, double u_before, double r,
                               double weight, const minres_weights& by) const {
    const double next = store(previous[i], product - by.current * u - by.previous * u_before);
    return term(i, next, weight * next, store(residual[i], by.keep * r - by.take * u));
  }

  SADDLE_HOST_DEVICE static void decide(minres_scalars& now, double u_m_u, double u_u, double r_u,
                                        double r_r) {
    if (!now.run.running) {
      return;
    }
    if (!is_finite(u_u)) {
      return now.run.stop(krylov_status::not_finite);
    }
    if (!is_finite(u_m_u) || (u_m_u <= 0 && u_u > 0)) {
      return now.run.stop(krylov_status::bad_preconditioner);
    }
    const double next_beta = std::sqrt(larger(u_m_u, 0));
    if (now.beta == 0) {
      now.cosine = -1;
      now.remainder = now.first_remainder = next_beta;
      now.weights.take = -1;  // r has been cleared, and is the first u
    } else {
      now.reflect<T>(next_beta);
      const auto [current, previous, keep, take] = now.weights;
      const double next_r_r = keep * (keep * r_r - 2 * take * r_u) + take * (take * u_u);
      if (now.run.running && (next_r_r <= now.run.goal || next_beta == 0)) {
        now.run.stop(krylov_status::converged);
      }
    }
    now.beta = next_beta;
  }
};

/// Writes the next w over the one before last, takes x's step, and makes the next v. M u is
/// `weights` times `source`.
template <real_scalar T, class Weights>
struct minres_advance {
  Weights weights;
  const T* source;
  const T* w;
  T* w_before;
  T* v;
  T* x;

  SADDLE_HOST_DEVICE void operator()(size_type i, const minres_scalars& now) const {
    const double over_gamma = 1 / (now.gamma != 0 ? now.gamma : 1);
    const double over_beta = 1 / (now.beta != 0 ? now.beta : 1);
    const double m_u = double{vec::reader(weights)[i]} * source[i];
    const double direction =
        store(w_before[i], (v[i] - now.epsilon * w_before[i] - now.delta * w[i]) * over_gamma);
    v[i] = narrow<T>(m_u * over_beta);
    if (now.step != 0) {
      x[i] = narrow<T>(x[i] + now.step * direction);
    }
  }
};

template <real_scalar T>
class minres_recurrence {
 public:
  using value_type = T;
  using scalars = minres_scalars;

  static constexpr method_names names{"minres", "minres::solve", "minres::iterate"};
  static constexpr bool symmetric = true;
  static constexpr first_vectors at_start{.copies = 1, .zeros = 5};

  static size_type vector_count() { return 7; }

  /// With the residual in place of A v and all weights zero, a turn makes the first u and v.
  template <class Context>
  static void begin(const Context& on) {
    turn(on, 1);
  }

  template <class Context>
  static void step(const Context& on, size_type k) {
    on.multiply(on.vectors[v], on.vectors[q]);
    on.decide(minres_diagonal{}, on.vectors[v], on.read(q));
    turn(on, k % 2);
  }

 private:
  static constexpr int r = 0;
  static constexpr int q = 1;  // A v, and then M u
  static constexpr int v = 2;
  static constexpr int u = 3;  // two of each, which take turns
  static constexpr int w = 5;

  template <class Context>
  static void turn(const Context& on, size_type current) {
    constexpr bool general = Context::kind == preconditioning::general;
    const size_type next = 1 - current;
    const minres_lanczos<T> pass{on.data(q), on.data(u + current), on.data(u + next), on.data(r)};
    if constexpr (general) {
      on.update(pass);
      on.precondition(on.vectors[u + next], on.vectors[q]);
      on.decide(pass, on.vectors[u + next], on.read(q), on.read(r));
    } else {
      on.decide(pass, on.vectors[q], on.read(u + current), on.read(u + next), on.read(r),
                on.weights(), vec::stored_value<minres_weights>{&on.scalars->weights});
    }
    on.update(minres_advance<T, decltype(on.weights())>{
        on.weights(), on.data(general ? q : u + next), on.data(w + current), on.data(w + next),
        on.data(v), on.x.data()});
  }
};

}  // namespace saddle::detail::krylov
