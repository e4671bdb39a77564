// Replaces the global `operator new`. The standard library's other forms call these.

#include "direct/heap_peak.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

// Outside a measurement, an allocation pays for one load.
std::atomic<bool> counting{false};
std::atomic<std::ptrdiff_t> held{0};
std::atomic<std::ptrdiff_t> peak{0};

void count(void* block, std::ptrdiff_t sign) {
  if (counting.load(std::memory_order_relaxed)) {
    const std::ptrdiff_t now = held +=
        sign * static_cast<std::ptrdiff_t>(malloc_usable_size(block));
    for (std::ptrdiff_t most = peak; most < now && !peak.compare_exchange_weak(most, now);) {
    }
  }
}

void* counted(void* block) {
  if (block == nullptr) {
    throw std::bad_alloc{};
  }
  count(block, 1);
  return block;
}

void release(void* block) {
  count(block, -1);
  std::free(block);
}

}  // namespace

void* operator new(std::size_t bytes) {
  return counted(std::malloc(std::max<std::size_t>(bytes, 1)));
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return counted(memalign(static_cast<std::size_t>(alignment), std::max<std::size_t>(bytes, 1)));
}
void operator delete(void* block) noexcept {
  release(block);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  release(block);
}
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  release(block);
}
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(block);
}

std::size_t saddle::bench::heap_peak_of(const std::function<void()>& call) {
  struct measurement {
    measurement() {
      held = peak = 0;
      counting = true;
    }
    ~measurement() { counting = false; }
  } const during;
  call();
  return static_cast<std::size_t>(peak.load());
}
