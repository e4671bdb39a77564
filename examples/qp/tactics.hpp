#pragma once

namespace qp {

/// How one run trades speed for safety.
struct tactics {
  /// Multiplies the first gaps and multipliers. A start that is too close to the bounds can jam.
  double start_scale;
  /// Unequal primal and dual steps go further, but in a QP they disturb the dual residual.
  bool equal_steps;
  /// How often a harmful shift is raised before the factorisation starts to pivot.
  int harmful_raises;
  /// The iterations that may pass while neither residual nor the gap halves.
  int patience;
};

inline constexpr tactics quick{1, false, 2, 30};
inline constexpr tactics careful{1e4, true, 0, 50};
/// With no objective, a distant start would only lead to a distant point.
inline constexpr tactics searching{1, true, 0, 30};

}  // namespace qp
