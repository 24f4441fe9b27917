package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const startHead = "| From start to the first answer, or to exit | ms | Peak MB |\n|---|--:|--:|\n"

type startup struct {
	elapsed time.Duration
	peakMB  float64
}

func printStartup(name string, once func() startup) {
	runs := make([]startup, *rounds)
	for i := range runs {
		runs[i] = once()
	}
	m := median(runs, func(s startup) time.Duration { return s.elapsed })
	fmt.Printf("| %s | %.0f | %.0f |\n", name, micros(m.elapsed)/1000, m.peakMB)
}

// firstAnswer times a server from its start until it has answered one request.
func (b *bench) firstAnswer(name string, p program, r request) {
	printStartup(name, func() startup {
		began := time.Now()
		server := b.start(anyCore, p)
		defer server.stop()
		reply := r.once(server.url)
		elapsed := time.Since(began)
		check(r.verify(reply))
		return startup{elapsed, server.peakMB()}
	})
}

func (b *bench) generate(name, spec string) {
	printStartup(name, func() startup {
		cmd := exec.Command(b.path("lockstep"), "generate", "--spec", spec, "--out", b.path("out"))
		began := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			check(fmt.Errorf("generate: %w: %s", err, out))
		}
		return startup{time.Since(began), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
	})
}

// large times the commands on a large document, with the whole machine and
// Go's default GOGC, and then their growth with the number of operations.
func (b *bench) large() {
	if *document == "" {
		check(errors.New("the large suite needs --document"))
	}
	spec := must(filepath.Abs(*document))
	// Listing tools never reaches the upstream; this one is the run's own.
	b.upstream = b.start(anyCore, program{name: "plain"}).url
	fmt.Print(startHead)
	b.firstAnswer("`lockstep serve`, `tools/list`", b.forwarding(spec), legacy.list(0))
	b.generate("`lockstep generate`", spec)
	output(".", b.path("lockstep"), "init", b.path("module"), "--spec", spec, "--replace", must(filepath.Abs(root)))
	output(b.path("module"), "go", "build", "-o", b.path("generated"), ".")
	b.firstAnswer("Generated server, `tools/list`", program{name: "generated"}, legacy.list(0))
	for _, n := range []int{500, 5000} {
		many := b.manyOperations(n)
		b.firstAnswer(fmt.Sprintf("`lockstep serve`, %d made-up operations", n), b.forwarding(many), legacy.list(n))
		b.generate(fmt.Sprintf("`lockstep generate`, %d made-up operations", n), many)
	}
}
