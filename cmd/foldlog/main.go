// Command foldlog records what an agent does, explains why anything exists, and restores the agent elsewhere.
package main

import (
	"os"

	"github.com/foldlog/foldlog/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
