"""Loading local models: onto which device, in which precision, and exactly which revision."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
import transformers
from huggingface_hub import constants
from huggingface_hub.file_download import repo_folder_name

from annotate_app.errors import AnnotateError

_WEIGHTS = (".safetensors", ".bin")
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def device_of(name: str | None) -> torch.device:
    best = torch.accelerator.current_accelerator(check_available=True)
    try:
        return torch.empty(0, device=name or best or "cpu").device
    except (RuntimeError, AssertionError):
        raise AnnotateError(
            f"There is no device {name!r} here. Try --device {best or 'cpu'}."
        ) from None


def dtype_on(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float16
    return torch.float32


def revision(*names: str | None) -> str:
    """Of each loaded model, the hub's commit or else a hash of its weights."""
    found = []
    for name in filter(None, names):
        if (path := Path(name)).exists():
            digest = hashlib.sha256()
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.suffix in _WEIGHTS:
                    with file.open("rb") as stream:
                        digest.update(hashlib.file_digest(stream, "sha256").digest())
            found.append(f"sha256:{digest.hexdigest()[:16]}")
        else:
            cached = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=name, repo_type="model"))
            found.append(f"{name}@{(cached / 'refs' / 'main').read_text().strip()}")
    return " + ".join(found)


@contextmanager
def loading(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise AnnotateError(f"{name} does not fit on the device. Try --device cpu.") from None
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
        raise AnnotateError(
            f"{name} cannot be loaded as {what}: {cause.rstrip('.')}. Give a folder, or a name on "
            "the Hugging Face hub."
        ) from None
