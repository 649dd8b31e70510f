"""The worker that the driver asks for snippets."""

import argparse
from functools import cache
from pathlib import Path

import msgpack

from assay.snippets.program import comment, snippet, taken_names
from assay.snippets.source import Source
from assay.subjects.catalogue import read_catalogue
from assay_reference.framing import serve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catalogue", type=Path, required=True)
    catalogue = read_catalogue(parser.parse_args().catalogue)
    source_of = cache(lambda subject: Source(subject, taken_names(catalogue)))

    def respond(frame: bytes) -> bytes:
        request = msgpack.unpackb(frame, unicode_errors="replace")
        if request["do"] == "describe":
            return bytes(msgpack.packb({}))
        try:
            source = source_of(request["adapter"] or "torch")
            text = snippet(source, catalogue[request["case"]["op"]], request)
        except Exception as error:
            text = comment(f"There is no snippet: {error}")
        # As bytes, because the driver cuts a long text short.
        return bytes(msgpack.packb({"snippet": text.encode(errors="replace")}))

    serve(respond)


if __name__ == "__main__":
    main()
