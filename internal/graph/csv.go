package graph

import (
	"context"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/load"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// csv resolves a load csv statement for a caller who may change the branch.
// Anyone else learns nothing about the server's files.
func (g *graph) csv(ctx context.Context, st syntax.CSV, branch string) (load.CSV, error) {
	if err := api.Authorize(ctx, onBranch(gen.ActionChange, branch)); err != nil {
		return load.CSV{}, err
	}
	schema, name := g.Schema(), st.Type.Text
	t := schema.Lookup(st.Kind, name)
	if t == nil {
		hint := suggest.Hint(name, schema.Names(st.Kind))
		return load.CSV{}, st.Type.Errorf("there is no %s type %s%s", st.Kind, st.Type, hint)
	}
	return load.CSV{
		Source: st.URI, Type: t, Mode: load.Mode(st.Mode), Delimiter: st.Delimiter,
		Header: st.Header, Columns: st.Columns, Skip: st.Skip, TimeZone: st.TimeZone,
	}, nil
}

func (g *graph) loadCSV(ctx context.Context, st syntax.CSV, in request) (gen.Change, error) {
	branch := orMain(in.branch)
	csv, err := g.csv(ctx, st, branch)
	if err != nil {
		return gen.Change{}, err
	}
	loaded, err := csv.Load(ctx, g.Graph, writeTo(ctx, branch))
	return changeOf(ctx, "load csv", loaded.Written), err
}

func (g *graph) explainCSV(ctx context.Context, st syntax.CSV, in request, state *store.Snapshot) (gen.Read, error) {
	csv, err := g.csv(ctx, st, orMain(in.branch))
	if err != nil {
		return gen.Read{}, err
	}
	plan, err := csv.Explain(g.Graph)
	if err != nil {
		return gen.Read{}, err
	}
	type detail = map[string]any
	return explanation("load csv", in, state,
		row{1, "CsvSource", detail{
			"source": csv.Source, "source_bytes": plan.SourceBytes, "delimiter": plan.Delimiter,
			"header": csv.Header, "columns": plan.Columns,
		}},
		row{2, "Validate", detail{"checks": plan.Checks}},
		row{3, "Write", detail{"type": csv.Type.Name, "mode": csv.Mode}},
	)
}
