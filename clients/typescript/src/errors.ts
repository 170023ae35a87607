import type { Result } from "./requests.js";

/** What can be done about an error: repeat the request with an option, or run a command. */
export interface Remedy {
  purpose: string;
  option?: string;
  value?: string;
  command?: string[];
}

/** A refusal as the stream gives it. */
export interface Refusal {
  error: string;
  code: number;
  remedies?: Remedy[];
  approval?: string;
  result?: Result;
}

/** A request failed. */
export class FoldlogError extends Error {
  /** The command's exit code for that cause. */
  readonly code: number;
  readonly remedies: Remedy[];
  /** What there is to show all the same, such as a merge's conflicts. */
  readonly result: Result;

  constructor(refusal: Refusal) {
    super(refusal.error);
    this.name = new.target.name;
    this.code = refusal.code;
    this.remedies = refusal.remedies ?? [];
    this.result = refusal.result;
  }
}

/** The process ended before it replied, so a write may or may not have been recorded. */
export class NoReply extends FoldlogError {}
/** An id, a file or the repo does not exist. */
export class NotFound extends FoldlogError {}
/** Another writer holds the repo. */
export class Locked extends FoldlogError {}
/** The log is damaged, or newer than this foldlog. */
export class Damaged extends FoldlogError {}
/** The request is invalid, conflicts with what is recorded, holds a secret, or was denied by a gate. */
export class Refused extends FoldlogError {}
/** The step started and never finished. */
export class StepInDoubt extends Refused {}
/** The step's key was used with another input. */
export class StepChanged extends Refused {}
/** The step threw when it was run. */
export class StepFailed extends Refused {}
/** The step finished, but its stored output is not the original. */
export class StepRedacted extends Refused {}

/** The write waits for a person to approve it. */
export class Held extends Refused {
  /** The id of the request for approval. */
  readonly approval: string;

  constructor(refusal: Refusal) {
    super(refusal);
    this.approval = refusal.approval ?? "";
  }
}

const byCode: Record<number, typeof FoldlogError> = { 3: NotFound, 4: Refused, 5: Locked, 6: Damaged };
const byState: Record<string, typeof FoldlogError> = {
  in_doubt: StepInDoubt,
  changed: StepChanged,
  failed: StepFailed,
  redacted: StepRedacted,
};

export function errorOf(refusal: Refusal): FoldlogError {
  const kind = refusal.approval ? Held : (byState[refusal.result?.state] ?? byCode[refusal.code] ?? FoldlogError);
  return new kind(refusal);
}
