#pragma once

// The line search's test of a trial point: the filter of Wächter and Biegler (2006).

#include <algorithm>
#include <cmath>
#include <vector>

namespace nlp {

/// The two things that a step should reduce.
struct merit {
  double violation;  ///< the 1-norm of the constraints
  double cost;       ///< the objective with the barrier
};

/// Remembers points that the method has left, and refuses those that are no better than one.
class filter {
 public:
  explicit filter(double first_violation) : scale_{std::max(1.0, first_violation)} {}

  void clear() { left_.clear(); }

  /// Whether a step of this length may be taken. `slope` is the cost's, along the whole step.
  bool accepts(merit from, merit to, double length, double slope) {
    to.cost -= 1e-14 * std::abs(from.cost);  // rounding must not refuse the last, tiny steps
    const auto improves_on = [to](merit old) {
      return to.violation < old.violation || to.cost < old.cost;
    };
    if (!std::isfinite(to.cost) || !(to.violation < 1e4 * scale_) ||
        !std::ranges::all_of(left_, improves_on)) {
      return false;
    }
    // Where the constraints almost hold and the step promises much, the cost must really fall.
    if (from.violation < 1e-4 * scale_ && slope < 0 &&
        length * std::pow(-slope, 2.3) > std::pow(from.violation, 1.1)) {
      return to.cost <= from.cost + 1e-8 * length * slope;
    }
    const merit to_beat{(1 - 1e-5) * from.violation, from.cost - 1e-8 * from.violation};
    if (!improves_on(to_beat)) {
      return false;
    }
    left_.push_back(to_beat);
    return true;
  }

 private:
  double scale_;
  std::vector<merit> left_;
};

}  // namespace nlp
