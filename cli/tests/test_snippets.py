"""The snippets that `assay replay` prints, run in PyTorch."""

import json
import math
import re
import zlib

import msgpack
import pytest
from driver import CASES, assay
from safetensors import safe_open

from codegen.table import read_table

torch = pytest.importorskip("torch")

FEATURES = ("strides", "offset", "upstream", "then", "joins", "grad", "f16", "f64", "i64")
# A wrong `want`, so that `assay replay` prints the snippet.
NEVER = [12345.678]
MOST_ELEMENTS = 1000
# In corners of these, bare libtorch damages memory, which here is the test's own.
UNSAFE = re.compile("conv|adam|sgd|unscale|grid_sample|ctc_loss|attention|median|max_pool")
# Even without workarounds, the op library is not quite the expression for these: in mixed and half
# dtypes, for a 0-d mask, or where its row says so. batch_norm reads a view's gaps, which differ.
DIFFERENT_IN_CORNERS = {
    *("mse_loss", "bce_with_logits_loss", "cross_entropy_loss", "kl_div_loss"),
    *("clip_grad_norm", "clip_grads_", "capturable_sgd_", "update_loss_scale_"),
    *("mul_scalar_", "scatter_add", "scaled_dot_product_attention", "batch_norm"),
    # The op library takes any step and any alignment, and has its own order of rotating.
    *("slice", "slice_scatter", "grouped_matmul", "rope"),
}


def spelled(number):
    return number if math.isfinite(number) else str(number)


def tensor(data, dtype="f32", **more):
    return {"dtype": dtype, "data": data, **more}


def replay(folder, cases, *flags):
    path = folder / "cases.json"
    path.write_text(json.dumps({"format": 1, "cases": cases}))
    return assay("replay", *flags, path)


def snippets_in(output):
    return re.findall(r"^```python\n(.*?)^```$", output, re.DOTALL | re.MULTILINE)


def snippet_of(folder, op, args, **more):
    (snippet,) = snippets_in(replay(folder, [{"op": op, "args": args, **more}]).stdout)
    return snippet


def run(snippet):
    """The snippet's variables, and what it printed, flat and by the names that `want` uses."""
    printed = {}

    def keep(label, value):
        name = label.removesuffix(":")
        if isinstance(value, list | tuple):
            for index, entry in enumerate(value):
                keep(f"{name}[{index}]", entry)
        elif value is not None:
            values = value.flatten().tolist() if torch.is_tensor(value) else [value + 0]
            printed.setdefault(name, []).extend(values)

    variables = {"print": keep}
    exec(snippet, variables)
    return variables, printed


def unpacked(value, file, op):
    if isinstance(value, list):
        return [unpacked(item, file, op) for item in value]
    if not isinstance(value, dict):
        return spelled(value) if isinstance(value, float) else value
    fields = {key: unpacked(item, file, op) for key, item in value.items()}
    if isinstance(value.get("dtype"), str) and "data" in value:
        start, count = value["data"]
        pool = file.get_tensor(f"{op}/{value['dtype']}")
        fields["data"] = [spelled(number) for number in pool[start : start + count].tolist()]
    return fields


def has(case, word):
    return f"'{word}'" in str(case)


def is_small(case):
    shapes = re.findall(r'"shape": (\[.*?\])', json.dumps(case))
    return all(math.prod(json.loads(shape)) <= MOST_ELEMENTS for shape in shapes)


def is_risky(case):
    return UNSAFE.search(case["op"]) and (has(case, "strides") or has(case, "upstream"))


def golden_cases():
    """The typed cases without `want`, and each op's first drawn case with each feature."""
    for path in sorted((CASES / "golden").glob("*.safetensors")):
        file = safe_open(path, "pt")
        for op in (key.removesuffix("/cases") for key in file.keys() if key.endswith("/cases")):  # noqa: SIM118
            missing = {"op", *FEATURES}
            packed = zlib.decompress(file.get_tensor(f"{op}/cases").numpy().tobytes())
            for case in msgpack.unpackb(packed):
                outputs = case.pop("outputs")
                features = {name for name in missing if has(case, name)}
                typed = case.pop("typed", False)
                if UNSAFE.search(op):
                    case.pop("upstream", None)
                    if typed or has(case, "strides"):
                        continue
                size = sum(math.prod(output["shape"]) for output in outputs)
                if outputs and size <= MOST_ELEMENTS and (typed or features):
                    missing -= features
                    yield unpacked(case, file, op) | {"want": {outputs[0]["name"]: NEVER}}


def typed_cases(folder):
    for path in sorted((CASES / folder).glob("*.json")):
        document = json.loads(re.sub(r"^\s*//.*$", "", path.read_text(), flags=re.MULTILINE))
        yield from (case for case in document.get("cases", [document]) if "want" in case)


