package graph

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// A foundBlob is a cell that a read has reached and whose conditions hold.
type foundBlob struct {
	value.Blob
	commitID string
	// unchanged says that the caller has these bytes already.
	unchanged bool
}

func (s *Service) findBlob(ctx context.Context, graphID string, p gen.StatBlobParams) (b foundBlob, err error) {
	ifMatch, badMatch := entityTags("If-Match", p.IfMatch)
	ifNoneMatch, badNoneMatch := entityTags("If-None-Match", p.IfNoneMatch)
	if err = cmp.Or(badMatch, badNoneMatch); err != nil {
		return b, err
	}
	cell := gen.Selector{Entity: p.Entity, Type: p.Type, Id: p.Id, Property: p.Property}
	err = s.graphs[graphID].withState(ctx, p.Branch, p.Snapshot, func(state *store.Snapshot) (err error) {
		b.commitID = state.Commit.ID
		b.Blob, err = state.Blob(ctx, cell)
		return err
	})
	// The conditions of a redirected request are for whoever has the bytes.
	if err != nil || b.External() {
		return b, err
	}
	b.unchanged = slices.ContainsFunc(ifNoneMatch, func(tag string) bool {
		return tag == "*" || strings.TrimPrefix(tag, "W/") == b.ETag()
	})
	return b, store.CheckIfMatch(ifMatch, b.Value())
}

// StatBlob describes a Blob without reading its bytes.
func (s *Service) StatBlob(ctx context.Context, req gen.StatBlobRequestObject) (gen.StatBlobResponseObject, error) {
	b, err := s.findBlob(ctx, req.GraphId, req.Params)
	switch {
	case err != nil:
		return nil, err
	case b.External():
		headers := gen.StatBlob302ResponseHeaders{Location: b.URI, LockstepSnapshotId: b.commitID}
		return gen.StatBlob302Response{Headers: headers}, nil
	case b.unchanged:
		headers := gen.BlobUnchangedResponseHeaders{ETag: b.ETag(), LockstepSnapshotId: b.commitID}
		return gen.StatBlob304Response{Headers: headers}, nil
	}
	return gen.StatBlob200Response{Headers: gen.StatBlob200ResponseHeaders{
		AcceptRanges: "bytes", ContentLength: b.Size, ETag: b.ETag(), LockstepSnapshotId: b.commitID,
	}}, nil
}

// GetBlob gives a managed Blob or one range of it, and redirects to an external one.
func (s *Service) GetBlob(ctx context.Context, req gen.GetBlobRequestObject) (gen.GetBlobResponseObject, error) {
	p := req.Params
	b, err := s.findBlob(ctx, req.GraphId, gen.StatBlobParams{
		Entity: p.Entity, Type: p.Type, Id: p.Id, Property: p.Property,
		Branch: p.Branch, Snapshot: p.Snapshot, IfMatch: p.IfMatch, IfNoneMatch: p.IfNoneMatch,
	})
	switch {
	case err != nil:
		return nil, err
	case b.External():
		headers := gen.GetBlob302ResponseHeaders{Location: b.URI, LockstepSnapshotId: b.commitID}
		return gen.GetBlob302Response{Headers: headers}, nil
	case b.unchanged:
		headers := gen.BlobUnchangedResponseHeaders{ETag: b.ETag(), LockstepSnapshotId: b.commitID}
		return gen.GetBlob304Response{Headers: headers}, nil
	}
	var part *span
	if p.IfRange == nil || *p.IfRange == b.ETag() {
		if part, err = spanOf(orZero(p.Range), b.Size); err != nil {
			return nil, err
		}
	}
	// The driver holds a copy while it reads.
	if err := api.Hold(ctx, 2*int(b.Size)); err != nil {
		return nil, err
	}
	content, err := s.graphs[req.GraphId].Content(ctx, b.Blob)
	if err != nil {
		return nil, err
	}
	if part == nil {
		return gen.GetBlob200ApplicationoctetStreamResponse{
			Body:          bytes.NewReader(content),
			ContentLength: b.Size,
			Headers: gen.GetBlob200ResponseHeaders{
				AcceptRanges: "bytes", ETag: b.ETag(), LockstepSnapshotId: b.commitID,
			},
		}, nil
	}
	content = content[part.first : part.last+1]
	return gen.GetBlob206ApplicationoctetStreamResponse{
		Body:          bytes.NewReader(content),
		ContentLength: int64(len(content)),
		Headers: gen.GetBlob206ResponseHeaders{
			ContentRange: fmt.Sprintf("bytes %d-%d/%d", part.first, part.last, b.Size),
			ETag:         b.ETag(), LockstepSnapshotId: b.commitID,
		},
	}, nil
}

// PutBlob stores the request's body in a cell.
func (s *Service) PutBlob(ctx context.Context, req gen.PutBlobRequestObject) (gen.PutBlobResponseObject, error) {
	content, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	written, err := s.setBlob(ctx, req.GraphId, req.Params, content)
	blob := value.Managed(content)
	written.Kind, written.Size, written.Etag = gen.CellKindManaged, &blob.Size, new(blob.ETag())
	return gen.PutBlob200JSONResponse(written), err
}

// ClearBlob makes a cell null.
func (s *Service) ClearBlob(ctx context.Context, req gen.ClearBlobRequestObject) (gen.ClearBlobResponseObject, error) {
	written, err := s.setBlob(ctx, req.GraphId, gen.PutBlobParams(req.Params), nil)
	written.Kind = gen.CellKindNull
	return gen.ClearBlob200JSONResponse(written), err
}

func (s *Service) setBlob(
	ctx context.Context, graphID string, p gen.PutBlobParams, v value.Value,
) (gen.BlobWrite, error) {
	if p.LockstepIfGraphCommit != nil {
		return gen.BlobWrite{}, errIgnoredHead
	}
	ifMatch, err := entityTags("If-Match", p.IfMatch)
	if err != nil {
		return gen.BlobWrite{}, err
	}
	cell := gen.Selector{Entity: p.Entity, Type: p.Type, Id: p.Id, Property: p.Property}
	w, err := s.graphs[graphID].SetBlob(ctx, writeTo(ctx, orMain(p.Branch)), cell, v, ifMatch)
	return gen.BlobWrite{Selector: cell, Branch: w.Branch, Commit: orNull(w.Commit), ActorId: actorOf(ctx)}, err
}
