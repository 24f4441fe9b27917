package gq

import (
	"context"
	stdjson "encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/engine"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A Query is a checked declaration. It must not be changed.
type Query struct {
	Name string
	// Mutation tells a declaration that writes from one that reads.
	Mutation                 bool
	Description, Instruction string
	Params                   []syntax.Param
	// Hold is empty, [store.Unpublished] for "as commit", or [store.Unattached].
	Hold store.CommitKind

	engine  *engine.Engine
	checked check.Query
	// read is nil for a mutation.
	read *plan.Read
}

func (c *Compiler) check(d *syntax.Declaration) *Query {
	q := &Query{
		Name: d.Name.Text, Mutation: d.Read == nil, Description: d.Description, Instruction: d.Instruction,
		Params: d.Params, engine: c.engine, checked: check.Declaration(c.schema, d),
	}
	switch {
	case !q.Mutation:
		q.read = plan.ForRead(q.checked.Read)
	case d.Hold != nil && d.Hold.Unattached:
		q.Hold = store.Unattached
	case d.Hold != nil:
		q.Hold = store.Unpublished
	}
	return q
}

// Explain returns the steps of a read. It reads no data and needs no parameters.
func (c *Compiler) Explain(d *syntax.Declaration) ([]plan.Line, error) {
	if d.Read == nil {
		return nil, d.Writes[0].Verb.Errorf("only a read can be explained")
	}
	return model.Try(func() []plan.Line { return plan.Explain(c.check(d).read) })
}

// A Call is a query with one request's parameters and its one now().
type Call struct {
	query *Query
	in    check.Inputs
}

var exactNumbers = json.WithMarshalers(json.MarshalFunc(func(n stdjson.Number) ([]byte, error) {
	return []byte(n), nil
}))

// Bind checks a request's parameters, which are keyed without the "$". Each is
// decoded JSON, with numbers as [stdjson.Number], or a [jsontext.Value].
func (q *Query) Bind(params map[string]any) (*Call, error) {
	return model.Try(func() *Call {
		q.refuseUndeclared(params)
		c := &Call{q, check.Inputs{Params: make([]value.Value, len(q.Params)), Now: value.Now()}}
		for i, p := range q.Params {
			given, ok := params[p.Name]
			if !ok && !p.Type.Nullable {
				p.Fail("params lacks %q, which is declared as %s", p.Name, p.Type)
			}
			raw, err := json.Marshal(given, exactNumbers)
			if err == nil {
				c.in.Params[i], err = value.FromJSON(p.Type, raw)
			}
			if err != nil {
				p.Fail("parameter %q: %v", p.Name, err)
			}
		}
		return c
	})
}

func (q *Query) refuseUndeclared(params map[string]any) {
	extra := maps.Clone(params)
	var declared []string
	for _, p := range q.Params {
		delete(extra, p.Name)
		declared = append(declared, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		hint := suggest.Hint(name, declared)
		if strings.HasPrefix(name, "$") {
			hint = `; params is keyed without the "$"`
		}
		model.Refuse("query %s declares no parameter %.80q%s", q.Name, name, hint)
	}
}

// On returns the commit id that follows "as unattached branch on", or "" when
// there is none or it is null.
func (c *Call) On() (string, error) {
	base := c.query.checked.On
	if base == nil {
		return "", nil
	}
	id, given := base.Eval(c.in).(string)
	if given && id == "" {
		return "", base.Errorf(`"on" takes a commit id, but it is empty`)
	}
	return id, nil
}

// A Result is what a read gives.
type Result struct {
	Columns []string
	// Rows holds a JSON object for each row, keyed by column. It is never nil.
	Rows []jsontext.Value
}

// Read runs a query that is not a mutation. When ctx ends it stops and returns
// ctx's error; a read that passes a limit gets a [*model.LimitError].
func (c *Call) Read(ctx context.Context, snapshot *store.Snapshot) (*Result, error) {
	q := c.query
	rows, err := q.engine.Read(ctx, snapshot, q.read, c.in)
	result := &Result{Rows: rows}
	for _, column := range q.read.Columns {
		result.Columns = append(result.Columns, column.Name)
	}
	return result, err
}

// Write runs a mutation's statements in order. It is the change to give to
// [store.Graph.Write], with [Query.Hold] and [Call.On] in the options.
func (c *Call) Write(ctx context.Context, tx *store.Tx) error {
	return c.query.engine.Write(ctx, tx, c.in, c.query.checked.Writes)
}
