"""Improves a prompt, one run for each attempt. Kill it at any time and start it again, here or on a restored clone.

It needs two programs on PATH, which read stdin: ask prints a model's answer, and judge a score.
"""

import subprocess
from typing import NamedTuple

from foldlog import Foldlog, Run, Step


class Candidate(NamedTuple):
    prompt: str
    score: float


def call(program: str, text: str) -> str:
    return subprocess.run([program], input=text, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def attempt(run: Run, goal: str, best: Candidate) -> Candidate:
    # What may differ when the loop starts over is a step, even if it is cheap.
    known: str = run.step("briefing", 4000, lambda _: run.context(budget=4000)["context"], repeatable=True)

    question = f"{known}\nImprove this prompt:\n{best.prompt}"
    prompt = run.step("propose", question, lambda _: call("ask", question), model="small-1", repeatable=True)
    patch = run.patch(id=f"{run.id}_patch", title=prompt, advances=goal)["id"]

    def judge(step: Step) -> float:
        step.score = float(call("judge", prompt))
        step.status = "passed" if step.score > best.score else "failed"
        return step.score

    score = run.step("judge", prompt, judge, eval="judge", patch=patch, repeatable=True)

    better = score > best.score
    reason = f"it scores {score:g}, against {best.score:g}"
    run.decision(id=f"{run.id}_decision", target=patch, status="approved" if better else "rejected", reason=reason)
    run.outcome = "promoted" if better else "rejected"
    run.set_status(id=patch, status=run.outcome)
    return Candidate(prompt, score) if better else best


def main() -> None:
    best = Candidate("Answer the question.", 0)
    with Foldlog() as log:
        goal = log.goal(id="answers", title="Answers are right")["id"]
        for n in (1, 2, 3):
            with log.run("improve the prompt", id=f"attempt_{n}", goal=goal) as run:
                best = attempt(run, goal, best)
    print(best.prompt)


if __name__ == "__main__":
    main()
