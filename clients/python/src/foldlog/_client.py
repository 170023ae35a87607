"""The agent, its runs and their steps."""

from __future__ import annotations

import asyncio
import os
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypedDict, TypeVar, cast

from ._errors import Refused
from ._process import Process
from ._requests import NULL, Effect, Requests

T = TypeVar("T")


class _Scope(Requests):
    """Sends requests, of which the writes go to one run."""

    def __init__(self, process: Process, run: str) -> None:
        self._process = process
        self._run = run

    def _send(self, kind: str, effect: Effect, keys: dict[str, object]) -> Any:
        request = {key: None if value is NULL else value for key, value in keys.items() if value is not None}
        if effect != "read":
            request.setdefault("run", self._run)
        if effect == "create":
            request.setdefault("id", f"{kind.split('-')[0]}_{uuid.uuid4().hex}")
        reply = self._process.ask({"type": kind, **request}, repeatable=effect != "write")
        return reply["result"] if effect == "read" else reply


class Foldlog(_Scope):
    """An agent's memory. Its own methods record outside any run. Threads may share it.

    :param directory: the agent repo; by default foldlog finds it as it does in a shell
    :param flags: more flags of the command, such as ["--redact"]
    """

    def __init__(
        self, directory: str | os.PathLike[str] | None = None, *, program: str = "foldlog", flags: Sequence[str] = ()
    ) -> None:
        place = [] if directory is None else ["-C", os.path.abspath(directory)]
        super().__init__(Process([program, *place, *flags, "record", "--stdin"]), os.getenv("FOLDLOG_RUN") or "none")

    def __enter__(self) -> Foldlog:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """The id of the foldlog process, once there is one."""
        return self._process.pid

    def close(self) -> None:
        """Ends the process. Open runs stay open."""
        self._process.close()

    @contextmanager
    def run(
        self, task: str, *, id: str | None = None, goal: str | None = None, metadata: object = None
    ) -> Iterator[Run]:
        """Starts a run, and after the block finishes it with its `outcome` and one commit.

        With an id, it resumes that run if there is one, and an exception leaves it open to be resumed.
        Without one, an exception finishes it as failed.
        """
        run = Run(self._process, self._start(task, id, goal, metadata))
        try:
            yield run
        except Exception as error:
            if id is None:
                self.run_finish(id=run.id, outcome=f"failed: {type(error).__name__}")
            raise
        run.commit_hash = self.run_finish(id=run.id, outcome=run.outcome).get("commit")

    def _start(self, task: str, id: str | None, goal: str | None, metadata: object) -> str:
        try:
            return self.run_start(task=task, id=id, goal=goal, metadata=metadata)["id"]
        except Refused as refusal:
            # A loop that starts over passes through the runs that it has finished.
            if id is None or refusal.result != {"id": id}:
                raise
            return id


@dataclass
class Step:
    """What a step says of itself, beside its output."""

    id: str
    input_tokens: int | None = None
    """Includes those that were read from a cache or written to one."""
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: float | None = None
    status: Literal["passed", "failed", "error", "skipped"] | None = None
    """An eval must set it."""
    score: float | None = None


class _State(TypedDict):
    id: str
    state: str
    output: object


class Run(_Scope):
    """A unit of work that closes with one commit. Its methods record inside it."""

    def __init__(self, process: Process, id: str) -> None:
        super().__init__(process, id)
        self.id = id
        self.outcome = "done"
        self.commit_hash: str | None = None

    def step(
        self,
        key: str,
        input: object,
        work: Callable[[Step], T],
        *,
        model: str | None = None,
        tool: str | None = None,
        eval: str | None = None,
        patch: str | None = None,
        repeatable: bool = False,
    ) -> T:
        """Calls `work` once for this run and key. A later call returns the stored output.

        The input and the output must be JSON, and the output is always returned as it is decoded from that.
        """
        state = self._begin(key, input, model, tool, eval, patch, repeatable)
        if state["state"] == "finished":
            return cast(T, state["output"])
        step = Step(state["id"])
        try:
            output = work(step)
        except Exception as error:
            self._fail(step, error)
            raise
        return self._end(step, output)

    async def astep(
        self,
        key: str,
        input: object,
        work: Callable[[Step], Awaitable[T]],
        *,
        model: str | None = None,
        tool: str | None = None,
        eval: str | None = None,
        patch: str | None = None,
        repeatable: bool = False,
    ) -> T:
        """`step` for a coroutine. It does not block the event loop."""
        state = await asyncio.to_thread(self._begin, key, input, model, tool, eval, patch, repeatable)
        if state["state"] == "finished":
            return cast(T, state["output"])
        step = Step(state["id"])
        try:
            output = await work(step)
        except Exception as error:
            await asyncio.to_thread(self._fail, step, error)
            raise
        return await asyncio.to_thread(self._end, step, output)

    def _begin(
        self,
        key: str,
        input: object,
        model: str | None,
        tool: str | None,
        eval: str | None,
        patch: str | None,
        repeatable: bool,
    ) -> _State:
        claim = uuid.uuid4().hex
        state: _State = self.step_start(
            key=key, input=input, model=model, tool=tool, eval=eval, patch=patch, repeatable=repeatable, claim=claim
        )
        return state

    def _end(self, step: Step, output: T) -> T:
        return cast(T, self.step_finish(**asdict(step), output=output)["output"])

    def _fail(self, step: Step, error: Exception) -> None:
        self.step_finish(**asdict(step), error=f"{type(error).__name__}: {error}"[:4000])
