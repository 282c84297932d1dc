"""Hashing passwords, checking them, and stopping those who guess.

Wrong passwords are counted by name, never by address: behind a proxy or a tunnel, all people have one address.
"""

import hmac
import threading
import time
from collections import deque

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from panthoot_cloud.errors import RefusedError
from panthoot_core.errors import PanthootError

MIN_PASSWORD_LENGTH = 10


class TooManyAttemptsError(PanthootError):
    pass


class Passwords:
    def __init__(self, max_failures: int, seconds: int) -> None:
        self._max_failures, self._seconds = max_failures, seconds
        self._hasher = PasswordHasher()
        self._failures: deque[tuple[float, int]] = deque()  # each took a hash, which bounds their number
        self._checking = threading.Lock()  # a check takes 64 MB, and parallel guesses must count too

    def hash(self, password: str) -> str:
        if len(password) < MIN_PASSWORD_LENGTH:
            raise RefusedError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
        return self._hasher.hash(password)

    def check(self, name: str, stored: str | None, password: str, *, is_familiar: bool) -> bool:
        """Familiar browsers have a count of their own, which no stranger can use up. A new password ends both."""
        count = hash((name, stored, is_familiar))
        with self._checking:
            while self._failures and time.monotonic() - self._failures[0][0] >= self._seconds:
                self._failures.popleft()
            if sum(each == count for _, each in self._failures) >= self._max_failures:
                raise TooManyAttemptsError(
                    f"Too many wrong passwords for this name. Wait {self._seconds // 60} minutes, "
                    "or ask an admin for a new one."
                )
            try:
                if stored:
                    return self._hasher.verify(stored, password)
                self._hasher.hash(password)  # an unknown name takes as long as a wrong password
            except VerificationError:
                pass
            self._failures.append((time.monotonic(), count))
            return False


def browser_mark(stored: str | None) -> str:
    """Proof that a browser has signed in with this password before. It lets nobody in."""
    return hmac.new((stored or "").encode(), b"familiar browser", "sha256").hexdigest()


def is_mark(mark: str, stored: str | None) -> bool:
    return bool(stored) and hmac.compare_digest(mark.encode(), browser_mark(stored).encode())
