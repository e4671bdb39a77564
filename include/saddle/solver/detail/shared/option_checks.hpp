#pragma once

#include <cmath>

#include <saddle/core/error.hpp>
#include <saddle/solver/options.hpp>

namespace saddle::detail::cg {

inline void require_valid(const krylov_tolerances& tolerances, const char* call) {
  const auto require_tolerance = [call](double value, const char* name) {
    require(value >= 0 && std::isfinite(value), call, ": ", name,
            " must be finite and not negative, but is ", value);
  };
  require_tolerance(tolerances.relative_tolerance, "relative_tolerance");
  require_tolerance(tolerances.absolute_tolerance, "absolute_tolerance");
}

inline krylov_tolerances tolerances_of(const krylov_options& options) {
  return {options.relative_tolerance, options.absolute_tolerance};
}

inline void require_valid(const krylov_options& options, const char* call) {
  require_valid(tolerances_of(options), call);
  require(options.max_iterations >= 0, call, ": max_iterations must not be negative, but is ",
          options.max_iterations);
  const size_type check_every = options.check_every.value_or(1);
  require(check_every >= 1, call, ": check_every must be at least 1, but is ", check_every);
}

}  // namespace saddle::detail::cg
