"""Chooses among the GGUF files of a hub repository."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from rx.core.errors import UsageError

PREFERRED = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")
ENDING = re.compile(r"(-\d{5}-of-\d{5})?\.gguf$")
QUANT = re.compile(r"(?:^|[-._])((?:UD-)?(?:[IT]?Q\d|B?F16|FP16|F32|MXFP4)(?:_[A-Z0-9]{1,3})*)$")
COMPANION = re.compile(r"mmproj|imatrix", re.I)


def files_by_quant(names: Iterable[str]) -> dict[str, list[str]]:
    """A quantisation has several files where the model is split."""
    models = defaultdict(list)
    for name in sorted(names):
        if name.endswith(".gguf") and not COMPANION.search(name):
            models[ENDING.sub("", name)].append(name)
    found: dict[str, list[str]] = {}
    # Of two models with one quantisation, the longer name is the variant.
    for model in sorted(models, key=len):
        stem = PurePosixPath(model).name.upper()
        match = QUANT.search(stem)
        found.setdefault(match[1] if match else stem, models[model])
    return found


def choose_quant(repo: str, offered: Iterable[str], wanted: str | None) -> str:
    quants = sorted(offered)
    if wanted is None and len(quants) == 1:
        return quants[0]
    for quant in [wanted] if wanted else PREFERRED:
        if quant in quants:
            return quant
    raise UsageError(
        f"{repo} has no {wanted or 'usual quantisation'}. "
        f"Use -m local:{repo}:QUANT with one of: {', '.join(quants)}."
    )
