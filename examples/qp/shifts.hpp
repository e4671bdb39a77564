#pragma once

// The proximal terms about the current iterate. They shift the Newton matrix and not the right-hand
// side, so they change the path but not the solution. Large ones keep the factorisation stable, and
// small ones let a step go further.

#include <algorithm>

namespace qp {

/// A whole step leaves a residual of the shift times the step. Its share of the allowed residual is
/// the shift's harm.
class proximal_shift {
 public:
  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] double harm() const { return value_ * harm_per_unit_; }
  [[nodiscard]] bool is_harmful() const { return harm() > 0.3; }

  /// After a bad factorisation. False once it is too large to be of use.
  bool raise() {
    value_ *= 30;
    floor_ = value_;
    return value_ <= 1;
  }

  /// After a step. A value that failed is approached again only slowly.
  void adapt(double harm_per_unit) {
    harm_per_unit_ = harm_per_unit;
    floor_ = std::max(floor_ / 5, 1e-30);
    value_ = std::max(value_ / std::clamp(10 * harm(), 1.0, 100.0), floor_);
  }

 private:
  double value_ = 1e-9;
  double floor_ = 0;
  double harm_per_unit_ = 0;
};

struct proximal_shifts {
  proximal_shift rho;    ///< on the variables
  proximal_shift delta;  ///< on the constraints

  /// Either may be at fault, so this is the less harmful one, until that is too large to be so.
  proximal_shift& next_to_raise() {
    proximal_shift& lesser = rho.value() < delta.value() ? rho : delta;
    if (std::max(rho.value(), delta.value()) > 1e-5 || rho.harm() == delta.harm()) {
      return lesser;
    }
    return rho.harm() < delta.harm() ? rho : delta;
  }
};

}  // namespace qp
