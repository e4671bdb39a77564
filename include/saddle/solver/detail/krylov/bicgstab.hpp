#pragma once

#include <cmath>
#include <cstdint>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/detail/group/fingerprint.hpp>
#include <saddle/solver/detail/krylov/driver.hpp>
#include <saddle/solver/detail/krylov/progress.hpp>
#include <saddle/solver/detail/krylov/solve_context.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/detail/shared/operands.hpp>

// Van der Vorst's BiCGStab, preconditioned on the right. With v = A M p, the half step leaves the
// residual s = r - alpha v. With t = A M s, the whole one leaves s - omega t. The sums over t also
// give that residual's length and the next direction, so an iteration has only three reductions.
namespace saddle::detail::krylov {

template <real_or_complex T>
struct bicgstab_scalars {
  progress run;
  wide<T> sigma;  // shadow' v
  wide<T> alpha;
  wide<T> omega;
  wide<T> beta;    // the next p is r + beta (p - omega v)
  wide<T> p_step;  // x takes p_step M p + s_step M s
  wide<T> s_step;
  double shadow_length;
  double s_s;
  bool takes_p;
  bool takes_s;
  bool renews;  // whether p starts again from r, with a new shadow vector

  SADDLE_HOST_DEVICE void reject(krylov_status cause) {
    if (run.running) {
      run.stop(cause);
    }
  }
};

/// Sums what gives alpha. Once the method has stopped, that is zero.
template <real_or_complex T>
struct bicgstab_alpha {
  using sums = vec::record<wide<T>, wide<T>, double, double, double, double>;

  SADDLE_HOST_DEVICE static sums term(size_type /*i*/, T shadow, T r, T p, T v) {
    return {{inner(widen(shadow), widen(r))},
            {inner(widen(shadow), widen(v))},
            {square(widen(shadow))},
            {square(widen(r))},
            {square(widen(p))},
            {square(widen(v))}};
  }

  SADDLE_HOST_DEVICE static void decide(bicgstab_scalars<T>& now, wide<T> rho, wide<T> sigma,
                                        double shadow_shadow, double r_r, double p_p, double v_v) {
    now.alpha = {};
    now.takes_p = now.takes_s = false;
    if (!now.run.running) {
      return;
    }
    if (!is_finite(v_v)) {
      return now.run.stop(krylov_status::not_finite);
    }
    const double stretch = std::sqrt(v_v) / std::sqrt(p_p);
    now.run.gain = larger(now.run.gain, stretch);
    if (now.run.template annihilates<T>(stretch)) {
      return now.run.stop(krylov_status::breakdown);
    }
    now.sigma = sigma;
    now.shadow_length = std::sqrt(shadow_shadow);
    // If sigma vanishes, alpha v would swamp half of r's digits. The half step is then left out.
    now.renews =
        modulus(sigma) * std::sqrt(r_r) <= modulus(rho) * std::sqrt(v_v) * std::sqrt(epsilon<T>);
    if (!now.renews) {
      now.alpha = rho / sigma;
    }
  }
};

/// Writes s over r, and M s too if M is diagonal. Sums s' s.
template <real_or_complex T, preconditioning Kind>
struct bicgstab_half_step {
  using sums = vec::record<double>;

  static constexpr bool stores = true;

  T* s;
  T* m_s;

  template <class Weight>
  SADDLE_HOST_DEVICE sums term(size_type i, T r, T v, wide<T> alpha,
                               [[maybe_unused]] Weight weight) const {
    const wide<T> value = store(s[i], widen(r) - alpha * widen(v));
    if constexpr (Kind == preconditioning::diagonal) {
      m_s[i] = narrow<T>(widen(weight) * value);
    }
    return {{square(value)}};
  }

  SADDLE_HOST_DEVICE static void decide(bicgstab_scalars<T>& now, double s_s) {
    if (!now.run.running) {
      return;
    }
    now.p_step = now.run.unit * now.alpha;
    if (!is_finite(s_s) || !fits<T>(now.p_step)) {
      return now.run.stop(krylov_status::not_finite);
    }
    if (std::sqrt(s_s) * epsilon<T> > now.run.length) {  // b is lost in the residual's rounding
      return now.run.stop(krylov_status::breakdown);
    }
    now.s_s = s_s;
    now.takes_p = true;
    ++now.run.iterations;
    if (s_s <= now.run.goal) {
      now.run.stop(krylov_status::converged);
    }
  }
};

/// Sums what gives omega and beta.
template <real_or_complex T>
struct bicgstab_omega {
  using sums = vec::record<wide<T>, wide<T>, double>;

  SADDLE_HOST_DEVICE static sums term(size_type /*i*/, T t, T s, T shadow) {
    return {{inner(widen(t), widen(s))}, {inner(widen(shadow), widen(t))}, {square(widen(t))}};
  }