def random_cases():
    chances = tensor([0.2, 0.7, 0.5], shape=[2, 4, 3])
    dropping = {"input": chances, "p": 0.5, "training": True}
    calls = {
        "rand": {"shape": [5], "dtype": "f64"},
        "randn": {"shape": [2, 3], "dtype": "f32"},
        "rand_like": {"t": chances},
        "randn_like": {"t": chances},
        "bernoulli": {"t": chances},
        "randint": {"low": -3, "high": 9, "shape": [7], "dtype": "i32"},
        "randperm": {"n": 9, "dtype": "i64"},
        "multinomial": {"probs": tensor([1, 2, 3]), "num_samples": 8, "replacement": True},
        "dropout": dropping,
        "feature_dropout": dropping,
    }
    return [
        {"op": op, "args": args, "seed": 7, "want": {"result": NEVER}} for op, args in calls.items()
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_snippets_of_every_op_compute_what_the_raw_subject_does(tmp_path):
    typed = [case | {"want": dict.fromkeys(case["want"], NEVER)} for case in typed_cases("typed")]
    typed = [case for case in typed if not is_risky(case)]
    cases = [case for case in (*golden_cases(), *typed, *random_cases()) if is_small(case)]
    assert {case["op"] for case in cases} == {
        function.name for function in read_table() if function.kind != "runtime"
    }
    snippets = snippets_in(replay(tmp_path, cases).stdout)
    assert len(snippets) == len(cases)

    # What PyTorch prints becomes the case's `want`, without any tolerance.
    expected = []
    for case, snippet in zip(cases, snippets, strict=True):
        try:
            want = {name: list(map(spelled, values)) for name, values in run(snippet)[1].items()}
            case |= {"want": want, "rtol": 0, "atol": 0}
            expected.append(r"\A(PASS .*\n.*\n.*\n)+\Z")
        except (RuntimeError, IndexError):
            expected.append("refused a valid call|UNSUPPORTED")
    reports = replay(tmp_path, cases, "--raw").stdout.split(f"{tmp_path / 'cases.json'}\n")[1:]
    alike, unlike = set(), set()
    for case, pattern, report in zip(cases, expected, reports, strict=True):
        (alike if re.search(pattern, report) else unlike).add(case["op"])
    assert unlike <= DIFFERENT_IN_CORNERS
    assert unlike <= alike


# MKL and oneDNN order these sums by the processor, so another one may be spared their faults.
SUMMED_BY_THE_PROCESSORS_LIBRARY = {
    *("matmul", "linear", "addmm", "bilinear", "gru_cell", "scaled_dot_product_attention"),
    *("conv1d", "conv2d", "conv_transpose1d"),
}


@pytest.mark.parametrize("folder", ["regressions", "regressions/strict"])
def test_the_regression_snippets_show_their_faults(folder):
    cases = list(typed_cases(folder))
    output = assay("replay", "--raw", CASES / folder).stdout
    _, *parts = re.split(rf"^{re.escape(str(CASES / folder))}/.*$", output, flags=re.MULTILINE)
    for case, part in zip(cases, parts, strict=True):
        # A case that passes has no snippet.
        if not snippets_in(part) and case["op"] in SUMMED_BY_THE_PROCESSORS_LIBRARY:
            continue
        (snippet,) = snippets_in(part)
        assert re.search(r"^# .*: got .*, want ", snippet, re.MULTILINE)
        assert len(snippet.splitlines()) < 40
        _, printed = run(snippet)
        assert any(
            not math.isclose(got, float(want[index % len(want)]), rel_tol=case.get("rtol", 0))
            for name, want in case["want"].items()
            for index, got in enumerate(printed[name])
        ), snippet


def test_values_are_rebuilt_bit_for_bit(tmp_path):
    inputs = [
        tensor(["nan", "inf", "-inf", -0.0, 0.0, 1e-45, 3.4028234e38, 7.038531e-26]),
        tensor([3.4028234e38] * 3),
        tensor([-0.0] * 3, "bf16"),
        tensor([65504] + [6e-8] * 3000, "f16"),
        tensor([0.1, 5e-324, 1.7976931348623157e308] * 700 + [0.1], "f64"),
        tensor([2**63 - 1, -(2**63), 2**53 + 1], "i64"),
    ]
    cases = [{"op": "deep_clone", "args": {"t": t}, "want": {"result": NEVER}} for t in inputs]
    for t, snippet in zip(inputs, snippets_in(replay(tmp_path, cases).stdout), strict=True):
        rebuilt = run(snippet)[0]["t"]
        numbers = [float(x) if isinstance(x, str) else x for x in t["data"]]
        wanted = torch.tensor(numbers, dtype=rebuilt.dtype)
        assert rebuilt.view(torch.uint8).equal(wanted.view(torch.uint8))
        assert len(snippet) < 500


def test_layouts_threads_and_scalars_are_there_to_read(tmp_path):
    pred = tensor([1, 2, 1, 2], shape=[2, 2], strides=[0, 3], offset=5)
    args = {"pred": pred, "target": tensor([0], shape=[2, 2]), "reduction": 2}
    snippet = snippet_of(tmp_path, "mse_loss", args, threads=2)
    rebuilt = run(snippet)[0]["pred"]
    assert (rebuilt.stride(), rebuilt.storage_offset()) == ((0, 3), 5)
    assert rebuilt.tolist() == [[1, 2], [1, 2]]
    assert torch.get_num_threads() == 2
    assert "result = F.mse_loss(pred, target, reduction='sum')\n" in snippet


def test_a_large_input_is_cut_and_says_so(tmp_path):
    snippet = snippet_of(tmp_path, "neg", {"t": tensor([i / 7 for i in range(20000)])})
    assert len(snippet) < 20000
    assert "NOT THE EXACT INPUTS" in snippet
    assert run(snippet)[0]["result"].shape == (20000,)


def test_a_remark_stays_a_comment(tmp_path):
    about = "coding: utf-16\nraise SystemExit\rraise SystemExit\x0c\x00 \u2028 \\\n```"
    snippet = snippet_of(tmp_path, "neg", {"t": tensor([1])}, about=about)
    assert "# raise SystemExit" in snippet
    assert run(snippet.encode())[1] == {"result": [-1]}
