// Replay takes an outside agent's read path through the catalog: it asks what
// is offered, searches, asks for a tool that is not there, and checks that three
// walks give the same answer in process and over stdio.
//
// Given any argument it is the catalog's server, which is how it starts its child.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
	"github.com/lockstep/lockstep/examples/catalog/service"
)

func main() {
	if len(os.Args) > 1 {
		api.Main(gen.NewService(service.New()))
		return
	}
	if err := run(context.Background(), service.New()); err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

// run compares catalog, in process, with the catalog of a child process.
func run(ctx context.Context, catalog gen.StrictServerInterface) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child, err := api.ConnectStdio(ctx, []string{self, "--stdio"}, api.ClientOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, child.Close()) }()
	kit, err := service.Kit(catalog)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kit.Close()) }()
	return replay(ctx, os.Stdout, kit, child)
}
