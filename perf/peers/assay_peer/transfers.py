"""Copies between the host and the device."""

import torch

from assay_peer.workload import Context, Message


class Transfer:
    """The digest is the mean of what arrives."""

    def __init__(self, description: Message, context: Context) -> None:
        self._pinned: bool = description["pinned"]
        on_host = torch.zeros(description["elements"], pin_memory=self._pinned)
        on_device = torch.zeros_like(on_host, device=context.device)
        ends = (on_host, on_device) if description["upload"] else (on_device, on_host)
        self._source, self._destination = ends
        self._source.fill_(description["value"])

    def repeat(self, side: str, count: int) -> None:
        for _ in range(count):
            self._destination.copy_(self._source, non_blocking=self._pinned)

    def digest(self, side: str) -> float:
        self.repeat(side, 1)
        if self._source.is_cuda:
            torch.cuda.synchronize()
        return self._destination.mean(dtype=torch.float64).item()
