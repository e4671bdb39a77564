#pragma once

#include <cmath>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/core/index_range.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/solver/detail/krylov/progress.hpp>
#include <saddle/solver/detail/krylov/projection.hpp>
#include <saddle/solver/detail/krylov/wide.hpp>
#include <saddle/solver/options.hpp>

// GMRES's small matrices, and the steps that one block of threads takes on them.
//
// Each new vector goes through classical Gram-Schmidt twice, but the second subtraction is never
// applied to it. The stored basis V stays as the first one left it, and an upper triangular S
// collects the second, so that Q = V S is orthonormal. That takes two sweeps over V, and not four.
namespace saddle::detail::krylov {

struct gmres_scalars {
  progress run;
  sweep_plan sweep;
  double product_length;  // of w = A M v, before any subtraction
  double remainder;       // the residual's length, with a sign
  int columns;            // that the least-squares problem has
  bool correcting;        // whether the cycle has ended, and x is about to move

  SADDLE_HOST_DEVICE void stop(krylov_status why) {
    run.stop(why);
    sweep.count = 0;
  }

  SADDLE_HOST_DEVICE void reject(krylov_status cause) {
    if (correcting) {
      run.iterations -= columns;
      correcting = false;
      stop(cause);
    } else if (run.running) {
      stop(cause);
    }
  }
};

/// Arrays of `order` elements, and two column-major squares, in one allocation.
template <real_or_complex T>
struct arnoldi_arrays {
  gmres_scalars* shared;
  wide<T>* values;
  int order;

  static size_type size_for(size_type order) { return order * (8 + 2 * order); }

  /// What a sweep found, and what the next one subtracts.
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* sums() const { return array(0); }
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* coefficients() const { return array(1); }
  /// Q' w, after no subtraction and after one.
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* first_parts() const { return array(2); }
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* second_parts() const { return array(3); }
  /// The rotations that made the Hessenberg matrix the triangle R, and R's right-hand side.
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* cosines() const { return array(4); }
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* sines() const { return array(5); }
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* side() const { return array(6); }
  /// The z of R' z = e, where each sign in e makes z as long as it can. So z reveals a singular R
  /// even where its diagonal does not.
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* probe() const { return array(7); }

  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* s_column(int j) const { return array(8 + j); }
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* r_column(int j) const { return array(8 + order + j); }

  /// Element i of S' `sums()`, which is w's part along Q's column i.
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T> part(int i) const {
    wide<T> total{};
    for (int k = 0; k <= i; ++k) {
      total = total + inner(s_column(i)[k], sums()[k]);
    }
    return total;
  }

  /// Element k of S `parts`, which is the multiple of V's column k in Q `parts`.
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T> multiple(int k, const wide<T>* parts, int count) const {
    wide<T> total{};
    for (int i = k; i < count; ++i) {
      total = total + s_column(i)[k] * parts[i];
    }
    return total;
  }

 private:
  [[nodiscard]] SADDLE_HOST_DEVICE wide<T>* array(int k) const {
    return values + size_type{k} * order;
  }
};

/// What one thread tells the others of its block.
struct arnoldi_scratch {
  double new_length;
};

/// The residual is the first vector.
template <real_or_complex T>
struct begin_arnoldi : arnoldi_arrays<T> {
  SADDLE_HOST_DEVICE void operator()(size_type /*only*/) const {
    gmres_scalars& now = *this->shared;
    if (now.run.running) {
      now.sweep.count = 1;
      now.remainder = now.run.length;
      this->s_column(0)[0] = from_real<T>(1 / now.run.length);
    }
  }
};

/// After the first sweep, plans the second. It scales w by its length, so no vector grows.
template <real_or_complex T>
struct plan_subtraction : arnoldi_arrays<T> {
  template <class Block>
  SADDLE_HOST_DEVICE void operator()(const Block& block, arnoldi_scratch& /*scratch*/,
                                     int /*only*/) const {
    gmres_scalars& now = *this->shared;
    const int count = now.sweep.count;
    if (count == 0) {
      return;
    }
    block.for_each(extent{count}, [&](int i) { this->first_parts()[i] = this->part(i); });
    block.sync();
    block.for_each(extent{count}, [&](int k) {
      this->coefficients()[k] = this->multiple(k, this->first_parts(), count);
    });
    block.for_each(extent{1}, [&](int /*only*/) {
      const double length = std::sqrt(real_part(this->sums()[count]));
      now.product_length = length;
      now.sweep.scale = length > 0 ? 1 / length : 0;
      if (!is_finite(length)) {
        now.stop(krylov_status::not_finite);
      }
    });
  }
};

/// After the second sweep, adds a column to R and to S, and decides whether to go on.
template <real_or_complex T>
struct extend_arnoldi : arnoldi_arrays<T> {
  template <class Block>
  SADDLE_HOST_DEVICE void operator()(const Block& block, arnoldi_scratch& scratch,
                                     int /*only*/) const {
    const int count = this->shared->sweep.count;
    if (count == 0) {
      return;
    }
    block.for_each(extent{count}, [&](int i) { this->second_parts()[i] = this->part(i); });
    block.sync();
    block.for_each(extent{1}, [&](int /*only*/) { scratch.new_length = add_column(count - 1); });
    block.sync();
    const double length = scratch.new_length;
    if (length == 0) {
      return;
    }
    block.for_each(extent{count + 1}, [&](int k) {
      const wide<T> own = from_real<T>(k == count ? 1 : 0);
      this->s_column(count)[k] = (own - this->multiple(k, this->second_parts(), count)) / length;
    });
  }

