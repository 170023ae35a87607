import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { errorOf, FoldlogError, NoReply } from "./errors.js";
import type { Result } from "./requests.js";

/** One `foldlog record --stdin`. It keeps Node alive only while something waits for it. */
class Child {
  readonly process: ChildProcessByStdio<Writable, Readable, null>;
  /** Its exit code, or why it never started. The code is null after a signal. */
  readonly ended: Promise<number | null | Error>;
  alive = true;
  #parts: string[] = [];
  #answer: (line?: string) => void = () => {};

  constructor(program: string, args: string[]) {
    this.process = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
    this.process.stdin.on("error", () => {}); // its end is what reports a broken pipe
    this.process.stdout.setEncoding("utf8").on("data", (part: string) => {
      this.#parts.push(part);
      if (part.endsWith("\n")) this.#answer(this.#parts.splice(0).join(""));
    });
    this.ended = new Promise((resolve) => this.process.on("error", resolve).on("close", resolve));
    void this.ended.then(() => {
      this.alive = false;
      this.#answer();
    });
  }

  /** Returns the reply, or undefined if the process ends first. */
  async exchange(line: string): Promise<string | undefined> {
    this.#hold("ref");
    const reply = await new Promise<string | undefined>((resolve) => {
      this.#answer = resolve;
      this.process.stdin.write(line);
    });
    this.#hold("unref");
    return reply;
  }

  async close(): Promise<void> {
    this.#hold("ref");
    this.process.stdin.end();
    await this.ended;
  }

  #hold(how: "ref" | "unref"): void {
    if (!this.alive) return;
    this.process[how]();
    (this.process.stdout as Socket)[how]();
  }
}

/** Sends one request at a time, to a process that is started when it is needed and again if it dies. */
export class Process {
  #child: Child | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly program: string,
    private readonly args: string[],
  ) {}

  get pid(): number | undefined {
    return this.#child?.process.pid;
  }

  /** Returns the reply to a request, or throws its refusal. */
  async ask(request: object, repeatable: boolean): Promise<Result> {
    const line = `${JSON.stringify(request, lossless)}\n`;
    const reply = JSON.parse(await this.#inTurn(() => this.#exchange(line, repeatable ? 3 : 1)));
    if (reply.error && reply.code) throw errorOf(reply);
    return reply;
  }

  close(): Promise<void> {
    return this.#inTurn(async () => this.#child?.close());
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #exchange(line: string, attempts: number): Promise<string> {
    for (let attempt = 0; attempt < attempts; attempt++) {
      if (!this.#child?.alive) this.#child = new Child(this.program, this.args);
      const reply = await this.#child.exchange(line);
      if (reply !== undefined) return reply;
      const end = await this.#child.ended;
      if (end instanceof Error) throw new FoldlogError({ error: `cannot start: ${end.message}`, code: 1 });
      // It refused to start, and would again.
      if (end && end > 1) throw errorOf({ error: `foldlog exited with ${end}; its stderr says why`, code: end });
    }
    throw new NoReply({ error: "foldlog ended before it replied", code: 1 });
  }
}

/** JSON.stringify would turn NaN into null and any Map into {}, so that a score is lost or two inputs look the same. */
function lossless(key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${key} is ${value}, which is no JSON`);
  if (value instanceof Map || value instanceof Set || value instanceof Promise) {
    throw new TypeError(`${key} is a ${value.constructor.name}, which is no JSON`);
  }
  return value;
}
