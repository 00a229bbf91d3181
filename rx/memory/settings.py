"""What the config's `[memory]` table chooses for the store, which all workspaces share."""

import re
from typing import NamedTuple

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Settings(NamedTuple):
    backend: str = "fts"
    chunk_size: int = 1500
    chunk_overlap: int = 150
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    colbert_model: str = "colbert-ir/colbertv2.0"
    rrf_k: int = 60
    rerank: bool = False
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
