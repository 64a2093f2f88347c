"""Run a harness under atheris: `python fuzz/run.py expressions|mt [LIBFUZZER OPTION]...`.

A harness has `check(data)`, which raises only for a fault, and `WORDS`, a pattern for the pieces of its language.
Inputs that reach new code, and any that crash or hang, are kept in build/fuzz/.
"""

import random
import re
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import atheris

HERE = Path(__file__).resolve().parent
DEFAULTS = ["-max_total_time=180", "-timeout=5", "-max_len=2000", "-print_final_stats=1"]


def mutate(words: re.Pattern[bytes], known: list[bytes], data: bytes, most: int, seed: int) -> bytes:
    """Changing bytes seldom keeps brackets balanced, so half the time a whole word is replaced.

    It gives way to another word, or to the input itself, which is how deep nesting comes about.
    """
    chance, found = random.Random(seed), list(words.finditer(data))
    if not found or chance.random() < 0.5:
        return atheris.Mutate(data, most)
    word, new = chance.choice(found), data if chance.random() < 0.2 else chance.choice(known)
    return (data[: word.start()] + new + data[word.end() :])[:most]


def main(name: str, *options: str) -> None:
    # Numba compiles the kernels from their bytecode, so that must stay as it is.
    with atheris.instrument_imports(include=["payweir"], exclude=["payweir.features.kernels"]):
        harness = import_module(name)
    seeds, work = HERE / "seeds" / name, HERE.parent / "build" / "fuzz" / name
    work.mkdir(parents=True, exist_ok=True)
    texts = [harness.VOCABULARY, *(seed.read_bytes() for seed in seeds.iterdir())]
    known = sorted({word for text in texts for word in harness.WORDS.findall(text)})
    arguments = [sys.argv[0], *DEFAULTS, f"-artifact_prefix={work}-", *options, str(work), str(seeds)]
    atheris.Setup(arguments, harness.check, custom_mutator=partial(mutate, harness.WORDS, known))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
