export * from "./client.js";
export {
  Damaged,
  FoldlogError,
  Held,
  Locked,
  NoReply,
  NotFound,
  Refused,
  type Remedy,
  StepChanged,
  StepFailed,
  StepInDoubt,
  StepRedacted,
} from "./errors.js";
export type * from "./requests.js";
