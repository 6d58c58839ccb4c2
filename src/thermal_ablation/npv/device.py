"""Where networks run, and in what precision."""

from contextlib import suppress

import torch


def best_device() -> torch.device:
    """Torch also calls a GPU available if it is full, or too old or new for this build. So one sum is tried on it."""
    with suppress(RuntimeError):
        if torch.cuda.is_available() and torch.ones(2, device="cuda").sum().item():
            return torch.device("cuda")
    return torch.device("cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision only where the hardware has it: emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # The first asks the processor; the second asks oneDNN, which users can limit to older instructions.
    native = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def is_out_of_gpu_memory(error: RuntimeError) -> bool:
    """Only torch's own allocator raises its exception for this. The driver and cuBLAS say it in words."""
    return isinstance(error, torch.OutOfMemoryError) or any(
        words in str(error) for words in ("CUDA error: out of memory", "STATUS_ALLOC_FAILED")
    )


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = fast_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