 private:
  /// Gives the length of what the second subtraction leaves of w, or 0 if the method stops.
  [[nodiscard]] SADDLE_HOST_DEVICE double add_column(int j) const {
    gmres_scalars& now = *this->shared;
    const wide<T>* __restrict__ const first = this->first_parts();
    const wide<T>* __restrict__ const second = this->second_parts();
    const wide<T>* __restrict__ const cosines = this->cosines();
    const wide<T>* __restrict__ const sines = this->sines();
    wide<T>* __restrict__ const probe = this->probe();
    wide<T>* __restrict__ const column = this->r_column(j);
    const double scale = now.product_length;

    double within = square(second[0]);
    wide<T> entry = first[0] + scale * second[0];
    wide<T> probed{};
    for (int i = 0; i < j; ++i) {
      const wide<T> below = first[i + 1] + scale * second[i + 1];
      const double sine = real_part(sines[i]);
      within += square(second[i + 1]);
      column[i] = inner(cosines[i], entry) + sine * below;
      probed = probed + inner(column[i], probe[i]);
      entry = cosines[i] * below - sine * entry;
    }
    const double beyond = real_part(this->sums()[j + 1]) - within;
    const double length = std::sqrt(larger(beyond, 0));

    const double diagonal = std::hypot(modulus(entry), scale * length);
    const double v_length = 1 / real_part(this->s_column(j)[j]);
    const double lean = modulus(probed);
    const double least_stretch = diagonal / (v_length + lean);
    now.run.gain = larger(now.run.gain, scale / v_length);
    if (now.run.annihilates<T>(least_stretch)) {
      now.stop(krylov_status::breakdown);
      return 0;
    }
    column[j] = from_real<T>(diagonal);
    probe[j] = (lean > 0 ? probed / -lean : from_real<T>(1)) / least_stretch;
    rotate(j, entry / diagonal, scale * length / diagonal);

    // The space is exhausted if all that the first subtraction left is its own rounding error.
    const bool exhausted = length <= 4 * epsilon<T> || beyond < within;
    if (exhausted || square(now.remainder) <= now.run.goal) {
      now.stop(krylov_status::converged);
      return 0;
    }
    now.sweep.count = j + 2;
    return length;
  }

  SADDLE_HOST_DEVICE void rotate(int j, wide<T> cosine, double sine) const {
    gmres_scalars& now = *this->shared;
    this->cosines()[j] = cosine;
    this->sines()[j] = from_real<T>(sine);
    this->side()[j] = inner(cosine, from_real<T>(now.remainder));
    now.remainder *= -sine;
    now.columns = j + 1;
    ++now.run.iterations;
  }
};

/// Solves with R, and plans the sweep that subtracts the basis from zero to give x's correction.
template <real_or_complex T>
struct plan_correction : arnoldi_arrays<T> {
  template <class Block>
  SADDLE_HOST_DEVICE void operator()(const Block& block, arnoldi_scratch& /*scratch*/,
                                     int /*only*/) const {
    gmres_scalars& now = *this->shared;
    wide<T>* const side = this->side();
    for (int j = now.columns - 1; j >= 0; --j) {
      const wide<T>* const column = this->r_column(j);
      block.for_each(extent{j + 1}, [&](int i) {
        const wide<T> solution = side[j] / real_part(column[j]);
        if (i < j) {
          side[i] = side[i] - column[i] * solution;
        } else {
          this->coefficients()[j] = solution;
        }
      });
      block.sync();
    }
    block.for_each(extent{1}, [&](int /*only*/) {
      now.sweep = {now.columns, -now.run.unit};
      now.correcting = now.columns > 0;
      now.run.running = false;
    });
  }
};

}  // namespace saddle::detail::krylov
