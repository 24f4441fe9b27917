package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/base/suggest"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// blobProperty returns the type and the property that a selector names.
func blobProperty(schema *model.Schema, cell gen.Selector) (*model.EntityType, *model.Property) {
	kind := model.Kind(cell.Entity)
	t := schema.Lookup(kind, cell.Type)
	if t == nil {
		refuse("unknown %s type %q%s", kind, cell.Type, suggest.Hint(cell.Type, schema.Names(kind)))
	}
	p := t.Property(cell.Property)
	if p == nil {
		refuse("%s has no property %q%s", t.Name, cell.Property, suggest.Hint(cell.Property, t.PropertyNames()))
	} else if p.Type.Scalar != model.Blob {
		refuse("%s.%s is %s, not a Blob", t.Name, p.Name, p.Type)
	}
	return t, p
}

func (v view) cell(c *conn, t *model.EntityType, id string, p *model.Property) value.Value {
	found, _ := v.lookup(c, t, []string{id}) // one always fits
	if found[id] == nil {
		fail(errorf(NotFound, "there is no %s %q", t.Name, id))
	}
	return found[id].Values[p.Index]
}

// Blob describes a cell. A missing entity or a null cell is [NotFound].
func (s *Snapshot) Blob(ctx context.Context, cell gen.Selector) (value.Blob, error) {
	return borrow(ctx, s.withRows, func(c *conn) value.Blob {
		t, p := blobProperty(s.schema, cell)
		v := s.view.cell(c, t, cell.Id, p)
		if v == nil {
			fail(errorf(NotFound, "%s of %s %q is null", p.Name, t.Name, cell.Id))
		}
		return value.BlobOf(v)
	})
}

// Content returns the bytes of a managed Blob, checked against its digest.
func (g *Graph) Content(ctx context.Context, blob value.Blob) ([]byte, error) {
	return borrow(ctx, g.withReader, func(c *conn) []byte { return content(c, blob) })
}

func content(c *conn, blob value.Blob) []byte {
	row := one(c, slices.Clone, "SELECT content FROM blobs WHERE digest = ?", blob.Digest)
	if row == nil {
		fail(errorf(NotFound, "the blob went with a commit that was dropped or a branch that was deleted"))
	}
	found, _ := row[0].([]byte)
	if value.Managed(found) != blob {
		fail(fmt.Errorf("%w: blob %s does not match its digest", errDamaged, blob.Digest))
	}
	return found
}

// keep stores content, once for all the cells that hold it, and returns such a cell. Any
// commit that has the cell descends from one that uploaded it, so those keep it alive.
func (tx *Tx) keep(content []byte) value.Value {
	blob := value.Managed(content)
	tx.next.size += blob.Size
	tx.c.exec("INSERT INTO blobs VALUES (?, ?) ON CONFLICT DO NOTHING", blob.Digest, content)
	tx.c.exec("INSERT INTO uploads VALUES (?, ?) ON CONFLICT DO NOTHING", tx.next.Commit.Version, blob.Digest)
	return blob.Value()
}

// SetBlob gives a cell the bytes v, or null. ifMatch is nil, or "*" alone for any value
// but null, or quoted strong tags.
func (g *Graph) SetBlob(
	ctx context.Context, opts WriteOptions, cell gen.Selector, v value.Value, ifMatch []string,
) (Written, error) {
	return g.Write(ctx, opts, func(tx *Tx) error {
		t, p := blobProperty(tx.schema, cell)
		if v == nil && !p.Type.Nullable {
			refuse("%s.%s is not nullable and cannot be cleared", t.Name, p.Name)
		}
		fail(CheckIfMatch(ifMatch, tx.next.view.cell(tx.c, t, cell.Id, p)))
		return tx.Update(t, map[*model.Property]value.Value{p: v}, cell.Id)
	})
}

// CheckIfMatch refuses a cell that does not match. ifMatch is as for [Graph.SetBlob].
func CheckIfMatch(ifMatch []string, cell value.Value) error {
	etag := value.BlobOf(cell).ETag()
	matches := slices.Contains(ifMatch, "*") || etag != "" && slices.Contains(ifMatch, etag)
	if ifMatch == nil || cell != nil && matches {
		return nil
	}
	return errorf(PreconditionFailed, "the blob does not match If-Match").
		with("blob_precondition_failure", gen.BlobPreconditionFailure{CurrentEtag: etag})
}
