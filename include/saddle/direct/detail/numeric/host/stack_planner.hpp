#pragma once

#include <utility>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/direct/detail/numeric/host/front.hpp>
#include <saddle/direct/detail/numeric/host/schedule.hpp>

namespace saddle::detail::direct {

inline constexpr size_type cache_line_elements = 8;

/// A parent is placed while its child is still there, so generations take turns between the ends.
/// Offsets from the far end are negative until the size is known.
class two_ended_stack {
 public:
  size_type push(bool far_end, size_type size) {
    used_[far_end ? 1 : 0] += size;
    peak_ = larger(peak_, used_[0] + used_[1]);
    return far_end ? -used_[1] : used_[0] - size;
  }
  void pop(bool far_end, size_type size) { used_[far_end ? 1 : 0] -= size; }

  [[nodiscard]] size_type size() const { return round_up(peak_, cache_line_elements); }
  [[nodiscard]] size_type resolve(size_type offset) const {
    return offset < 0 ? offset + size() : offset;
  }

 private:
  size_type used_[2] = {};
  size_type peak_ = 0;
};

/// Finds room for the fronts' triangles, or for their vectors.
class stack_planner {
 public:
  size_type push(const planned_front& front, bool far_end, size_type size) {
    if (front.is_held) {
      const size_type offset = std::exchange(held_, held_ + round_up(size, cache_line_elements));
      held_peak_ = larger(held_peak_, held_);
      return offset;
    }
    return (front.is_private ? worker_ : top_).push(far_end, size);
  }
  void pop(const planned_front& front, bool far_end, size_type size) {
    if (!front.is_held) {
      (front.is_private ? worker_ : top_).pop(far_end, size);
    }
  }
  void release_held() { held_ = 0; }

  [[nodiscard]] stack_layout layout() const { return {top_.size() + held_peak_, worker_.size()}; }
  [[nodiscard]] size_type resolve(const planned_front& front, size_type offset) const {
    if (front.is_held) {
      return top_.size() + offset;
    }
    return front.is_private ? layout().shared_size + worker_.resolve(offset) : top_.resolve(offset);
  }

 private:
  two_ended_stack top_;
  two_ended_stack worker_;
  size_type held_ = 0;
  size_type held_peak_ = 0;
};

}  // namespace saddle::detail::direct
