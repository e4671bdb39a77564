#pragma once

#include <saddle/core/array_view.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/driver.hpp>
#include <saddle/solver/detail/krylov/progress.hpp>
#include <saddle/solver/detail/krylov/solve_context.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/map.hpp>

// The conjugate-gradient recurrence, of Hestenes and Stiefel.
namespace saddle::detail::krylov {

template <real_scalar T>
struct cg_scalars {
  progress run;
  double rho;  // r' M r, and 0 before the first direction
  T alpha;     // r takes alpha A p
  T step;      // x takes step p
  T beta;      // the next p keeps beta p
};

/// Sums p' A p, which gives the step length. Once the method has stopped, that is zero.
template <real_scalar T>
struct cg_curvature {
  using sums = vec::record<double>;

  SADDLE_HOST_DEVICE static sums term(size_type /*i*/, double p, double a_p) { return {{p * a_p}}; }

  SADDLE_HOST_DEVICE static void decide(cg_scalars<T>& now, double p_a_p) {
    now.alpha = now.step = 0;
    if (!now.run.running) {
      return;
    }
    if (!is_finite(p_a_p) || p_a_p <= 0) {
      return now.run.stop(is_finite(p_a_p) ? krylov_status::indefinite : krylov_status::not_finite);
    }
    const auto length = static_cast<T>(now.rho / p_a_p);
    if (!is_finite(length * static_cast<T>(now.run.unit))) {
      return now.run.stop(krylov_status::not_finite);
    }
    now.alpha = length;
  }
};

/// A zero `alpha` drops its term, since A p may be what was not finite.
struct cg_descend {
  template <real_scalar T>
  SADDLE_HOST_DEVICE T operator()(T r, T alpha, T a_p) const {
    return alpha != 0 ? r - alpha * a_p : r;
  }
};

/// Sums r' r and r' M r. It does not declare `stores`, which would change the order of its sums,
/// and so the bits that CG was released with.
template <real_scalar T>
struct cg_residual {
  using sums = vec::record<double, double>;

  T* residual;

  SADDLE_HOST_DEVICE static sums term(size_type /*i*/, double r, double m_r) {
    return {{r * r}, {r * m_r}};
  }

  /// For a diagonal M, the same pass takes r's step too.
  SADDLE_HOST_DEVICE sums term(size_type i, T r, T alpha, T a_p, T weight) const {
    const T next = cg_descend{}(r, alpha, a_p);
    residual[i] = next;
    return term(i, next, weight * next);
  }

  /// x moves only after this, so it never takes a step whose residual is not finite.
  SADDLE_HOST_DEVICE static void decide(cg_scalars<T>& now, double r_r, double r_m_r) {
    if (!now.run.running) {
      return;
    }
    if (!is_finite(r_r)) {
      return now.run.stop(krylov_status::not_finite);
    }
    if (now.rho != 0) {
      now.step = now.alpha * static_cast<T>(now.run.unit);
      ++now.run.iterations;
      if (r_r <= now.run.goal) {
        return now.run.stop(krylov_status::converged);
      }
    }
    if (!is_finite(r_m_r) || r_m_r <= 0) {
      return now.run.stop(krylov_status::bad_preconditioner);
    }
    now.beta = now.rho != 0 ? static_cast<T>(r_m_r / now.rho) : 0;
    now.rho = r_m_r;
  }
};

/// Takes x's step and turns p, which is then read once for both. M r is `weights` times `source`.
template <real_scalar T, class Weights>
struct cg_advance {
  Weights weights;
  const T* source;
  T* x;
  T* p;

  SADDLE_HOST_DEVICE void operator()(size_type i, const cg_scalars<T>& now) const {
    const T direction = p[i];
    const T m_r = vec::reader(weights)[i] * source[i];
    if (now.step != 0) {
      x[i] += now.step * direction;
    }
    if (now.run.running) {
      p[i] = m_r + now.beta * direction;
    }
  }
};

template <real_scalar T>
class cg_recurrence {
 public:
  using value_type = T;
  using scalars = cg_scalars<T>;

  static constexpr method_names names{"conjugate_gradients", "conjugate_gradients::solve",
                                      "conjugate_gradients::iterate"};
  static constexpr bool symmetric = true;
  static constexpr first_vectors at_start{.copies = 0, .zeros = 1};

  static size_type vector_count() { return 3; }

  template <class Context>
  static void begin(const Context& on) {
    turn(on);
  }

  template <class Context>
  static void step(const Context& on, size_type /*k*/) {
    on.multiply(on.vectors[p], on.vectors[q]);
    on.decide(cg_curvature<T>{}, on.vectors[p], on.read(q));
    turn(on);
  }

 private:
  static constexpr int r = 0;
  static constexpr int p = 1;
  static constexpr int q = 2;  // A p, and then M r

  /// The rest of an iteration, once A p is in q and alpha is known.
  template <class Context>
  static void turn(const Context& on) {
    constexpr bool general = Context::kind == preconditioning::general;
    const cg_residual<T> pass{on.data(r)};
    const coefficient alpha{typename Context::input{&on.scalars->alpha, 1}};
    if constexpr (general) {
      saddle::map(on.exec, on.vectors[r], cg_descend{}, on.vectors[r], alpha, on.vectors[q]);
      on.precondition(on.vectors[r], on.vectors[q]);
      on.decide(pass, on.vectors[r], on.read(q));
    } else {
      on.decide(pass, on.vectors[r], alpha, on.read(q), on.weights());
    }
    on.update(cg_advance<T, decltype(on.weights())>{on.weights(), on.data(general ? q : r),
                                                    on.x.data(), on.data(p)});
  }
};

}  // namespace saddle::detail::krylov
