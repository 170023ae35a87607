// Runs the installed package against the foldlog on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Foldlog, NoReply, NotFound, Refused, StepChanged, StepFailed, StepInDoubt } from "foldlog";

// Passes on one request, and dies with the reply in hand, once. After that it is foldlog itself.
const forgetful = `#!/bin/sh
test -e "$0.armed" || exec foldlog "$@"
rm "$0.armed"
head -n 1 | foldlog "$@" >/dev/null
kill -9 $$
`;

function newAgent(t) {
  const folder = mkdtempSync(join(tmpdir(), "client"));
  const [directory, program] = [join(folder, "agent"), join(folder, "forgetful")];
  writeFileSync(program, forgetful, { mode: 0o755 });
  execFileSync("foldlog", ["init", directory], { stdio: "ignore" });
  const log = new Foldlog({ directory, program });
  t.after(() => log.close().then(() => rmSync(folder, { recursive: true })));
  const loseNextReply = () => log.close().then(() => writeFileSync(`${program}.armed`, ""));
  return { log, folder, directory, loseNextReply };
}

const crash = () => {
  throw new RangeError("out of range");
};

test("a run, with reads and typed errors", async (t) => {
  const { log, folder } = newAgent(t);
  const title = "Stream rows \u2028 ✓".repeat(9000);
  const [run, patch] = await log.run({ task: "fix the time-out" }, async (run) => {
    const { id } = await run.patch({ title });
    await log.goal({ title: "Exports finish" });
    await assert.rejects(run.setStatus({ id, status: "promoted" }), Refused);
    await assert.rejects(run.lineage({ id: "nothing" }), NotFound);
    await assert.rejects(run.eval({ command: "bench", status: "passed", score: Number.NaN }), TypeError);
    await assert.rejects(run.step({ key: "map", input: new Map([["a", 1]]) }, crash), /input is a Map/);
    run.outcome = "tried";
    return [run, id];
  });
  assert.equal(run.commitHash.length, 40);
  assert.equal((await log.show({ id: patch })).props.title, title);
  assert.deepEqual(await log.list({ kind: "goal", run: run.id }), []);
  await assert.rejects(log.run({ task: "crash" }, crash), RangeError);
  assert.deepEqual((await log.runs()).map((r) => r.outcome).sort(), ["failed: RangeError", "tried"]);
  await assert.rejects(new Foldlog({ directory: folder }).runs(), NotFound);
  await assert.rejects(new Foldlog({ program: "no-such-program" }).runs(), /cannot start/);
});

test("steps resume", async (t) => {
  const { log } = newAgent(t);
  const [ran, keys, spec] = [[], { task: "ask", id: "r" }, { key: "ask", model: "small", input: ["hello"] }];
  const ask = (step) => {
    ran.push(step.id);
    step.inputTokens = 5;
    return { at: new Date(0) };
  };
  const answer = { at: "1970-01-01T00:00:00.000Z" };
  const first = log.run(keys, async (run) => {
    assert.deepEqual(await run.step(spec, ask), answer);
    await run.stepStart({ key: "killed" });
    await run.step({ key: "throws" }, crash);
  });
  await assert.rejects(first, RangeError);
  await log.run(keys, async (run) => {
    await assert.rejects(run.step({ ...spec, input: ["bye"] }, ask), StepChanged);
    await assert.rejects(run.step({ key: "throws" }, ask), StepFailed);
    await assert.rejects(run.step({ key: "killed" }, ask), StepInDoubt);
    await run.step({ key: "killed", repeatable: true }, ask);
  });
  assert.deepEqual(await log.run(keys, (run) => run.step(spec, ask)), answer);
  assert.deepEqual(ran, ["r:ask", "r:killed"]);
  assert.equal((await log.show({ id: "r:ask" })).props.metadata.input_tokens, 5);
});

test("calls that overlap get their own replies", async (t) => {
  const { log } = newAgent(t);
  const numbers = [...Array(24).keys()];
  const echo = (run) => Promise.all(numbers.map((input) => run.step({ key: `n${input}`, input }, () => input)));
  assert.deepEqual(await log.run({ task: "many" }, echo), numbers);
});

test("a dead process records nothing twice", async (t) => {
  const { log, loseNextReply } = newAgent(t);
  await log.run({ task: "survive" }, async (run) => {
    process.kill(log.pid, "SIGKILL");
    await run.patch({ title: "once" });
    await loseNextReply();
    await run.failure({ title: "once" });
    await loseNextReply();
    assert.equal(await run.step({ key: "a" }, () => loseNextReply().then(() => "result")), "result");
    await loseNextReply();
    await assert.rejects(run.event({ kind: "note.created" }), NoReply);
    await loseNextReply();
  });
  const kinds = (await log.events()).map((event) => event.kind).filter((kind) => kind !== "state.ops_applied");
  assert.equal(kinds.length, 7, kinds.join());
  assert.equal(new Set(kinds).size, 7, kinds.join());
});

test("a program that forgets to close still ends", (t) => {
  const { directory } = newAgent(t);
  const program = `import { Foldlog } from "foldlog"; console.log(await new Foldlog({ directory: process.argv[1] }).runs())`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", program, directory], {
    timeout: 60_000,
  });
  assert.equal(String(printed), "[]\n");
});
