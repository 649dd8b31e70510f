"""A kernel of `assay.check` may return the arrays of another framework."""

import pytest

import assay

torch = pytest.importorskip("torch")

MODULES = {"numpy": "numpy", "jax": "jax.numpy", "mlx": "mlx.core"}


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_arrays_of_other_frameworks_are_judged(name, dtype):
    space = pytest.importorskip(MODULES[name])
    types = pytest.importorskip("ml_dtypes") if (name, dtype) == ("numpy", "bfloat16") else space

    def kernel(x, factor):
        values = space.array(x.float().numpy())
        return (space.exp(values) * factor).astype(getattr(types, dtype)), space.argmax(values)

    def formula(x, factor):
        return x.exp(), x.argmax()

    x = torch.linspace(-2, 2, 300).to(getattr(torch, dtype))
    assay.check(kernel, formula, x, 1.0)
    with pytest.raises(assay.Mismatch):
        assay.check(kernel, formula, x, 1.01)
