// Package service defines every operation once. The command line, the stream,
// the MCP server, the hooks and the viewer parse a request, call it here, and
// pass on the result.
//
// An operation is a request struct in a file of its own, and a line in
// operations.go. Package form derives its flags, its keys on the stream and its
// MCP schema from the struct's tags. It has three methods:
//
//	about   its command, its help, what it needs opened, and who may call it
//	do      the work; the result's JSON is what --json and the stream give
//	print   the result for a person
//
// One that is open to a model may add permit, which is asked under the write lock.
package service
