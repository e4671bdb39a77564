#pragma once

// One interface to our LU and the peers', so that all do the same work and face the same check.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "direct/lu_problems.hpp"

namespace saddle::bench {

/// Has all of a problem's values in its own favourite layout before anything is timed. Failures
/// throw.
class lu_contender {
 public:
  lu_contender() = default;
  lu_contender(const lu_contender&) = delete;
  lu_contender& operator=(const lu_contender&) = delete;
  virtual ~lu_contender() = default;

  /// Analyses, and factors the first set. It declines a problem on which it has no chance.
  virtual bool factor_first() = 0;
  virtual void refactor(int set) = 0;
  /// With no refinement.
  virtual void solve(const std::vector<double>& rhs, std::vector<double>& x) = 0;
  /// Of L and U, with the diagonal once.
  virtual double factor_entries() = 0;
};

struct lu_route {
  std::string name;
  std::function<std::unique_ptr<lu_contender>(const lu_problem&)> make;
};

/// KLU and UMFPACK, each with its defaults and with its fastest settings.
std::vector<lu_route> lu_peers();

}  // namespace saddle::bench
