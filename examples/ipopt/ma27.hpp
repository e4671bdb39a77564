#pragma once

// The four routines by which Ipopt calls MA27, with Fortran's names and arguments. Indices count
// from 1, and INFO(k) is `info[k - 1]`. None of them throws. Threads may call them at once, each
// with its own arrays.

namespace ma27 {

inline constexpr int icntl_length = 30;
inline constexpr int cntl_length = 5;
inline constexpr int info_length = 20;

/// The elements of INFO that Ipopt acts on.
enum info_index : int {
  flag = 0,
  detail = 1,
  reals_needed = 4,
  integers_needed = 5,
  negative_count = 14,
};

/// The values of INFO(1). All but the last are MA27's own.
enum flag_value : int {
  success = 0,
  index_out_of_range = 1,
  bad_order = -1,
  bad_triplet_count = -2,
  iw_too_short = -3,  ///< INFO(2) is the length needed
  a_too_short = -4,   ///< likewise
  singular = -5,
  failed = -99,  ///< for a cause, such as a lack of memory, that has been printed
};

}  // namespace ma27

extern "C" {

/// Sets the default controls. Only CNTL(1), the pivot tolerance, is ever read.
void ma27id_(int* icntl, double* cntl) noexcept;

/// Analyses `nz` triplets, which lie in either triangle and may repeat. `ikeep` holds 3 `n`
/// integers, for `ma27bd_`. The last analysis with the same `icntl` is freed.
void ma27ad_(const int* n, const int* nz, const int* irn, const int* icn, int* iw, const int* liw,
             int* ikeep, int* iw1, int* nsteps, const int* iflag, const int* icntl,
             const double* cntl, int* info, double* ops) noexcept;

/// Factors the matrix whose values begin `a`, and counts its negative eigenvalues. One that is not
/// finite is reported as singular. `a` and `iw` must then be left alone, for `ma27cd_`.
void ma27bd_(const int* n, const int* nz, const int* irn, const int* icn, const double* a,
             const int* la, int* iw, const int* liw, const int* ikeep, const int* nsteps,
             int* maxfrt, int* iw1, const int* icntl, const double* cntl, int* info) noexcept;

/// Overwrites `rhs` with the solution, or with NaN if there are no factors. The last argument
/// should be INFO, but Ipopt may pass its five controls there, so it is never used.
void ma27cd_(const int* n, const double* a, const int* la, const int* iw, const int* liw, double* w,
             const int* maxfrt, double* rhs, int* iw1, const int* nsteps, const int* icntl,
             void* unused) noexcept;
}
