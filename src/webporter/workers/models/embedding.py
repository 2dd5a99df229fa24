"""Turns texts into vectors with onnxruntime, and compares them. Only the model's worker runs this."""

import mmap
import re
import time
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from webporter.errors import ExtractFailed
from webporter.text import one_line
from webporter.workers.models.embedding_jobs import MOST_TOKENS, Candidate, Embeddings
from webporter.workers.models.process import map_files

_MARKUP = re.compile(r"[`*\\|#>_\[\]{}()\"]+|[-=+~.]{2,}")  # Each sign would take a token, and says little.

_model_files: dict[str, mmap.mmap] = {}


def preload(model_paths: Iterable[str]) -> None:
    onnxruntime.disable_telemetry_events()
    _model_files.update(map_files(model_paths))


def embed(texts: Iterable[str]) -> Embeddings:
    vectors = np.array([_vector(text) for text in texts])
    return Embeddings(vectors.tobytes(), np.packbits(vectors > 0, axis=-1).tobytes())


def nearest(query: str, signs_by_page: Mapping[int, bytes], count: int) -> list[tuple[int, int]]:
    """Return the page and position of the passages whose positive numbers are highest in the query."""
    wanted = _unit_vector_of_query(query)
    groups = np.pad(wanted, (0, -len(wanted) % 8)).reshape(-1, 8)
    # For each byte of the signs, what each of its 256 values adds to the score.
    tables = groups @ np.unpackbits(np.arange(256, dtype=np.uint8)[np.newaxis], axis=0)
    signs = np.frombuffer(b"".join(signs_by_page.values()), np.uint8).reshape(-1, len(groups))
    scores = np.zeros(len(signs), np.float32)
    for table, column in zip(tables, signs.T, strict=True):
        scores += table.take(column)
    best = np.argsort(-scores)[:count]
    pages = list(signs_by_page)
    starts = np.cumsum([0, *(len(each) // len(groups) for each in signs_by_page.values())])
    numbers = np.searchsorted(starts, best, side="right") - 1
    return [(pages[number], int(row - starts[number])) for number, row in zip(numbers, best, strict=True)]


def compare(query: str, candidates: Iterable[Candidate], deadline: float) -> list[float | None]:
    """Return the cosine of each candidate and the query. After the deadline, no text is embedded."""
    wanted = _unit_vector_of_query(query)

    def similarity(candidate: Candidate) -> float | None:
        if candidate.vector:
            return float(wanted @ _unit(np.frombuffer(candidate.vector, np.int8)))
        return float(wanted @ _unit(_vector(candidate.text))) if time.monotonic() < deadline else None

    return list(map(similarity, candidates))


@lru_cache(16)  # A search sends its query with several jobs.
def _unit_vector_of_query(query: str) -> NDArray[np.float32]:
    return _unit(_vector(query))


def _unit(vector: NDArray[np.int8]) -> NDArray[np.float32]:
    numbers = vector.astype(np.float32)
    return numbers / float(np.linalg.norm(numbers))


def _vector(text: str) -> NDArray[np.int8]:
    """Return the mean of the tokens' vectors, scaled to bytes.

    Texts are not batched: on one thread that gains little, and a text's vector would depend on the others.
    """
    tokenizer, session = _model()
    ids = np.array([tokenizer.encode(_MARKUP.sub(" ", text)).ids])
    known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    tokens, *_ = session.run(None, {each.name: known[each.name] for each in session.get_inputs()})
    mean = tokens[0].mean(axis=0)
    return np.asarray(np.round(mean * (127 / np.abs(mean).max())), np.int8)


@cache
def _model() -> tuple[Tokenizer, onnxruntime.InferenceSession]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        tokenizer = Tokenizer.from_buffer(_model_files["tokenizer.json"][:])
        weights = _model_files["model_quantized.onnx"][:]
        session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Neither library has a base class for its errors.
        problem = f"the embedding model does not load ({one_line(str(error))[:200]})"
        remedy = "if it was downloaded, delete models/ in the data folder, or else change semantic_model"
        raise ExtractFailed(f"{problem}; {remedy}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    return tokenizer, session
