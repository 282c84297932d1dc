"""How much may be on the link at once, and in a day."""

from collections import deque
from datetime import date

from panthoot_agent.ledger.outbox import Priority

OVERHEAD_BYTES = 350
"""What MQTT, TLS and TCP add to a message, with its receipt."""

LEAST_WINDOW_BYTES = 3000
WINDOW_SECONDS = 6.0
"""As much may be under way as was confirmed in this time. That fills a satellite link, and yet a new alert waits
no longer than this behind a backlog, and a dropped connection wastes no more.
"""

SHARES = {Priority.REPORT: 1.0, Priority.PICTURE: 0.8, Priority.PREVIEW: 0.5}
"""Of a day's budget. Each kind leaves some for the more urgent ones that are still to come, and alerts need none."""


class SendWindow:
    def __init__(self) -> None:
        self._confirmed: deque[tuple[float, int]] = deque(maxlen=1000)

    def confirm(self, size: int, now: float) -> None:
        self._confirmed.append((now, size))

    def size(self, now: float) -> int:
        while self._confirmed and self._confirmed[0][0] < now - WINDOW_SECONDS:
            self._confirmed.popleft()
        return max(LEAST_WINDOW_BYTES, sum(size for _, size in self._confirmed))


class DailyBudget:
    def __init__(self, megabytes: float | None, day: date, spent: int) -> None:
        self.day, self.spent = day, spent
        self._bytes = megabytes and megabytes * 1e6

    def spend(self, size: int, priority: int, today: date) -> bool:
        """Whether it may be sent. If so, it is counted. A day's first message always may, however large."""
        if today != self.day:
            self.day, self.spent = today, 0
        share = SHARES.get(Priority(priority))
        if self._bytes and share and self.spent and self.spent + size > share * self._bytes:
            return False
        self.spent += size
        return True
