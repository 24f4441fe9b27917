package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// CopyTo creates in another database a graph with all of this one: its history, ids,
// held commits and the key of its tokens. It copies one state, even under writes. The
// copy appears only once every branch has the same digest in both, and CopyTo returns
// those digests by branch. progress is told the rows copied so far.
func (g *Graph) CopyTo(ctx context.Context, to Database, progress func(rows int64)) (map[string]string, error) {
	if exists, err := to.Exists(ctx); exists || err != nil {
		return nil, fmt.Errorf("%s: %w", to, cmp.Or(err, errExists))
	}
	original, err := borrow(ctx, g.reading, func(from *conn) (original map[string]string) {
		from.bePatient(from)
		h := g.latestSchemas(from)
		fail(to.create(ctx, func(c *conn) {
			copyGraph(from, c, h, progress)
			original = digests(from, h.current())
			if copied := digests(c, h.current()); !maps.Equal(copied, original) {
				fail(fmt.Errorf("the copy's branches have the digests %v, and the original's %v", copied, original))
			}
		}))
		return original
	})
	if e, ok := errors.AsType[*Error](err); ok && e.Cause != nil {
		err = e.Cause // which says more, and the fault may be of either database
	}
	return original, err
}

func copyGraph(from, to *conn, h *schemaHistory, progress func(rows int64)) {
	var done int64
	// copyRows inserts what a SELECT gives. first is the placeholder of the first column.
	copyRows := func(selection, into, first string) {
		for batch := range batches(from, selection, nil, batchSize) {
			width := len(batch[0])
			form := "(" + first + strings.Repeat(", ?", width-1) + ")"
			for rows := range inBatches(batch, width) {
				to.exec("INSERT INTO "+into+" VALUES "+repeat(form, len(rows)), slices.Concat(rows...)...)
			}
			done += int64(len(batch))
			progress(done)
		}
	}
	to.bePatient(to)
	layOutHistory(to)
	for _, t := range historyTables {
		copyRows("SELECT * FROM "+t.name, t.name, "?")
	}
	// A table has a column for every property that its type has ever had, and the
	// indexes that it had last.
	last, fields := make([]*model.EntityType, h.typeCount()), map[int][]string{}
	for _, schema := range h.schemas {
		for _, t := range schema.Types {
			alterTable(to, last[t.Number], t)
			last[t.Number] = t
			for _, p := range stored(t) {
				fields[t.Number] = append(fields[t.Number], column(t, p))
			}
		}
	}
	for n, t := range last {
		slices.Sort(fields[n])
		list := ", row, segment, born, " + strings.Join(slices.Compact(fields[n]), ", ")
		copyRows("SELECT nullif(died, "+from.alive+")"+list+" FROM "+table(t),
			table(t)+" (died"+list+")", "coalesce(?, "+to.alive+")")
		to.copied(to, table(t))
		to.grew(to, table(t))
		alterIndexes(to, nil, t) // which are quickest to build last
	}
}

// digests returns, by branch, a SHA-256 of its head commit and of all its entities.
func digests(c *conn, schema *model.Schema) map[string]string {
	digests := map[string]string{}
	for _, b := range collect(c, readBranch, selectBranches) {
		sum := sha256.New()
		fail(json.MarshalWrite(sum, b.BranchDetail))
		for _, t := range schema.Types {
			b.head.view.export(sum, t, func(use func(*conn)) { use(c) })
		}
		digests[b.Name] = fmt.Sprintf("%x", sum.Sum(nil))
	}
	return digests
}
