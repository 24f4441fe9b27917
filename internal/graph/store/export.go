package store

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// An Export streams one commit as NDJSON, in diff order. Refusals come when it
// is made, before the first byte. A slow reader holds up nothing.
type Export func(w io.Writer) error

// Export returns the head of a branch, or only the named types.
func (g *Graph) Export(ctx context.Context, branch string, typeNames []string) (Export, error) {
	return g.export(ctx, branch, Filter{Types: typeNames}, false)
}

// Baseline is Export with a last line that gives the commit and the cursor that
// resumes the feed from it. The filter's ops bind only the cursor.
func (g *Graph) Baseline(ctx context.Context, branch string, filter Filter) (Export, error) {
	return g.export(ctx, branch, filter, true)
}

func (g *Graph) export(ctx context.Context, branch string, filter Filter, withCursor bool) (Export, error) {
	return borrow(ctx, g.reading, func(c *conn) Export {
		l, b := g.newListing(c, filter, Page{}), knownBranch(c, branch)
		g.attach(c, b.head, true)
		return func(w io.Writer) error {
			return try(func() {
				out := bufio.NewWriterSize(w, 64<<10)
				for _, t := range l.filter.typesIn(l.history.current()) {
					b.head.view.export(out, t, func(use func(*conn)) { fail(b.head.withRows(ctx, use)) })
				}
				if withCursor {
					const line = `{"baseline":{"snapshot_commit_id":%q,"resume_cursor":%q}}` + "\n"
					fmt.Fprintf(out, line, b.Head.ID, g.cursor(b, l.filter, b.Head.ID))
				}
				fail(out.Flush())
			})
		}
	})
}

// export writes a line for each entity of a type, with the content of its Blobs. It asks
// for a connection for each read, and has none while it writes.
func (v view) export(w io.Writer, t *model.EntityType, withConn func(use func(*conn))) {
	var line []byte
	var rows []*row
	for from := ""; ; {
		withConn(func(c *conn) { rows = v.page(c, t, from) })
		if len(rows) == 0 {
			return
		}
		for _, r := range rows {
			for i, p := range t.Properties {
				if p.Type.Scalar == model.Blob && r.Values[i] != nil && !value.BlobOf(r.Values[i]).External() {
					withConn(func(c *conn) { r.Values[i] = content(c, value.BlobOf(r.Values[i])) })
				}
			}
			line = appendLine(line[:0], t, &r.Entity)
			_, err := w.Write(line)
			fail(err)
			clear(r.Values) // only one row's Blobs are in memory at a time
			from = successor(r.ID)
		}
	}
}

func appendLine(dst []byte, t *model.EntityType, e *Entity) []byte {
	member := func(name, text string) { dst = value.AppendString(appendName(dst, name), text) }
	dst = append(dst, '{')
	if t.Kind == model.Node {
		member("type", t.Name)
	} else {
		member("edge", t.Name)
		member("from", e.From)
		member("to", e.To)
	}
	// Where data.id is a property and no key gives the id, it goes beside data.
	ownID := t.Property("id") != nil
	if ownID && len(t.Key) == 0 {
		member("id", e.ID)
	}
	dst = append(appendName(dst, "data"), '{')
	if !ownID {
		member("id", e.ID)
	}
	for i, p := range t.Properties {
		if _, stored := e.Values[i].(string); stored && p.Type.Scalar == model.Blob {
			member(p.Name, value.BlobOf(e.Values[i]).URI)
		} else {
			dst = value.AppendJSON(appendName(dst, p.Name), p.Type, e.Values[i])
		}
	}
	return append(dst, "}}\n"...)
}
