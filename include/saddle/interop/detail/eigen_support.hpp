#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>

#include <concepts>
#include <type_traits>

// Recognises Eigen's objects. `Object` is as a forwarding reference deduces it.
namespace saddle::detail {

template <class Scalar, int Options, class Index>
void owns_storage(const Eigen::SparseMatrix<Scalar, Options, Index>&);

template <class Derived>
void owns_storage(const Eigen::PlainObjectBase<Derived>&);

// It may hold a copy of what it was given.
template <class Plain, int Options, class Stride>
void owns_storage(const Eigen::Ref<const Plain, Options, Stride>&);

/// A temporary block or map refers to another's storage, but a temporary matrix takes its own away.
template <class Object>
concept eigen_storage_outlives = std::is_lvalue_reference_v<Object> ||
                                 !requires(Object& object) { detail::owns_storage(object); };

template <class Object, unsigned Flag>
concept eigen_flagged = (unsigned{std::remove_cvref_t<Object>::Flags} & Flag) != 0;

template <class Object>
concept eigen_vector_shaped = bool{std::remove_cvref_t<Object>::IsVectorAtCompileTime != 0};

template <class Object>
concept eigen_dense =
    eigen_flagged<Object, Eigen::DirectAccessBit> && eigen_storage_outlives<Object>;

template <class Object>
concept eigen_sparse = eigen_flagged<Object, Eigen::CompressedAccessBit> &&
                       !eigen_vector_shaped<Object> && eigen_storage_outlives<Object>;

/// `To`, and const unless `Writable`.
template <class To, bool Writable>
using const_unless = std::conditional_t<Writable, To, const To>;

/// The element of a view of the object.
template <class Object>
using eigen_element = const_unless<typename std::remove_cvref_t<Object>::Scalar,
                                   eigen_flagged<Object, Eigen::LvalueBit> &&
                                       !std::is_const_v<std::remove_reference_t<Object>>>;

template <class T, int Columns>
using eigen_matrix = const_unless<Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Columns>,
                                  !std::is_const_v<T>>;

template <class T, class Index>
using eigen_csr = const_unless<Eigen::SparseMatrix<std::remove_const_t<T>, Eigen::RowMajor, Index>,
                               !std::is_const_v<T>>;

}  // namespace saddle::detail
