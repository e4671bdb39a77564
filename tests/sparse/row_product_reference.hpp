#pragma once

// A block matrix in plain vectors, with its product and its transpose by plain loops.

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace saddle::test {

template <class T>
struct plain_blocks {
  using block = std::vector<T>;

  std::int64_t width;  // in blocks
  int block_rows;
  int block_columns;
  std::vector<std::map<std::int64_t, block>> rows;

  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> all;
    for (const auto& row : rows) {
      for (const auto& [column, entry] : row) {
        all.insert(all.end(), entry.begin(), entry.end());
      }
    }
    return all;
  }

  template <class Integer = std::int64_t>
  [[nodiscard]] std::vector<Integer> offsets() const {
    std::vector<Integer> all{0};
    for (const auto& row : rows) {
      all.push_back(all.back() + static_cast<Integer>(row.size()));
    }
    return all;
  }

  template <class Integer = std::int64_t>
  [[nodiscard]] std::vector<Integer> columns() const {
    std::vector<Integer> all;
    for (const auto& row : rows) {
      for (const auto& [column, entry] : row) {
        all.push_back(static_cast<Integer>(column));
      }
    }
    return all;
  }

  [[nodiscard]] plain_blocks transposed() const {
    plain_blocks result{std::ssize(rows), block_columns, block_rows, {}};
    result.rows.resize(width);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (const auto& [j, entry] : rows[i]) {
        block& flipped = result.rows[j][static_cast<std::int64_t>(i)];
        for (int c = 0; c < block_columns; ++c) {
          for (int r = 0; r < block_rows; ++r) {
            flipped.push_back(entry[r * block_columns + c]);
          }
        }
      }
    }
    return result;
  }

  /// Each sum starts at its first term, and goes on in the order of this matrix's columns.
  [[nodiscard]] plain_blocks times(const plain_blocks& other) const {
    plain_blocks result{other.width, block_rows, other.block_columns, {}};
    for (const auto& row : rows) {
      auto& sums = result.rows.emplace_back();
      for (const auto& [k, left] : row) {
        for (const auto& [j, right] : other.rows[k]) {
          add_product(left, right, other.block_columns, sums[j]);
        }
      }
    }
    return result;
  }

 private:
  void add_product(const block& left, const block& right, int columns, block& sums) const {
    const bool fresh = sums.empty();
    sums.resize(static_cast<std::size_t>(block_rows) * columns);
    block terms(sums.size());
    for (int k = 0; k < block_columns; ++k) {
      // Two loops through memory, so that no multiplication is fused with its addition.
      for (std::size_t at = 0; at < terms.size(); ++at) {
        terms[at] = left[at / columns * block_columns + k] * right[k * columns + at % columns];
      }
      asm volatile("" : : "r"(terms.data()) : "memory");
      for (std::size_t at = 0; at < terms.size(); ++at) {
        sums[at] = fresh && k == 0 ? terms[at] : sums[at] + terms[at];
      }
    }
  }
};

}  // namespace saddle::test
