#pragma once

// The ways to reduce a Newton system. docs/kkt-forms.md has the matrix of each.

#include <concepts>
#include <limits>

#include <saddle/core/config.hpp>

namespace saddle::kkt {

/// A Jacobian row of this many entries has half a million products.
inline constexpr size_type default_longest_row = 1000;

/// As a `longest_row`, it has every row condensed.
inline constexpr size_type any_length = std::numeric_limits<size_type>::max();

namespace form {

/// K2: variables, slacks and constraint multipliers.
struct augmented {};

/// K2 with the slacks eliminated. Each slack needs a bound or a primal shift.
struct slack_free {};

/// K3: the bound multipliers too, symmetrised. They must be positive.
struct unreduced {};

/// K2.5: K2 scaled so that nothing is divided by a distance to a bound.
struct scaled {};

/// K1: the variables and the multipliers of the equalities. An inequality with more than
/// `longest_row` entries would fill the matrix, so it keeps a row of its own, after those.
struct condensed {
  size_type longest_row = default_longest_row;
};

/// K1 with each equality c = t relaxed to |c - t| <= tolerance max(1, |t|), so that the matrix is
/// positive definite. The step is that of the relaxed problem. A long row that is kept out, as in
/// `condensed`, makes the matrix indefinite, so by default none is.
struct lifted {
  double tolerance = 1e-4;
  size_type longest_row = any_length;
};

/// K1 with gamma J_E^T J_E added to its leading block, which HyKKT factors by Cholesky. Long
/// rows are kept out as in `condensed`, and a long equality has no penalty.
struct penalized {
  double gamma = 1e3;
  size_type longest_row = default_longest_row;
};

/// The normal equations. The Hessian must be diagonal, and positive once the barrier is added.
struct normal {};

/// K2 and K1 as full column-major matrices.
struct dense_augmented {};
struct dense_condensed {};

}  // namespace form

template <class Form>
concept dense_formulation =
    std::same_as<Form, form::dense_augmented> || std::same_as<Form, form::dense_condensed>;

/// The sparse forms that multiply the Jacobian by itself.
template <class Form>
concept product_formulation =
    std::same_as<Form, form::condensed> || std::same_as<Form, form::lifted> ||
    std::same_as<Form, form::penalized> || std::same_as<Form, form::normal>;

template <class Form>
concept formulation = std::same_as<Form, form::augmented> || std::same_as<Form, form::slack_free> ||
                      std::same_as<Form, form::unreduced> || std::same_as<Form, form::scaled> ||
                      product_formulation<Form> || dense_formulation<Form>;

}  // namespace saddle::kkt
