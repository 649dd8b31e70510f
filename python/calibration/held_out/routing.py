"""Top-k routing of a mixture of experts. Gradients come from autograd."""

import torch

from calibration.corpus import F16, F32, HALVES, Problem
from calibration.parts import add_variants, exp_by_exp2, normal, padded, rounded, total

CHOSEN = 4


def formula(logits):
    # Unlike topk, a stable sort says who wins a tie.
    experts = logits.argsort(dim=-1, descending=True, stable=True)[:, :CHOSEN]
    weights = logits.float().softmax(-1).gather(1, experts)
    return weights / weights.sum(-1, keepdim=True), experts


routing = Problem("top_k_routing", formula, lambda dtype: (normal(48, 32, dtype=dtype),))


def choose(x, form, taken=-torch.inf):
    if form == "sort":
        return (-x).argsort(dim=-1, stable=True)[:, :CHOSEN]
    if form == "tiles":
        blocks = padded(x, 16, -torch.inf).unflatten(-1, (-1, 16))
        best = (-blocks).argsort(dim=-1, stable=True)[..., :CHOSEN]
        experts = (best + 16 * torch.arange(blocks.shape[1])[:, None]).flatten(1)
        winners = choose(blocks.gather(2, best).flatten(1), "sort")
        return experts.gather(1, winners)[:, : x.shape[1]]
    experts = []
    for _ in range(min(CHOSEN, x.shape[1])):
        experts.append(x.argmax(-1, keepdim=True))
        x = x.scatter(1, experts[-1], taken)
    return torch.cat(experts, 1)


def kernel(logits, *, form="argmax", all_experts=False, exp=torch.exp, mistake=None):
    x = logits.float()
    if mistake == "zero_padding":
        x = padded(x, 32)
    keys = rounded(x.detach(), torch.bfloat16) if mistake == "bf16_keys" else x.detach()
    experts = choose(keys, form, 0.0 if mistake == "taken_is_0" else -torch.inf)
    if mistake == "last_wins_ties":
        experts = x.shape[1] - 1 - choose(keys.flip(1), form)
    top = 0 if mistake == "no_maximum" else keys.amax(-1, keepdim=True)
    if all_experts or mistake in ("eps_in_total", "half_probabilities"):
        p = exp(x - top)
        weights = (p * total(p, "lanes").reciprocal()).gather(1, experts)
    else:
        weights = exp(x.gather(1, experts) - top)
    if mistake == "half_probabilities":
        weights = rounded(weights, logits.dtype)
    if mistake == "not_renormalized":
        return x.softmax(-1).gather(1, experts), experts
    mass = total(weights) + (1e-5 if mistake == "eps_in_total" else 0)
    return weights / (mass.detach() if mistake == "detached_total" else mass), experts


add_variants(
    routing,
    kernel,
    sound={
        "repeated_argmax": {},
        "sort": {"form": "sort", "all_experts": True},
        "tiles": {"form": "tiles"},
        "exp2": {"form": "sort", "exp": exp_by_exp2},
        "exp2_of_all": {"all_experts": True, "exp": exp_by_exp2},
    },
    faulty={
        # 37 experts, with negative logits.
        "zero_padding": "a tile of 32 experts is padded with 0 for -inf",
        "bf16_keys": ("the experts are ranked by their logits in bf16", F32 + F16),
        # Negative logits.
        "taken_is_0": "a chosen expert's logit is set to 0 for -inf",
        # Constant logits.
        "last_wins_ties": "the last of equal experts wins",
        # Large logits.
        "no_maximum": "no maximum is subtracted",
        "eps_in_total": "1e-5 is added to the total of the chosen probabilities",
        "half_probabilities": ("the probabilities are stored in half", HALVES),
        "not_renormalized": "the chosen probabilities are not divided by their total",
        "detached_total": "no gradient flows through the total",
    },
)
