"""Records one run in the agent repo at or above the working folder."""

from foldlog import Foldlog, Refused

with Foldlog() as log:
    with log.run("fix the time-out") as run:
        failure = run.failure(title="Export times out")["id"]
        patch = run.patch(title="Stream rows", addresses=[failure])["id"]
        try:
            run.set_status(id=patch, status="promoted")
        except Refused as refusal:  # it has not been tested
            print("refused with code", refusal.code)
        run.eval(patch=patch, command="pytest", status="passed")
        run.decision(target=patch, status="approved", reason="memory stays flat")
        run.set_status(id=patch, status="promoted")
        run.outcome = "fixed"
    print("the patch is", log.lineage(id=patch)["root"]["props"]["status"])
