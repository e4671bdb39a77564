#pragma once

// The executor that runs work on OpenMP threads.

#include <cstddef>
#include <cstring>

#include <saddle/core/config.hpp>
#include <saddle/core/detail/host/defaults.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/memory_resource.hpp>

namespace saddle {

/// Runs on OpenMP threads. Every call has finished when it returns. Cheap to copy.
class host_executor : public detail::executor_base {
 public:
  using space = host_space;

  /// As many threads as OpenMP would use, and memory from `operator new`. On Linux, it asks for
  /// huge pages behind allocations of 4 MiB or more.
  SADDLE_PER_TARGET host_executor() : host_executor{detail::default_thread_count()} {}

  explicit host_executor(int threads)
      : host_executor{threads, detail::stateless_resource<detail::new_delete_resource>()} {}

  SADDLE_PER_TARGET explicit host_executor(memory_resource<space>& resource)
      : host_executor{detail::default_thread_count(), resource} {}

  host_executor(int threads, memory_resource<space>& resource)
      : threads_{threads}, resource_{&resource} {
    detail::require(threads > 0, "host_executor: threads must be positive, but is ", threads);
  }

  [[nodiscard]] int threads() const noexcept { return threads_; }
  [[nodiscard]] memory_resource<space>& resource() const noexcept { return *resource_; }

  /// These two do nothing; they let one body of code serve both executors.
  [[nodiscard]] static space::stream_type stream() noexcept { return {}; }
  static void synchronize() noexcept {}

 private:
  int threads_;
  memory_resource<space>* resource_;
};

namespace detail {

inline bool is_capturing(const host_executor& /*exec*/) {
  return false;
}

inline void require_not_capturing(const host_executor& /*exec*/, const char* /*call*/) {}

inline host_executor allocating_from(const host_executor& exec,
                                     memory_resource<host_space>& resource) {
  return {exec.threads(), resource};
}

/// Only a GPU's kernels adapt to the size of its cache.
inline bool exceeds_cache(const host_executor& /*exec*/, size_type /*bytes*/) {
  return false;
}

inline void* allocate_bytes(const host_executor& exec, std::size_t bytes) {
  return exec.resource().allocate(bytes, {});
}

inline void release_on_host(const memory_origin<host_space>& origin, void* pointer,
                            std::size_t bytes) noexcept {
  origin.resource->deallocate(pointer, bytes, {});
}

inline memory_origin<host_space> origin_of(const host_executor& exec) noexcept {
  return {release_on_host, &exec.resource()};
}

inline void copy_bytes(const host_executor& /*exec*/, const void* from, void* to,
                       std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

inline void set_bytes(const host_executor& /*exec*/, void* to, int value, std::size_t bytes) {
  std::memset(to, value, bytes);
}

/// Calls `task(k)` for each k below `count`, each thread taking consecutive tasks. The task must
/// not throw.
template <class Task>
void run_tasks(const host_executor& exec, size_type count, Task task) {
  if (count <= 1 || exec.threads() == 1) {
    for (size_type k = 0; k < count; ++k) {
      task(k);
    }
    return;
  }
#pragma omp parallel for schedule(static) num_threads(exec.threads())
  for (size_type k = 0; k < count; ++k) {
    task(k);
  }
}

}  // namespace detail
}  // namespace saddle
