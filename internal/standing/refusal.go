package standing

// NoReason is the reason recorded when a user refuses a coding agent's call without a word.
const NoReason = "the user refused it, and gave no reason"
