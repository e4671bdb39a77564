#pragma once

#include <saddle/core/config.hpp>

namespace saddle::detail::direct {

/// What a backend spends on each part of a factorisation and a solve, in nanoseconds. It decides
/// which fronts are merged, and which ordering is kept. Only the ratios matter.
struct cost_model {
  double flop;
  double factor_entry;
  /// Writing one entry of an update matrix, and adding it to the parent.
  double update_entry;
  double front;
  /// The waits on the longest path from a leaf to a root, which no other work can hide.
  double front_on_path;
  double column_on_path;
};

}  // namespace saddle::detail::direct
