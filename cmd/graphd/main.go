// Command graphd serves typed, versioned graphs over HTTP and MCP.
package main

import (
	"os"

	"github.com/lockstep/lockstep/internal/graph/daemon"
)

func main() { os.Exit(daemon.Main()) }
