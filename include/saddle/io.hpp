#pragma once

// Reading and writing matrices in files, with the host executor, and reading optimization models.

#include <saddle/core.hpp>
#include <saddle/io/matrix_market.hpp>
#include <saddle/io/mps.hpp>
