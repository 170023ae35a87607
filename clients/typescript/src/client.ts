import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { Refused } from "./errors.js";
import { Process } from "./process.js";
import { type Effect, Requests, type Result, type RunStartRequest, type StepStartRequest } from "./requests.js";

/** Sends requests, of which the writes go to one run. */
class Scope extends Requests {
  constructor(
    protected readonly process: Process,
    private readonly runId: string,
  ) {
    super();
  }

  protected async send(type: string, effect: Effect, keys: object): Promise<Result> {
    const request: Record<string, unknown> = { type };
    for (const [key, value] of Object.entries(keys)) {
      request[key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)] = value;
    }
    if (effect !== "read") request.run ??= this.runId;
    if (effect === "create") request.id ??= `${type.split("-")[0]}_${randomUUID().replaceAll("-", "")}`;
    const reply = await this.process.ask(request, effect !== "write");
    return effect === "read" ? reply.result : reply;
  }
}

export interface Options {
  /** The agent repo. By default foldlog finds it as it does in a shell. */
  directory?: string;
  program?: string;
  /** More flags of the command, such as `["--redact"]`. */
  flags?: readonly string[];
}

/** An agent's memory. Its own methods record outside any run. Calls may overlap, and are sent in their order. */
export class Foldlog extends Scope {
  constructor({ directory, program = "foldlog", flags = [] }: Options = {}) {
    const place = directory === undefined ? [] : ["-C", resolve(directory)];
    super(new Process(program, [...place, ...flags, "record", "--stdin"]), process.env.FOLDLOG_RUN || "none");
  }

  /** The id of the foldlog process, once there is one. */
  get pid(): number | undefined {
    return this.process.pid;
  }

  /** Ends the process, after the calls that are under way. Open runs stay open. */
  close(): Promise<void> {
    return this.process.close();
  }

  /**
   * Starts a run, and after `work` finishes it with its `outcome` and one commit.
   *
   * With an id, it resumes that run if there is one, and an exception leaves it open to be resumed.
   * Without one, an exception finishes it as failed.
   */
  async run<T>(keys: RunStartRequest, work: (run: Run) => T | Promise<T>): Promise<T> {
    const run = new Run(this.process, await this.#start(keys));
    let result: T;
    try {
      result = await work(run);
    } catch (error) {
      const outcome = `failed: ${error instanceof Error ? error.name : typeof error}`;
      if (keys.id === undefined) await this.runFinish({ id: run.id, outcome });
      throw error;
    }
    run.commitHash = (await this.runFinish({ id: run.id, outcome: run.outcome })).commit;
    return result;
  }

  async #start(keys: RunStartRequest): Promise<string> {
    try {
      return (await this.runStart(keys)).id;
    } catch (error) {
      // A loop that starts over passes through the runs that it has finished.
      if (keys.id !== undefined && error instanceof Refused && error.result?.id === keys.id) return keys.id;
      throw error;
    }
  }
}

export type StepSpec = Omit<StepStartRequest, "claim" | "run">;

/** What a step says of itself, beside its output. */
export interface Step {
  readonly id: string;
  /** Includes those that were read from a cache or written to one. */
  inputTokens?: number | undefined;
  outputTokens?: number | undefined;
  cacheReadTokens?: number | undefined;
  cacheWriteTokens?: number | undefined;
  cost?: number | undefined;
  /** An eval must set it. */
  status?: "passed" | "failed" | "error" | "skipped";
  score?: number | undefined;
}

/** A unit of work that closes with one commit. Its methods record inside it. */
export class Run extends Scope {
  outcome = "done";
  commitHash: string | undefined;

  constructor(
    process: Process,
    readonly id: string,
  ) {
    super(process, id);
  }

  /**
   * Calls `work` once for this run and key. A later call returns the stored output.
   * The input and the output must be JSON, and the output is always returned as it is decoded from that.
   */
  async step<T>(spec: StepSpec, work: (step: Step) => T | Promise<T>): Promise<T> {
    const started = await this.stepStart({ ...spec, claim: randomUUID() });
    if (started.state === "finished") return started.output;
    const step: Step = { id: started.id };
    let output: T;
    try {
      output = await work(step);
    } catch (error) {
      await this.stepFinish({ ...step, error: String(error).slice(0, 4000) || "it failed" });
      throw error;
    }
    return (await this.stepFinish({ ...step, output })).output;
  }
}
