// Package live has no code. Its tests run the real Claude Code, Codex, Gemini CLI and
// OpenCode against a scripted model, with foldlog set up as a user would set it up.
//
// They need the pinned copies of the clients that .ci/clients installs, and Linux:
//
//	.ci/clients DIR
//	go test ./cmd/internal/live -clients DIR
//
// A client gets an empty environment, a scratch home and a dummy key, in a network
// namespace that has nothing but loopback. Add -artifacts to keep what each one wrote.
package live
