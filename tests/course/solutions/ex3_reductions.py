import math


def pairwise_sum(values):
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    return pairwise_sum(values[:half]) + pairwise_sum(values[half:])


def kahan_sum(values):
    total, lost = values[0], 0
    for item in values[1:]:
        item = item + lost
        new = total + item
        lost = item - (new - total)
        total = new
    return total


def merge_moments(first, second):
    (m, first_mean, first_squares), (n, second_mean, second_squares) = first, second
    gap = second_mean - first_mean
    squares = first_squares + second_squares + gap * gap * (m * n / (m + n))
    return m + n, first_mean + gap * (n / (m + n)), squares


def logsumexp(input, dim):
    peak = input.detach().amax(dim, keepdim=True)
    peak = peak.masked_fill(peak == -math.inf, 0)
    return (input - peak).exp().sum(dim).log() + peak.squeeze(dim)


def cross_entropy(logits, targets):
    return (logsumexp(logits, 1) - logits.gather(1, targets[:, None])[:, 0]).mean()
