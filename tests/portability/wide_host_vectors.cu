// nvcc reads host code in its device pass too, which must survive the widest vectors.

#include <saddle/batched.hpp>

void solve_on_host(saddle::batch_view<float, saddle::host_space> a,
                   saddle::batch_view<float, saddle::host_space> b, saddle::host_view<int> status) {
  saddle::batched::solve(saddle::host_executor{}, saddle::batched::cholesky{}, a, b, status);
}
