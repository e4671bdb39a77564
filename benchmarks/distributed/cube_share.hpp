#pragma once

#include <array>
#include <bit>
#include <vector>

#include <saddle/core.hpp>
#include <saddle/sparse/coo.hpp>

namespace saddle::bench {

/// One rank's triplets for Poisson's equation on trilinear elements, in a cube whose faces are held
/// at zero. There are `cuts`^3 ranks, and each owns a box of `side`^3 nodes. It gives the elements
/// whose lowest corner it owns, so it sends triplets to as many as 7 ranks and has ghosts on 26.
template <class Index>
class cube_share {
 public:
  cube_share(int cuts, int side, int rank) : cuts_{cuts}, side_{side} {
    const std::array box{rank % cuts, rank / cuts % cuts, rank / cuts / cuts};
    const auto first = [&](int axis) { return box[axis] == 0 ? -1 : box[axis] * side; };
    for (int z = first(2); z < (box[2] + 1) * side; ++z) {
      for (int y = first(1); y < (box[1] + 1) * side; ++y) {
        for (int x = first(0); x < (box[0] + 1) * side; ++x) {
          add_element(x, y, z);
        }
      }
    }
  }

  [[nodiscard]] size_type owned_rows() const { return size_type{side_} * side_ * side_; }
  [[nodiscard]] host_view<const double> values() const { return view(values_); }
  [[nodiscard]] coo_pattern<host_space, Index> pattern() const {
    const size_type order = owned_rows() * cuts_ * cuts_ * cuts_;
    return {order, order, view(rows_), view(columns_)};
  }

 private:
  /// Box by box; -1 on a face.
  [[nodiscard]] Index node(int x, int y, int z) const {
    Index box = 0;
    Index within = 0;
    for (const int at : {z, y, x}) {
      if (at < 0 || at >= cuts_ * side_) {
        return -1;
      }
      box = box * cuts_ + at / side_;
      within = within * side_ + at % side_;
    }
    return static_cast<Index>(box * owned_rows() + within);
  }

  void add_element(int x, int y, int z) {
    constexpr std::array by_axes_apart{1.0 / 3, 0.0, -1.0 / 12, -1.0 / 12};
    std::array<Index, 8> nodes{};
    for (int corner = 0; corner < 8; ++corner) {
      nodes[corner] = node(x + corner % 2, y + corner / 2 % 2, z + corner / 4);
    }
    for (unsigned i = 0; i < 8; ++i) {
      for (unsigned j = 0; j < 8; ++j) {
        if (nodes[i] >= 0 && nodes[j] >= 0) {
          rows_.push_back(nodes[i]);
          columns_.push_back(nodes[j]);
          values_.push_back(by_axes_apart[std::popcount(i ^ j)]);
        }
      }
    }
  }

  int cuts_;
  int side_;
  std::vector<Index> rows_;
  std::vector<Index> columns_;
  std::vector<double> values_;
};

}  // namespace saddle::bench
