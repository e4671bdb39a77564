#pragma once

#include <dlfcn.h>

#include <string>

namespace saddle::bench {

/// Returns which BLAS it is. Beside a peer with idle threads, processor time would count their
/// spinning.
inline std::string use_one_blas_thread() {
  // The peers bring their own BLAS, so it is looked up and not linked.
  void* set_threads = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
  void* core_name = dlsym(RTLD_DEFAULT, "openblas_get_corename");
  if (set_threads == nullptr || core_name == nullptr) {
    return "not OpenBLAS, so the peers may not be at their best";
  }
  reinterpret_cast<void (*)(int)>(set_threads)(1);
  const std::string core = reinterpret_cast<char* (*)()>(core_name)();
  return "OpenBLAS, with its kernels for " + core +
         (core == "Prescott" ? ", which are its slowest: set OPENBLAS_CORETYPE" : "");
}

}  // namespace saddle::bench
