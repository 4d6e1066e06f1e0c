"""Perplexity with our kernels and with llama.cpp's, over the prose of Python's own reference."""

import argparse
import sys
from pydoc_data.topics import topics

import numpy as np

from samovar import _engine

CHUNK = 512
# The first only gives context. Of the others the last tokens are scored, so each kernel has a part.
BATCHES = [160, *[24] * 12, 16, 16, 16, 8, 3, 2, 1, 1, 1]


def perplexity(path: str, kernels: bool, kv_type: str, chunks: int, rearranged: bool) -> float:
    model = _engine.Model([path], [], lambda _: True, kernels=kernels)
    tokens = model.tokenize("\n".join(topics[name] for name in sorted(topics)))
    context, never, losses = _engine.Context(model, CHUNK, kv_type), _engine.Interrupt(), []
    while rearranged and context.rearrange_some(sys.maxsize):
        pass
    for begin in np.linspace(0, len(tokens) - CHUNK - 1, chunks, dtype=int):
        context.truncate(0)
        context.evaluate(tokens[begin : (at := begin + BATCHES[0])], 0, never)
        for size in BATCHES[1:]:
            scored = min(size, _engine.MOST_OUTPUTS)
            context.evaluate(tokens[at : (at := at + size)], scored, never)
            for i in range(-scored, 0):
                logits = np.array(context.logits(i))
                losses.append(np.logaddexp.reduce(logits) - logits[tokens[at + i + 1]])
    return float(np.exp(np.mean(losses)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--kv-type", default="f16")
    parser.add_argument("--chunks", type=int, default=16)
    parser.add_argument("--rearranged", action="store_true", help="as after idle time")
    arguments = parser.parse_args()
    for path in arguments.models:
        ours, stock = (
            perplexity(path, k, arguments.kv_type, arguments.chunks, arguments.rearranged)
            for k in (True, False)
        )
        print(f"{path}: {ours:.4f}, stock {stock:.4f}, {ours / stock - 1:+.2%}", flush=True)


if __name__ == "__main__":
    main()
