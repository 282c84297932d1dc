"""Where training runs, and how exactly."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(wanted: bool = True) -> torch.autocast:
    """bfloat16 where the hardware has it, which is over twice as fast; elsewhere it would be emulated."""
    if DEVICE.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(present for name, present in torch.cpu.get_capabilities().items() if "bf16" in name)
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=wanted and native)
