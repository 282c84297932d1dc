"""Where training runs, and how exactly."""

import ctypes
import platform

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, which on a CPU then has to clear it again at every step."""
    if DEVICE.type == "cpu" and platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(most_mappings, 0)


def mixed_precision(wanted: bool = True) -> torch.autocast:
    """bfloat16 where the hardware has it, which is over twice as fast; elsewhere it would be emulated."""
    if DEVICE.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(present for name, present in torch.cpu.get_capabilities().items() if "bf16" in name)
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=wanted and native)
