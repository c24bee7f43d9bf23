// One pass over a parameter for each step. `operators/_optimizer_steps.py` has the formulas.
// All tensors of a step are dense and in one order.
#include "common.cuh"

template <class T, class C = Compute<T>>
__global__ void __launch_bounds__(BLOCK) sgd_step(
    i64 count, T* parameter, const T* grad, T* velocity,
    C sign, C decay, C lr, C momentum, C fresh, bool nesterov
) {
    i64 i = thread_number();
    if (i >= count) return;
    C value = widen(parameter[i]), direction = sign * widen(grad[i]);
    if (decay != 0) direction += decay * value;
    if (velocity) {
        C faster = momentum * widen(velocity[i]) + fresh * direction;
        velocity[i] = convert<T>(faster);
        direction = nesterov ? direction + momentum * faster : faster;
    }
    parameter[i] = convert<T>(value - lr * direction);
}

// The host works out each `fresh`, which is 1 - beta, before rounding loses its digits.
template <class T, class C = Compute<T>>
__global__ void __launch_bounds__(BLOCK) adam_step(
    i64 count, T* parameter, const T* grad, T* mean, T* square, T* peak,
    C sign, C decay, C shrink, C rate, C fresh1, C beta2, C fresh2, C unbias, C eps
) {
    i64 i = thread_number();
    if (i >= count) return;
    C value = widen(parameter[i]), g = sign * widen(grad[i]);
    if (decay != 0) g += decay * value;
    C average = widen(mean[i]), size = beta2 * widen(square[i]) + fresh2 * g * g;
    average += fresh1 * (g - average);
    mean[i] = convert<T>(average), square[i] = convert<T>(size);
    if (peak) peak[i] = convert<T>(size = larger(size, widen(peak[i])));
    parameter[i] = convert<T>(value * shrink - rate * average / (sqrt(size) * unbias + eps));
}
