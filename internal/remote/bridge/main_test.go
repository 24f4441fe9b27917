package bridge_test

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
	"github.com/lockstep/lockstep/examples/catalog/service"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/graph/daemon"
)

// TestMain lets the test binary stand in for the program that its first argument names.
func TestMain(m *testing.M) {
	programs := map[string]func(){
		"lockstep": func() { os.Exit(cli.Main()) },
		"graphd":   func() { os.Exit(daemon.Main()) },
		"catalog":  func() { api.Main(gen.NewService(service.New())) },
		// A credential helper that prints the token in a file, on both of its streams.
		"helper": func() {
			token, _ := os.ReadFile(os.Args[1])
			const answer = `{"version":1,"credential":{"type":"bearer","token":"%s"}}`
			fmt.Fprintf(io.MultiWriter(os.Stdout, os.Stderr), answer, token)
		},
	}
	if len(os.Args) > 1 && programs[os.Args[1]] != nil {
		os.Args = os.Args[1:]
		programs[os.Args[0]]()
		return
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	m.Run()
}
