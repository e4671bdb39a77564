#pragma once

// A `kkt::newton_system` whose form is chosen at run time, on whole Newton vectors.

#include <memory>

#include <saddle/kkt.hpp>

#include "model.hpp"
#include "solve.hpp"

namespace qp {

namespace kkt = saddle::kkt;

template <saddle::executor Executor>
class newton_form {
 public:
  using space = saddle::space_of<Executor>;
  using vector = view_on<Executor>;

  virtual ~newton_form() = default;
  [[nodiscard]] virtual const kkt::bound_layout<double, space>& layout() const = 0;
  [[nodiscard]] virtual saddle::csr_view<const double, space> matrix() const = 0;
  virtual void refresh(const kkt::iterate<double, space>& at, double rho, double delta) = 0;
  virtual void reduce(vector rhs, vector reduced) const = 0;
  virtual void recover(vector rhs, vector solution, vector step) const = 0;
  virtual void multiply(vector step, vector product) const = 0;
  virtual void multiply_transposed(vector y, vector product) const = 0;
};

template <saddle::executor Executor, kkt::formulation Form>
class newton_form_as final : public newton_form<Executor> {
 public:
  using space = saddle::space_of<Executor>;
  using vector = view_on<Executor>;

  newton_form_as(const Executor& exec, const model<Executor>& qp)
      : exec_{exec},
        system_{exec, Form{}, kkt::model_pattern{qp.hessian.pattern(), qp.jacobian.pattern()},
                kkt::bounds<double, space>{view(qp.xl), view(qp.xu), view(qp.l), view(qp.u),
                                           HUGE_VAL}} {}

  [[nodiscard]] const kkt::bound_layout<double, space>& layout() const override {
    return system_.layout();
  }
  [[nodiscard]] saddle::csr_view<const double, space> matrix() const override {
    return system_.matrix();
  }
  void refresh(const kkt::iterate<double, space>& at, double rho, double delta) override {
    system_.refresh(exec_, at, {rho, delta});
  }
  void reduce(vector rhs, vector reduced) const override {
    system_.reduce(exec_, system_.split(rhs), reduced);
  }
  void recover(vector rhs, vector solution, vector step) const override {
    system_.recover(exec_, system_.split(rhs), solution, system_.split(step));
  }
  void multiply(vector step, vector product) const override {
    system_.multiply(exec_, system_.split(step), system_.split(product));
  }
  void multiply_transposed(vector y, vector product) const override {
    system_.multiply_transposed(exec_, y, product);
  }

 private:
  Executor exec_;
  kkt::newton_system<Form, double, space> system_;
};

/// The only place where the forms differ.
template <saddle::executor Executor>
std::unique_ptr<newton_form<Executor>> make_newton_form(const Executor& exec,
                                                        const model<Executor>& qp, form_name name) {
  switch (name) {
    case form_name::unreduced:
      return std::make_unique<newton_form_as<Executor, kkt::form::unreduced>>(exec, qp);
    case form_name::scaled:
      return std::make_unique<newton_form_as<Executor, kkt::form::scaled>>(exec, qp);
    case form_name::condensed:
      return std::make_unique<newton_form_as<Executor, kkt::form::condensed>>(exec, qp);
    default:
      return std::make_unique<newton_form_as<Executor, kkt::form::augmented>>(exec, qp);
  }
}

}  // namespace qp
