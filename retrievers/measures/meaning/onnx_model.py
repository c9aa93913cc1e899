"""A sentence-embedding model in the ONNX format, from a folder or from Hugging Face.

Only its graph, its tokenizer and its pooling settings are read. None of those can hold Python code.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import orjson
import xxhash

from casebase.errors import InputError, require
from casebase.progress import notices

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_LONGEST_WAIT = 86_400  # seconds
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_MOST_TOKENS = 256
_MOST_CHARACTERS = 16 * _MOST_TOKENS  # the rest of a longer text need not even be tokenised
_NEEDED = f"A model needs {_TOKENIZER}, and model.onnx beside that or in the folder onnx"


class OnnxModel:
    """The model whose ``graph`` is in this ``folder``. Calling it embeds a list of texts.

    Attributes:
        identity: A hash of all that its vectors depend on.
    """

    def __init__(self, folder: Path, graph: Path) -> None:
        runtime, tokenizers = require("onnxruntime", "embed"), require("tokenizers", "embed")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # the texts are shared out instead
        try:
            self._session = runtime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
            pooling = orjson.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
            self._takes_the_first = bool(pooling.get("pooling_mode_cls_token"))
        except Exception as error:  # each library refuses in its own way
            raise InputError(f"cannot load the model in {folder}: {error}") from None
        self._truncation = tokenizers.Truncation(max_length=_MOST_TOKENS)
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        hashes = [xxhash.xxh3_128_hexdigest(path.read_bytes()) for path in (graph, folder / _TOKENIZER)]
        self.identity = [*hashes, self._takes_the_first, _MOST_TOKENS]

    def __call__(self, texts: list[str]) -> list[np.ndarray]:
        """A vector for each of the ``texts``."""
        if len(texts) == 1:
            return [self._vector_of(texts[0])]
        with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
            return list(pool.map(self._vector_of, texts))

    def _vector_of(self, text: str) -> np.ndarray:
        """One text at a time, since a quantised model's result depends on what else is in the batch."""
        encoding = self._tokenizer.encode(text[:_MOST_CHARACTERS], padding=None, truncation=self._truncation)
        ids = np.array([encoding.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            output = self._session.run([self._output], {name: inputs[name] for name in self._inputs})[0][0]
        except Exception as error:
            raise InputError(f"the model does not turn a text into a vector: {error}") from None
        if output.ndim == 1:
            return output
        return output[0] if self._takes_the_first else output.mean(axis=0)


def model_named(name: str) -> OnnxModel:
    """The model in the folder with this ``name``, or else that of Hugging Face, which is downloaded once."""
    path = Path(name).expanduser()
    folder = path.resolve() if path.is_dir() else _downloaded(name)
    graph = _graph_in(folder)
    if graph is None:
        raise InputError(f"{name} holds no ONNX model. {_NEEDED}")
    return _loaded(folder, graph, graph.stat().st_mtime_ns)


@cache
def _loaded(folder: Path, graph: Path, written: int) -> OnnxModel:
    """Keyed by when the graph was ``written``, so that a model which has been replaced is loaded again."""
    return OnnxModel(folder, graph)


def _graph_in(folder: Path) -> Path | None:
    if not (folder / _TOKENIZER).is_file():
        return None
    return next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)


def _downloaded(name: str) -> Path:
    """The folder of a Hugging Face model. Once it is on this machine, nothing is asked of the network."""
    if name.count("/") != 1 or name.startswith(("/", ".", "~")):
        raise InputError(f"the model {name} is no folder, and no Hugging Face name such as {DEFAULT_MODEL}")
    hub: Any = require("huggingface_hub", "embed")
    try:
        tokenizer = hub.try_to_load_from_cache(name, _TOKENIZER)
        if isinstance(tokenizer, str) and _graph_in(Path(tokenizer).parent):
            return Path(tokenizer).parent
        # Some mirrors have HF_HUB_ETAG_TIMEOUT set to decades. That overflows when a connection is opened, and
        # the library puts it before any timeout that it is given.
        hub.constants.HF_HUB_ETAG_TIMEOUT = min(hub.constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
        files = hub.list_repo_files(name)
        graph = next((graph for graph in _GRAPHS if graph in files), None)
        if graph is not None:
            notices.warning(f"Downloading the model {name} from Hugging Face. That is needed only once.")
            return Path(hub.snapshot_download(name, allow_patterns=[graph, _TOKENIZER, _POOLING]))
    except Exception as error:  # each library on the way refuses in its own manner
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"the model {name} is not on this machine, and could not be downloaded ({cause}). Check the name and "
            f"the connection. Or run `hf download {name} --local-dir FOLDER` on another machine, copy that folder "
            "here, and give its path as the model"
        ) from None
    raise InputError(f"{name} has no ONNX files on Hugging Face. {_NEEDED}")
