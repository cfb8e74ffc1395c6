"""The error that users see, and the wording that such errors share."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PvoptError(Exception):
    """An error that the user can correct. The command line prints it without a traceback."""


class BudgetSpent(BaseException):
    """Stops an optimiser. Not an `Exception`, so no library treats it as a failed trial."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name, if one is near."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower()[:200], by_lower, n=1, cutoff=0.6)
    return f' Did you mean "{by_lower[nearest[0]]}"?' if nearest else ""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file name, before the message of any `PvoptError` raised inside."""
    try:
        yield
    except PvoptError as error:
        raise PvoptError(f"{place}: {error}") from None
