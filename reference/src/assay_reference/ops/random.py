"""Random ops. They have no reference: the golden suite tests their distributions."""

from assay_reference.catalogue.parameters import DTypeCode, Flag
from assay_reference.declare import random_op
from assay_reference.maths import Tensor


@random_op(dtypes="float", generator="uniform")
def rand(shape: list[int], dtype: DTypeCode) -> None:
    """torch.rand, uniform on [0,1)."""


@random_op(dtypes="float", generator="normal")
def randn(shape: list[int], dtype: DTypeCode) -> None:
    """torch.randn, N(0,1)."""


@random_op(dtypes="float", gradients="", generator="uniform_like")
def rand_like(t: Tensor) -> None:
    """torch.rand_like."""


@random_op(dtypes="float", gradients="", generator="normal_like")
def randn_like(t: Tensor) -> None:
    """torch.randn_like."""


@random_op(dtypes="float", gradients="", generator="coin_tosses")
def bernoulli(t: Tensor) -> None:
    """torch.bernoulli; t holds probabilities; 0/1 in the dtype of t."""


@random_op(generator="integers")
def randint(low: int, high: int, shape: list[int], dtype: DTypeCode) -> None:
    """torch.randint, high excluded; any dtype, floats too."""


@random_op(generator="permutations")
def randperm(n: int, dtype: DTypeCode) -> None:
    """torch.randperm in the given dtype; an error where the dtype cannot hold every value below
    n."""


@random_op(dtypes="float", gradients="", generator="categories")
def multinomial(probs: Tensor, num_samples: int, replacement: Flag) -> None:
    """torch.multinomial; unnormalised 1-d or 2-d weights; i64 indices."""


@random_op(dtypes="float", generator="dropped_elements")
def dropout(input: Tensor, p: float, training: Flag) -> None:
    """F.dropout; p is the drop probability, survivors scaled by 1/(1-p); training=0 returns the
    input itself."""


@random_op(dtypes="float", generator="dropped_channels")
def feature_dropout(input: Tensor, p: float, training: Flag) -> None:
    """torch.feature_dropout: drops whole [N,C] channels, scale 1/(1-p); training=0 returns the
    input itself."""
