import heapq

import tinytensor as tt


def numerical_gradient(function, input):
    result = tt.zeros(input.numel(), dtype=input.dtype)
    for place in range(input.numel()):
        nudge = tt.zeros_like(result)
        nudge[place] = 1e-6
        nudge = nudge.view(input.shape)
        result[place] = (function(input + nudge) - function(input - nudge)) / 2e-6
    return result.view(input.shape)


def matmul_rule(grad, first, second):
    return grad @ second.T, first.T @ grad


def softmax_rule(grad, result):
    return result * (grad - (grad * result).sum(-1, keepdim=True))


class Swish(tt.autograd.Function):
    @staticmethod
    def forward(ctx, input):
        ctx.save_for_backward(input)
        return input * input.sigmoid()

    @staticmethod
    def backward(ctx, grad):
        (input,) = ctx.saved_tensors
        gate = input.sigmoid()
        return grad * gate * (1 + input * (1 - gate))


@tt.no_grad()
def backward(loss):
    waiting = {loss.grad_fn: tt.ones_like(loss)}
    heap = [(loss.grad_fn.order, loss.grad_fn)]
    while heap:
        _, node = heapq.heappop(heap)
        for edge, grad in zip(node.edges, node.apply([waiting.pop(node)], None), strict=True):
            if edge is None:
                continue
            grad = grad.sum_to_size(edge.shape)
            if edge.node in waiting:
                waiting[edge.node] = waiting[edge.node] + grad
            else:
                waiting[edge.node] = grad
                heapq.heappush(heap, (edge.node.order, edge.node))