  SADDLE_HOST_DEVICE static void decide(bicgstab_scalars<T>& now, wide<T> t_s, wide<T> shadow_t,
                                        double t_t) {
    if (!now.run.running) {
      return;
    }
    if (!is_finite(t_t)) {
      return now.run.stop(krylov_status::not_finite);
    }
    const double t_length = std::sqrt(t_t);
    const double s_length = std::sqrt(now.s_s);
    now.run.gain = larger(now.run.gain, t_length / s_length);
    if (now.run.template annihilates<T>(t_length / s_length)) {
      return now.run.stop(krylov_status::breakdown);
    }
    // Where t is orthogonal to s, the best omega is zero, and would end the recurrence. Sleijpen
    // and van der Vorst's choice goes on at the cost of a slightly longer residual.
    const bool orthogonal = modulus(t_s) <= std::sqrt(epsilon<T>) * t_length * s_length;
    now.omega = orthogonal ? from_real<T>(0.7 * s_length / t_length) : t_s / t_t;
    now.s_step = now.run.unit * now.omega;
    if (!fits<T>(now.s_step)) {
      return now.run.stop(krylov_status::not_finite);
    }
    now.takes_s = true;

    // The terms cancel, so the length is taken to be at least their rounding error.
    const double r_r = now.s_s + 16 * epsilon<double> * now.s_s -
                       2 * real_part(inner(now.omega, t_s)) + square(t_length * now.omega);
    if (r_r <= now.run.goal) {
      return now.run.stop(krylov_status::converged);
    }
    now.renews = now.renews || modulus(shadow_t) <= epsilon<T> * now.shadow_length * t_length;
    now.beta = now.renews ? wide<T>{} : -1.0 * (shadow_t / now.sigma);
  }
};

/// Takes x's steps, and makes the next r and p, and M p too if M is diagonal.
template <real_or_complex T, preconditioning Kind, class Weights>
struct bicgstab_advance {
  Weights weights;
  const T* v;
  const T* t;
  const T* m_s;
  T* m_p;
  T* p;
  T* r;
  T* x;
  T* shadow;
  size_type rank;  // so that the ranks' parts of a new shadow vector differ

  static bool is_usual(const bicgstab_scalars<T>& now) { return now.takes_s && !now.renews; }

  template <bool Usual = false>
  SADDLE_HOST_DEVICE void operator()(size_type i, const bicgstab_scalars<T>& now) const {
    constexpr bool general = Kind == preconditioning::general;
    const auto weight = widen(vec::reader(weights)[i]);
    const wide<T> direction = widen(p[i]);
    const wide<T> s = widen(r[i]);
    const wide<T> first = now.p_step * (general ? widen(m_p[i]) : direction);
    const wide<T> second = now.s_step * (general ? widen(m_s[i]) : s);

    const wide<T> residual = store(r[i], s - now.omega * widen(t[i]));
    [[maybe_unused]] const wide<T> next =
        store(p[i], residual + now.beta * (direction - now.omega * widen(v[i])));
    if constexpr (Kind == preconditioning::diagonal) {
      m_p[i] = narrow<T>(weight * next);
    }
    if (Usual || now.takes_p) {
      x[i] = narrow<T>(widen(x[i]) + weight * (Usual || now.takes_s ? first + second : first));
    }
    // A new shadow vector is pseudo-random, since the residual itself may be what fails.
    if (!Usual && now.renews) {
      const size_type draw = now.run.iterations + (rank << 16);
      const auto bits = static_cast<std::int32_t>(hash_pair(i, draw));
      shadow[i] = narrow<T>(from_real<T>(0x1p-31 * bits));
    }
  }
};

template <real_or_complex T>
class bicgstab_recurrence {
 public:
  using value_type = T;
  using scalars = bicgstab_scalars<T>;

  static constexpr method_names names{"bicgstab", "bicgstab::solve", "bicgstab::iterate"};
  static constexpr bool symmetric = false;
  static constexpr first_vectors at_start{.copies = 2, .zeros = 0};

  static size_type vector_count() { return 7; }

  /// A diagonal that is finite here needs no screening later.
  template <class Context>
  static void begin(const Context& on) {
    if constexpr (Context::kind == preconditioning::diagonal) {
      on.precondition(on.vectors[p], on.vectors[scaled_p]);
      on.screen(on.vectors[scaled_p]);
    }
  }

  template <class Context>
  static void step(const Context& on, size_type /*k*/) {
    constexpr preconditioning kind = Context::kind;
    constexpr bool general = kind == preconditioning::general;
    constexpr int m_p = kind == preconditioning::none ? p : scaled_p;
    constexpr int m_s = kind == preconditioning::none ? r : general ? scaled_s : scaled_p;

    if constexpr (general) {
      precondition(on, p, m_p);
    }
    on.multiply(on.vectors[m_p], on.vectors[v]);
    on.decide(bicgstab_alpha<T>{}, on.vectors[shadow], on.read(r), on.read(p), on.read(v));
    on.decide(bicgstab_half_step<T, kind>{on.data(r), on.data(m_s)}, on.vectors[r], on.read(v),
              vec::stored_value<wide<T>>{&on.scalars->alpha}, on.weights());
    if constexpr (general) {
      precondition(on, r, m_s);
    }
    on.multiply(on.vectors[m_s], on.vectors[t]);
    on.decide(bicgstab_omega<T>{}, on.vectors[t], on.read(r), on.read(shadow));
    on.update(bicgstab_advance<T, kind, decltype(on.weights())>{
        on.weights(), on.data(v), on.data(t), on.data(m_s), on.data(m_p), on.data(p), on.data(r),
        on.x.data(), on.data(shadow), on.reducer.rank()});
  }

 private:
  static constexpr int r = 0;  // and s, between the half steps
  static constexpr int p = 1;
  static constexpr int shadow = 2;
  static constexpr int v = 3;
  static constexpr int t = 4;
  static constexpr int scaled_p = 5;
  static constexpr int scaled_s = 6;

  template <class Context>
  static void precondition(const Context& on, int from, int to) {
    on.precondition(on.vectors[from], on.vectors[to]);
    on.screen_before_sum(on.vectors[to]);
  }
};

}  // namespace saddle::detail::krylov
