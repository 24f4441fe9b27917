package service

import (
	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
)

// Kit returns an in-process client of a catalog, with only the tools that a
// lineage walk needs.
func Kit(catalog gen.StrictServerInterface) (api.Client, error) {
	return api.ConnectInProcess(gen.NewService(catalog), api.Options{Groups: []string{"core"}})
}
