#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/integer.hpp>
#include <saddle/io/detail/mps/line_reader.hpp>

namespace saddle::detail::mps {

/// Throws if there is no room for one more.
template <class Index>
void require_room(const line_reader& in, std::size_t count, const char* what) {
  if (std::cmp_greater_equal(count, largest<Index>)) {
    in.fail("there are more ", what, " than ", 8 * sizeof(Index), "-bit indices can count (",
            largest<Index>, ")");
  }
}

/// Numbers names in the order in which they are added: a hash table with linear probing, at most
/// half full. Looking up rows is most of the work of reading a large file.
template <class Index>
class name_table {
 public:
  static constexpr Index absent = -1;

  [[nodiscard]] Index find(std::string_view name) const noexcept {
    return slots_[place_of(name, hash(name))].index;
  }

  /// False if the name is there already.
  bool add(std::string_view name) {
    if (2 * names_.size() >= slots_.size()) {
      grow();
    }
    const hash_type code = hash(name);
    slot& place = slots_[place_of(name, code)];
    if (place.index != absent) {
      return false;
    }
    place = {code, size()};
    names_.emplace_back(name);
    return true;
  }

  [[nodiscard]] Index size() const noexcept { return static_cast<Index>(names_.size()); }
  [[nodiscard]] const std::string& operator[](Index k) const noexcept { return names_[k]; }
  [[nodiscard]] std::vector<std::string> names() && noexcept { return std::move(names_); }

 private:
  using hash_type = std::make_unsigned_t<Index>;

  struct slot {
    hash_type code = 0;
    Index index = absent;
  };

  static hash_type hash(std::string_view name) noexcept {
    return static_cast<hash_type>(std::hash<std::string_view>{}(name));
  }

  /// The slot that has the name, or the empty one that would take it.
  [[nodiscard]] std::size_t place_of(std::string_view name, hash_type code) const noexcept {
    const std::size_t mask = slots_.size() - 1;
    std::size_t k = code & mask;
    while (slots_[k].index != absent &&
           (slots_[k].code != code || names_[slots_[k].index] != name)) {
      k = (k + 1) & mask;
    }
    return k;
  }

  void grow() {
    for (const slot& old : std::exchange(slots_, std::vector<slot>(2 * slots_.size()))) {
      if (old.index != absent) {
        slots_[place_of(names_[old.index], old.code)] = old;
      }
    }
  }

  std::vector<slot> slots_ = std::vector<slot>(64);
  std::vector<std::string> names_;
};

}  // namespace saddle::detail::mps
