#pragma once

// Algebraic multigrid, and the solvers that it preconditions, for the host executor.

#include <saddle/multigrid/multigrid.hpp>
#include <saddle/multigrid/options.hpp>
#include <saddle/multigrid/reports.hpp>
#include <saddle/solver.hpp>
