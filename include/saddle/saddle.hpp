#pragma once

// Every module but interop, for a plain C++ compiler.

#include <saddle/batched.hpp>
#include <saddle/core.hpp>
#include <saddle/direct.hpp>
#include <saddle/io.hpp>
#include <saddle/kkt.hpp>
#include <saddle/multigrid.hpp>
#include <saddle/solver.hpp>
#include <saddle/sparse.hpp>
#include <saddle/vector.hpp>
