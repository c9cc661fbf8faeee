"""eFreeNet's loss (Huang et al., 2023): each learner ranks the batch, then estimates."""

import torch
from torch import Tensor

ESTIMATE_WEIGHT = 0.1
AMBIGUITY_WEIGHT = 0.1
TOP_RELEVANCE = 30
STEEPNESS = 10


def soft_ndcg(scores: Tensor, relevance: Tensor) -> Tensor:
    """(learners,) NDCG of (images, learners) scores, with positions smoothed by sigmoids."""
    positions = 0.5 + torch.sigmoid(STEEPNESS * (scores[None] - scores[:, None])).sum(dim=1)
    gains = 2**relevance - 1
    best = torch.arange(2, len(gains) + 2, device=gains.device).log2()
    ideal = (gains.sort(descending=True).values / best).sum()
    return (gains[:, None] / (1 + positions).log2()).sum(dim=0) / ideal.clamp(min=1e-6)


def ensemble_loss(estimates: Tensor, ranks: Tensor, counts: Tensor, span: Tensor) -> Tensor:
    """`estimates` and `ranks` are (images, learners). `span` is the range of training counts."""
    error = (estimates - counts[:, None]).square().mean(dim=0) / 2
    ambiguity = (estimates - estimates.mean(dim=1, keepdim=True)).square().mean(dim=0) / 2
    loss = ESTIMATE_WEIGHT * error - AMBIGUITY_WEIGHT * ambiguity
    if len(counts) > 1:
        for query, sign in ((counts.argmax(), 1), (counts.argmin(), -1)):
            others = torch.arange(len(counts), device=counts.device) != query
            nearness = (1 - (counts[others] - counts[query]).abs() / span).clamp(min=0)
            scores = 1 - sign * (ranks[query] - ranks[others])
            loss = loss + (1 - soft_ndcg(scores, TOP_RELEVANCE * nearness)) / 2
    return loss.sum()
