package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/model"
)

// MergeOptions describe a merge.
type MergeOptions struct {
	Source, Target, Actor string
	// DryRun finds the outcome or the conflicts and writes nothing. AsCommit
	// makes a proposal.
	DryRun, AsCommit bool
	// ConflictBytes is about the most JSON that the list of conflicts may take, or zero
	// for that of a page.
	ConflictBytes int
}

// sides are two branches and the state that their heads come from.
type sides struct {
	source, target *branch
	base           *origin
}

func findSides(c *conn, source, target string) sides {
	from, into := knownBranch(c, source), knownBranch(c, target)
	return sides{from, into, originOf(mergeBases(c, []*Snapshot{from.head}, into.head)...)}
}

// MergeBase returns the newest commit that both heads descend from.
func (g *Graph) MergeBase(ctx context.Context, source, target string) (gen.MergeBase, error) {
	return borrow(ctx, g.reading, func(c *conn) gen.MergeBase {
		s := findSides(c, source, target)
		return gen.MergeBase{
			Source: s.source.Name, SourceCommitId: s.source.Head.ID,
			Target: s.target.Name, TargetCommitId: s.target.Head.ID, MergeBase: s.base.newest().Commit,
		}
	})
}

// Merge merges Source into Target, or is a [Conflict]. The commit is
// nil for a dry run and when the target is up to date.
func (g *Graph) Merge(ctx context.Context, opts MergeOptions) (gen.MergeOutcome, *Commit, error) {
	if opts.DryRun {
		// A dry run needs the writer to check constraints, and only a reader's rights.
		// With one at a time in the queue, no number of them holds up a write for long.
		if err := g.dryRun.Acquire(ctx, 1); err != nil {
			return "", nil, err
		}
		defer g.dryRun.Release(1)
	}
	outcome := gen.MergeOutcomeMerged
	commit, err := borrow(ctx, g.writing, func(c *conn) *Commit {
		if cmp.Or(opts.Source, Main) == cmp.Or(opts.Target, Main) {
			refuse("branch %q cannot be merged into itself", cmp.Or(opts.Source, Main))
		}
		s := findSides(c, opts.Source, opts.Target)
		switch s.base.newest().Commit.ID {
		case s.source.Head.ID:
			outcome = gen.MergeOutcomeAlreadyUpToDate
			return nil
		case s.target.Head.ID:
			outcome = gen.MergeOutcomeFastForward
			if opts.DryRun {
				return nil // the result would be the source's head, which is sound
			}
		}
		return g.merge(c, s, opts)
	})
	return outcome, commit, err
}

func (g *Graph) merge(c *conn, s sides, opts MergeOptions) *Commit {
	kind := Published
	if opts.AsCommit {
		kind = Unpublished
	}
	incoming := compare(c, s.base, s.source.head)
	tx := g.begin(c, s.target, s.target.head, opts.Actor, kind)
	tx.next.Commit.MergedParent, tx.next.merged = s.source.Head.ID, s.source.Head.Version
	if len(s.base.commits) == 1 {
		tx.next.base = s.base.newest().Commit.Version
	}
	conflicts := tx.replay(incoming)
	tx.check(func(v *Violation) { conflicts = append(conflicts, v) })
	if len(conflicts) > 0 {
		fail(mergeRefusal(s, conflicts, opts.ConflictBytes))
	}
	if opts.DryRun {
		c.undo = true
		return nil
	}
	return tx.finish()
}

// replay makes m's changes where the entity is still as m found it, and returns
// those that clash with another change.
func (tx *Tx) replay(m comparison) (conflicts []*Violation) {
	for _, t := range tx.schema.Types {
		lookup := func(batch []difference) (map[string]*row, bool) {
			ids := make([]string, len(batch))
			for i, d := range batch {
				ids[i] = d.id
			}
			return tx.next.view.lookup(tx.c, t, ids)
		}
		for differences := range m.differences(tx.c, t, "", batchSize) {
			for batch, current := range inFittingBatches(differences, lookup) {
				var edits []edit
				for _, d := range batch {
					if ours := current[d.id].entity(); d.before.is(ours) {
						edits = append(edits, edit{current[d.id], d.after.entity})
					} else if !d.after.is(ours) {
						conflicts = append(conflicts, d.clash(t, ours))
					}
				}
				tx.applyWithoutCascade(t, edits)
			}
		}
	}
	return conflicts
}

// clash describes how the source's change conflicts with the target's state.
func (d difference) clash(t *model.EntityType, ours *Entity) *Violation {
	switch {
	case d.before.entity == nil:
		return violation(divergentInsert, t, d.id, "both branches created it, differently")
	case d.after.entity == nil:
		return violation(deleteVsUpdate, t, d.id, "the source deleted it and the target changed it")
	case ours == nil:
		return violation(deleteVsUpdate, t, d.id, "the source changed it and the target deleted it")
	}
	return violation(divergentUpdate, t, d.id, "both branches changed it, differently")
}

// mergeRefusal lists the first conflicts in diff order, and counts them all.
func mergeRefusal(s sides, conflicts []*Violation, bytes int) error {
	order := func(a, b *Violation) int {
		nodesFirst := cmp.Compare(b.EntityKind, a.EntityKind)
		return cmp.Or(nodesFirst, cmp.Compare(a.Type, b.Type), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Kind, b.Kind))
	}
	slices.SortStableFunc(conflicts, order)
	conflicts = slices.CompactFunc(conflicts, func(a, b *Violation) bool { return order(a, b) == 0 })
	e := errorf(Conflict, "%q cannot be merged into %q; conflict 1 of %d: %s",
		s.source.Name, s.target.Name, len(conflicts), conflicts[0].Message)

	r := Page{Bytes: bytes}.room(len(conflicts), 0)
	listed := slices.IndexFunc(conflicts, func(v *Violation) bool {
		if len(v.ID) > r.whole {
			v.ID = "" // the message has its start
		}
		return !r.take(deltaOverhead + len(v.Type) + len(v.ID) + len(v.Message))
	})
	if listed < 0 {
		return e.with("merge_conflicts", conflicts)
	}
	e.Message += fmt.Sprintf("; the first %d are listed: settle them and merge again to see the next", listed)
	return e.with("merge_conflicts", conflicts[:listed]).with("merge_conflicts_left_out", len(conflicts)-listed)
}
