"""Asking for an optional part of the install."""

from importlib.util import find_spec

from scalecount.errors import ScalecountError

_MODULES = {
    "train": ("torch", "timm", "lightning_fabric", "safetensors", "onnx", "onnxscript", "sklearn"),
    "ray": ("ray",),
    "video": ("av",),
    "web": ("fastapi", "uvicorn", "python_multipart"),
}


def require_extra(name: str) -> None:
    if not all(find_spec(module) for module in _MODULES[name]):
        raise ScalecountError(
            f"this needs the '{name}' extra; in scalecount's folder, run: pip install \".[{name}]\""
        )
