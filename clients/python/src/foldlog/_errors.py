"""One exception for each cause that a caller can act on."""

from typing import Any, TypedDict


class Remedy(TypedDict, total=False):
    """What can be done about an error: repeat the request with an option, or run a command."""

    purpose: str
    option: str
    value: str
    command: list[str]


class FoldlogError(Exception):
    """A request failed. `code` is the command's exit code for that cause."""

    code: int = 1
    remedies: list[Remedy]
    result: Any = None
    """What there is to show all the same, such as a merge's conflicts."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.remedies = []


class NoReply(FoldlogError):
    """The process ended before it replied, so a write may or may not have been recorded."""


class NotFound(FoldlogError):
    """An id, a file or the repo does not exist."""


class Locked(FoldlogError):
    """Another writer holds the repo."""


class Damaged(FoldlogError):
    """The log is damaged, or newer than this foldlog."""


class Refused(FoldlogError):
    """The request is invalid, conflicts with what is recorded, holds a secret, or was denied by a gate."""


class Held(Refused):
    """The write waits for a person to approve the request `approval`."""

    approval: str


class StepInDoubt(Refused):
    """The step started and never finished."""


class StepChanged(Refused):
    """The step's key was used with another input."""


class StepFailed(Refused):
    """The step raised an exception when it was run."""


class StepRedacted(Refused):
    """The step finished, but its stored output is not the original."""


_BY_CODE: dict[int, type[FoldlogError]] = {3: NotFound, 4: Refused, 5: Locked, 6: Damaged}
_BY_STATE: dict[str, type[FoldlogError]] = {
    "in_doubt": StepInDoubt,
    "changed": StepChanged,
    "failed": StepFailed,
    "redacted": StepRedacted,
}


def error_of(refusal: dict[str, Any]) -> FoldlogError:
    """Returns the exception for a refusal on the stream."""
    result = refusal.get("result")
    state = result.get("state", "") if isinstance(result, dict) else ""
    kind = Held if "approval" in refusal else _BY_STATE.get(state) or _BY_CODE.get(refusal["code"], FoldlogError)
    error = kind(refusal["error"])
    error.code, error.remedies, error.result = refusal["code"], refusal.get("remedies", []), result
    if isinstance(error, Held):
        error.approval = refusal["approval"]
    return error
