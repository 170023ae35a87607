"""A client of foldlog, over one `foldlog record --stdin` process."""

from ._client import Foldlog, Run, Step
from ._errors import (
    Damaged,
    FoldlogError,
    Held,
    Locked,
    NoReply,
    NotFound,
    Refused,
    Remedy,
    StepChanged,
    StepFailed,
    StepInDoubt,
    StepRedacted,
)
from ._requests import Reply

__all__ = [
    "Damaged",
    "Foldlog",
    "FoldlogError",
    "Held",
    "Locked",
    "NoReply",
    "NotFound",
    "Refused",
    "Remedy",
    "Reply",
    "Run",
    "Step",
    "StepChanged",
    "StepFailed",
    "StepInDoubt",
    "StepRedacted",
]
