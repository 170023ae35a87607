"""Runs the client against the foldlog on PATH."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import foldlog

# Passes on one request, and dies with the reply in hand, once. After that it is foldlog itself.
FORGETFUL = """#!/bin/sh
test -e "$0.armed" || exec foldlog "$@"
rm "$0.armed"
head -n 1 | foldlog "$@" >/dev/null
kill -9 $$
"""


class ClientTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.agent, self.program = Path(folder.name, "agent"), Path(folder.name, "forgetful")
        self.program.write_text(FORGETFUL)
        self.program.chmod(0o755)
        subprocess.run(["foldlog", "init", self.agent], check=True, capture_output=True)
        self.log = foldlog.Foldlog(self.agent, program=str(self.program))
        self.addCleanup(self.log.close)

    def lose_next_reply(self):
        self.log.close()
        self.program.with_suffix(".armed").touch()

    def test_a_run_with_reads_and_typed_errors(self):
        with self.log.run("fix the time-out") as run:
            patch = run.patch(title="Stream rows ✓")["id"]
            outside = self.log.goal(title="Exports finish")["id"]
            with self.assertRaisesRegex(foldlog.Refused, "no eval"):
                run.set_status(id=patch, status="promoted")
            with self.assertRaises(foldlog.NotFound):
                run.lineage(id="nothing")
            run.link(from_=patch, rel="advances", to=outside)
            run.state_set(key="empty", value=None)
            run.outcome = "tried"
        self.assertEqual(len(run.commit_hash), 40)
        self.assertEqual(self.log.lineage(id=patch)["root"]["props"]["title"], "Stream rows ✓")
        self.assertEqual(self.log.list(kind="goal", run=run.id), [])
        with self.assertRaises(KeyError), self.log.run("crash"):
            raise KeyError
        self.assertEqual({r["outcome"] for r in self.log.runs()}, {"tried", "failed: KeyError"})

    def test_a_missing_repo_or_program(self):
        with self.assertRaises(foldlog.NotFound):
            foldlog.Foldlog(self.agent.parent).runs()
        with self.assertRaisesRegex(foldlog.FoldlogError, "cannot start"):
            foldlog.Foldlog(program="no-such-program").runs()

    def test_steps_resume(self):
        ran = []

        def ask(step):
            ran.append(step.id)
            step.input_tokens = 5
            return {"b": (1, 2**70), "a": None}

        with self.assertRaises(SystemExit), self.log.run("ask", id="r") as run:
            first = run.step("ask", ["hello"], ask, model="small")
            self.assertIsNone(run.step("nothing", None, lambda _: None))
            with self.assertRaises(ZeroDivisionError):
                run.step("divide", None, lambda _: 1 / 0)
            run.step("killed", None, lambda _: sys.exit())
        for _ in range(2):  # the second time it has finished
            with self.log.run("ask", id="r") as run:
                self.assertEqual(repr(run.step("ask", ["hello"], ask, model="small")), repr(first))
                with self.assertRaisesRegex(foldlog.StepChanged, r"input\[0\]"):
                    run.step("ask", ["bye"], ask, model="small")
                with self.assertRaisesRegex(foldlog.StepFailed, "ZeroDivisionError"):
                    run.step("divide", None, ask)
                if len(ran) == 1:
                    self.assertRaises(foldlog.StepInDoubt, run.step, "killed", None, ask)
                run.step("killed", None, ask, repeatable=True)
        self.assertEqual(ran, ["r:ask", "r:killed"])
        self.assertEqual(first, {"a": None, "b": [1, 2**70]})
        self.assertEqual(self.log.show(id="r:ask")["props"]["metadata"]["input_tokens"], 5)
        with self.assertRaises(foldlog.Refused), self.log.run("another task", id="r"):
            self.fail("it is another run")

    def test_text_takes_no_more_room_than_its_utf8(self):
        with self.log.run("translate") as run:
            self.assertEqual(len(run.step("long", None, lambda _: "語" * 1_500_000)), 1_500_000)
            self.assertEqual(run.step("half a pair", None, lambda _: "a\udc80"), "a\ufffd")

    def test_threads_and_tasks_get_their_own_replies(self):
        async def echo(step):
            await asyncio.sleep(0)
            return step.id

        async def gather(run):
            return await asyncio.gather(*(run.astep(f"task{i}", i, echo) for i in range(10)))

        with self.log.run("many", id="r") as run, ThreadPoolExecutor(8) as pool:
            squares = pool.map(lambda i: run.step(f"thread{i}", i, lambda _: i * i), range(24))
            self.assertEqual(list(squares), [i * i for i in range(24)])
            self.assertEqual(asyncio.run(gather(run)), [f"r:task{i}" for i in range(10)])

    def test_a_dead_process_records_nothing_twice(self):
        with self.log.run("survive") as run:
            os.kill(self.log.pid, signal.SIGKILL)
            patch = run.patch(title="once")["id"]
            self.lose_next_reply()
            run.failure(title="once")
            self.lose_next_reply()
            self.assertEqual(run.step("a", 1, lambda _: self.lose_next_reply() or "result"), "result")
            self.lose_next_reply()
            run.attach(id=patch, kind="log", content="once")
            self.lose_next_reply()
            with self.assertRaises(foldlog.NoReply):
                run.event(kind="note.created")
            self.lose_next_reply()
        kinds = [event["kind"] for event in self.log.events() if event["kind"] != "state.ops_applied"]
        self.assertEqual(len(kinds), 8, kinds)
        self.assertEqual(len(set(kinds)), 8, kinds)


if __name__ == "__main__":
    unittest.main()
