#pragma once

// A small problem spends about a tenth of its time in the page faults of a fresh heap.

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#endif

namespace qp {

/// Has glibc keep the memory that is freed, and asks for huge pages at the start of its heap. None
/// of that is touched until it is used, and a refusal changes only the speed.
inline void prepare_heap() {
#ifdef __GLIBC__
  constexpr int reserve = 30 << 20;
  constexpr std::uintptr_t page = 4096;
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  char* const start = static_cast<char*>(std::malloc(reserve));
  madvise(start - reinterpret_cast<std::uintptr_t>(start) % page, reserve, MADV_HUGEPAGE);
  std::free(start);
#endif
}

}  // namespace qp
