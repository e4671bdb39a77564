#pragma once

// nvcc warns of the pragma below, but passes it on. The warning stays off for the rest of the file,
// because nvcc 13.0 can loop for ever once a template has pushed and popped its diagnostics.
#ifdef __NVCC__
#pragma nv_diag_suppress 1675
#endif

// Unrolls a short loop in host code, even at -O2.
#define SADDLE_HOST_UNROLL _Pragma("GCC unroll 16")
