#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <saddle/core/array_view.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/detail/cuda/launch.cuh>
#include <saddle/core/detail/integer.hpp>
#include <saddle/vector/detail/cuda/listed.cuh>
#include <saddle/vector/detail/shared/operands.hpp>
#include <saddle/vector/detail/shared/scenario_selections.hpp>
#include <saddle/vector/detail/shared/selections.hpp>

// A block takes a tile of slots at a time. Each thread loads all its items of every operand before
// it uses one, which keeps enough bytes in flight to fill the memory bus.
namespace saddle::detail::vec {

/// A thread takes `packs` runs of consecutive items, a block's width apart.
struct tile_shape {
  int threads;
  int packs;
};

// Measured on an NVIDIA H100 80GB HBM3: on long vectors, within 4% of the best of four shapes.
inline constexpr tile_shape map_tile{256, 2};
inline constexpr tile_shape pass_tile{256, 4};

/// The shapes of a pass with a result for each scenario.
struct scenario_shapes {
  int threads;
  int items;  ///< for each thread in a tile
  int longest_for_warp;
  int slots_per_block;
};

// Estimated, by the simulator's model of an H100.
inline constexpr scenario_shapes scenario_tuning{256, 4, 2048, 8192};

template <class Operand>
constexpr int widest_pack() {
  constexpr std::size_t bytes = sizeof(value_of<Operand>);
  if (!is_vector<Operand>) {
    return 4;
  }
  return std::has_single_bit(bytes) && bytes < 16 ? smaller(static_cast<int>(16 / bytes), 4) : 1;
}

template <class Selection, class... Operands>
constexpr int common_pack_width() {
  int width = is_list<Selection> ? 1 : 4;
  ((width = smaller(width, widest_pack<Operands>())), ...);
  return width;
}

/// The items in a pack: 16 bytes of the widest vector, and at most 4.
template <class Selection, class... Operands>
inline constexpr int pack_width = common_pack_width<Selection, Operands...>();

template <class T, int Width>
struct alignas(Width == 1 ? alignof(T) : Width * sizeof(T)) pack {
  T items[Width];
};

template <class T, int Count>
struct items_of {
  T items[Count];
};

/// All zeros. It calls no constructor, since a kernel cannot call that of std::complex.
template <class T>
__device__ T blank() {
  if constexpr (std::is_trivially_default_constructible_v<T>) {
    return T{};
  } else {
    return __builtin_bit_cast(T, (items_of<unsigned char, sizeof(T)>{}));
  }
}

/// nvcc splits some plain assignments of a pack into a store for each item.
template <class T, int Width>
__device__ void store_pack(const pack<T, Width>& items, T* to) {
  if constexpr (alignof(pack<T, Width>) == 16 && sizeof(items) == 16) {
    __stwb(reinterpret_cast<uint4*>(to), __builtin_bit_cast(uint4, items));
  } else {
    *reinterpret_cast<pack<T, Width>*>(to) = items;
  }
}

/// Whether packs that begin at position `first` are aligned.
template <int Width, class Operand>
__device__ bool holds_packs(const Operand& operand, size_type first = 0) {
  if constexpr (is_vector<Operand>) {
    return reinterpret_cast<std::uintptr_t>(operand.data() + first) %
               alignof(pack<value_of<Operand>, Width>) ==
           0;
  } else if constexpr (std::same_as<Operand, by_mask<device_space>>) {
    return holds_packs<Width>(operand.array, first);
  } else {
    return true;
  }
}

/// One thread's items of a tile. A `Whole` tile lies within vectors that are aligned for packs.
template <int Threads, int Packs, int Width, bool Whole, class Selection>
class thread_items {
 public:
  static constexpr int count = Packs * Width;

  __device__ thread_items(size_type tile_first, size_type size, const Selection& selection)
      : thread_items{tile_first + thread_index() * Width, Threads, size, selection} {}

  /// For a thread that starts at slot `first`, in a team of any size.
  __device__ thread_items(size_type first, int threads, size_type size, const Selection& selection)
      : first_{first}, threads_{threads} {
    if constexpr (Whole && std::same_as<Selection, by_mask<device_space>>) {
      const auto bytes = load(selection.array);
#pragma unroll
      for (int k = 0; k < count; ++k) {
        taken_[k] = selection.accepts(bytes[k]);
      }
    } else {
#pragma unroll
      for (int k = 0; k < count; ++k) {
        const bool exists = Whole || within(slot(k), selection.slots(size));
        if constexpr (is_list<Selection>) {
          listed_[k] = exists ? selection.position(slot(k)) : no_position;
        }
        taken_[k] = exists && selection.takes(position(k), size);
      }
    }
    // After all the loads, which a branch would keep apart.
    if constexpr (is_unchecked_list<Selection>) {
#pragma unroll
      for (int k = 0; k < count; ++k) {
        check_listed(slot(k), listed_[k], size);
      }
    }
  }

  [[nodiscard]] __device__ bool taken(int k) const { return taken_[k]; }

  [[nodiscard]] __device__ size_type position(int k) const {
    return is_list<Selection> ? listed_[k] : slot(k);
  }

  template <class T>
  struct values {
    pack<T, Width> packs[Packs];

    __device__ T& operator[](int k) { return packs[k / Width].items[k % Width]; }
    __device__ const T& operator[](int k) const { return packs[k / Width].items[k % Width]; }
  };

  template <class Reader>
  __device__ auto load(const Reader& from) const {
    using T = std::remove_cvref_t<decltype(from[0])>;
    auto loaded = blank<values<T>>();
    if constexpr (Whole && is_vector<Reader>) {
#pragma unroll
      for (int p = 0; p < Packs; ++p) {
        // A scenario that is switched off costs no traffic.
        if (!has_flags<Selection> || any_taken(p)) {
          loaded.packs[p] = *reinterpret_cast<const pack<T, Width>*>(&from[slot(p * Width)]);
        }
      }
    } else {
#pragma unroll
      for (int k = 0; k < count; ++k) {
        if (!(is_vector<Reader> || has_scenarios<Reader>) || taken(k)) {
          loaded[k] = from[position(k)];
        }
      }
    }
    return loaded;
  }

  template <class T>
  __device__ void store(const values<T>& results, device_view<T> to) const {
#pragma unroll
    for (int first = 0; first < count; first += Width) {
      bool at_once = Whole;
#pragma unroll
      for (int k = first; k < first + Width; ++k) {
        at_once &= taken(k);
      }
      if (at_once) {
        vec::store_pack(results.packs[first / Width], &to[slot(first)]);
        continue;
      }
#pragma unroll
      for (int k = first; k < first + Width; ++k) {
        if (taken(k)) {
          to[position(k)] = results[k];
        }
      }
    }
  }

 private:
  [[nodiscard]] __device__ bool any_taken(int in_pack) const {
    bool any = false;
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      any |= taken(in_pack * Width + k);
    }
    return any;
  }

  [[nodiscard]] __device__ size_type slot(int k) const {
    return first_ + (k / Width * threads_ * Width + k % Width);
  }

  size_type first_;
  int threads_;
  size_type listed_[count];
  bool taken_[count];
};

}  // namespace saddle::detail::vec
