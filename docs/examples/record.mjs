// Records one run in the agent repo at or above the working folder.
import { Foldlog, Refused } from "foldlog";

const log = new Foldlog();
const patch = await log.run({ task: "fix the time-out" }, async (run) => {
  const failure = await run.failure({ title: "Export times out" });
  const { id } = await run.patch({ title: "Stream rows", addresses: [failure.id] });
  try {
    await run.setStatus({ id, status: "promoted" });
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    console.log("refused with code", error.code); // it has not been tested
  }
  await run.step({ key: "test", eval: "npm test", patch: id }, async (step) => {
    step.status = "passed";
  });
  await run.decision({ target: id, status: "approved", reason: "memory stays flat" });
  await run.setStatus({ id, status: "promoted" });
  run.outcome = "fixed";
  return id;
});
console.log("the patch is", (await log.lineage({ id: patch })).root.props.status);
await log.close();
