package gq

import (
	"errors"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/pg"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// Write runs a mutation's statements in order. It is the change to give to
// [store.Graph.Write], with [Query.Hold] and [Call.On] in the options.
func (c *Call) Write(tx *store.Tx) error {
	if !c.query.Mutation {
		return errors.New("gq: Write was given a read")
	}
	for _, w := range c.query.checked.Writes {
		if err := c.write(tx, w); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) write(tx *store.Tx, w check.Write) error {
	set := make(map[*pg.Property]value.Value, len(w.Set))
	for _, a := range w.Set {
		v, err := a.Eval(c.in)
		if err != nil {
			return err
		}
		set[a.Property] = v
	}
	if w.Verb == check.Insert {
		e := store.Entity{Values: make([]value.Value, len(w.Type.Properties))}
		e.From, _ = set[pg.Src].(string)
		e.To, _ = set[pg.Dst].(string)
		for i, p := range w.Type.Properties {
			e.Values[i] = set[p]
		}
		return tx.Put(w.Type, e)
	}
	where := store.Where{Property: w.Where.Args[0].Prop, Op: string(w.Where.Op), Value: w.Where.Args[1].Eval(c.in)}
	if w.Verb == check.Update {
		return tx.Update(w.Type, set, where)
	}
	return tx.Delete(w.Type, where)
}
