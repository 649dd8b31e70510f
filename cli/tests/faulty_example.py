"""The example library, with a fault written into one of its ops."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from driver import CASES, Run, check

SOURCE = (CASES.parent / "examples" / "subject" / "tiny.c").read_text()
BINARY = {"add", "sub", "mul", "div", "matmul"}
# Wraps an op of the example. A fault is C that may look at the arguments and change `r`.
WRAPPER = """
#undef tiny_{op}
#define EACH(to) for (int i = 0; i < r->size; ++i) {{ Wide x = load(r, i); store(r, i, to); }}
#define REFUSE {{ tiny_free_tensor(r); return error("[{op}] cannot"); }}
char* tiny_{op}({declared}, Tensor** out) {{
  {before}
  char* problem = sound({names}, out);
  if (problem != NULL) return problem;
  Tensor* r = *out;
  {fault}
  return NULL;
}}
"""


@dataclass(frozen=True)
class Library:
    op: str
    fault: str = ""
    before: str = ""
    dtype: str = "f32"

    def check(self, folder: Path, *flags: object) -> Run:
        names = ["a", "b"] if self.op in BINARY else ["t"]
        wrapper = WRAPPER.format(
            op=self.op,
            declared=", ".join(f"const Tensor* {name}" for name in names),
            names=", ".join(names),
            before=self.before,
            fault=self.fault,
        )
        folder.mkdir(exist_ok=True)
        library = folder / "libtiny.so"
        source = f"#define tiny_{self.op} sound\n{SOURCE}{wrapper}"
        compiler = ["cc", "-std=c99", "-shared", "-fPIC", "-xc", "-", "-o", library, "-lm"]
        subprocess.run(compiler, input=source, text=True, check=True)
        chosen = f"--jobs 1 --prefix tiny_ --op {self.op} --dtype {self.dtype}"
        return check(folder / "out", chosen, "--subject", library, *flags)
