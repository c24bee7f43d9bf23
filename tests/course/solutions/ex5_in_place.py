import tinytensor as tt


class Saved:
    def __init__(self, tensor):
        self.tensor, self.version = tensor.detach(), tensor._version

    def unpack(self):
        if self.tensor._version != self.version:
            raise RuntimeError("the tensor was written to after it was saved")
        return self.tensor


def recurrence(inputs, weight):
    # The product saves a state. As rows of one buffer, all the states would share one counter.
    states = [tt.zeros(len(weight))]
    for input in inputs:
        states.append(tt.tanh(states[-1] @ weight + input))
    return tt.stack(states[1:])


def write_rule(grad, old, index, factor):
    grad_old = grad.clone()
    grad_old[index] *= factor
    return grad_old, grad[index] * old[index]


class LeakyInPlace(tt.autograd.Function):
    @staticmethod
    def forward(ctx, input):
        input.mul_(tt.where(input < 0, 0.1, 1.0))
        ctx.mark_dirty(input)
        ctx.save_for_backward(input)
        return input

    @staticmethod
    def backward(ctx, grad):
        (result,) = ctx.saved_tensors
        return tt.where(result < 0, 0.1 * grad, grad)


class Momentum(tt.optim.Optimizer):
    def __init__(self, params, lr, momentum):
        super().__init__(params, {"lr": lr, "momentum": momentum})

    @tt.no_grad()
    def step(self, closure=None):
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                state = self.state[parameter]
                if not state:
                    state["velocity"] = tt.zeros_like(parameter)
                state["velocity"].mul_(group["momentum"]).add_(parameter.grad)
                parameter.sub_(state["velocity"], alpha=group["lr"])
