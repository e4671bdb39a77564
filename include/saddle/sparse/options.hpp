#pragma once

// The options of assembly, and what a stored matrix stands for.

#include <cstdint>

#include <saddle/core/combine.hpp>
#include <saddle/core/index.hpp>

namespace saddle {

/// What becomes of a triplet (i, j) off the diagonal. Values are never conjugated or negated.
enum class triangle_rule : std::uint8_t {
  as_given,
  fold_lower,  ///< it goes to (max, min), so (i, j) and (j, i) merge; needs a square matrix
  fold_upper,  ///< it goes to (min, max); needs a square matrix
  keep_lower,  ///< it is skipped if i < j
  keep_upper,  ///< it is skipped if i > j
  mirror,      ///< it goes to both (i, j) and (j, i); needs a square matrix
};

/// How triplets become entries.
struct assembly_options {
  index_base base = index_base::zero;
  /// Skips a triplet with an index below 0, whatever the base, and never reads its value.
  bool skip_negative = false;
  triangle_rule triangle = triangle_rule::as_given;
  /// Stores the whole diagonal, with zero where no triplet gives a value.
  bool reserve_diagonal = false;
};

/// How indices become elements of a dense vector: as in `assembly_options`.
struct vector_assembly_options {
  index_base base = index_base::zero;
  bool skip_negative = false;
};

/// How the elements of a mesh become a matrix.
struct element_options {
  /// The unknowns of a node. Those of node k are numbered from `k * block_size`.
  int block_size = 1;
  index_base base = index_base::zero;
  /// Leaves out a node whose number is below 0, and never reads its values.
  bool skip_negative = false;
  /// Stores a diagonal block of zeros for a node that is in no element.
  bool reserve_diagonal = false;
};

/// What a CSR matrix stands for.
enum class matrix_form : std::uint8_t {
  as_stored,
  transposed,
  conjugate_transposed,
  symmetric,  ///< it is one triangle, lower or upper, of a symmetric matrix
  hermitian,  ///< the same, and the other triangle is its conjugate
};

}  // namespace saddle
