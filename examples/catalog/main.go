// Catalog serves a small lineage catalog over HTTP routes and MCP.
package main

import (
	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
	"github.com/lockstep/lockstep/examples/catalog/service"
)

func main() {
	api.Main(gen.NewService(service.New()))
}
