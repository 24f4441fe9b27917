package graph

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/gen"
	"github.com/lockstep/lockstep/internal/graph/gq"
	"github.com/lockstep/lockstep/internal/graph/gq/syntax"
	"github.com/lockstep/lockstep/internal/graph/store"
)

// A statement calls what its route calls, so the two share their logic and
// their policy action.

// checkStatement refuses what a statement cannot take.
func checkStatement(st *syntax.Statement, in request) error {
	takesBranch := st.Verb == syntax.ExplainQuery || st.Verb == syntax.ExplainCSV || st.Verb == syntax.LoadCSV
	var extra string
	switch {
	case in.name != nil:
		extra = "name"
	case in.params != nil:
		extra = "params"
	case in.ifHead != nil:
		extra = "commit condition"
	case in.branch != nil && !takesBranch:
		extra = "branch"
	case in.snapshot != nil && st.Verb != syntax.ExplainQuery:
		extra = "snapshot"
	default:
		return nil
	}
	return api.Errorf(api.BadRequest, "this statement takes no %s beside it", extra)
}

func (g *graph) readStatement(ctx context.Context, st *syntax.Statement, in request) (gen.Read, error) {
	if st.Writes() {
		return gen.Read{}, errIsWrite
	}
	switch err := checkStatement(st, in); {
	case err != nil:
		return gen.Read{}, err
	case st.Verb == syntax.BranchList:
		return g.listStatement(ctx)
	case st.Verb == syntax.BranchDiff:
		return g.diffStatement(ctx, st)
	case st.Verb == syntax.MergeBase:
		base, err := g.mergeBase(ctx, st.Branch, st.Into)
		if err != nil {
			return gen.Read{}, err
		}
		return table("branch merge-base",
			[]string{"merge_base", "source_commit_id", "target_commit_id", "source", "target", "merge_base_commit_id"},
			row{base.MergeBase.ID, base.SourceCommitId, base.TargetCommitId, st.Branch, st.Into, base.MergeBase.ID})
	case st.Verb == syntax.BranchMerge:
		merged, err := g.merge(ctx, mergeOptions(st))
		if err != nil {
			return gen.Read{}, err
		}
		return table("branch merge", []string{"outcome", "source", "target"},
			row{merged.Outcome, merged.Source, merged.Target})
	}
	var state *store.Snapshot
	err := g.withState(ctx, in.branch, in.snapshot, func(s *store.Snapshot) error {
		state = s
		return nil
	})
	if err != nil {
		return gen.Read{}, err
	}
	if st.Verb == syntax.ExplainCSV {
		return g.explainCSV(ctx, st.CSV, in, state)
	}
	lines, err := g.under(state.Schema()).compiler.Explain(st.Query)
	if err != nil {
		return gen.Read{}, err
	}
	var steps []row
	for i, line := range lines {
		steps = append(steps, row{i + 1, line.Kind, line.Detail})
	}
	return explanation(st.Query.Name.Text, in, state, steps...)
}

func explanation(name string, in request, state *store.Snapshot, steps ...row) (gen.Read, error) {
	read, err := table(name, []string{"step", "node", "detail"}, steps...)
	return readOf(name, &gq.Result{Columns: read.Columns, Rows: read.Rows}, in, state), err
}

func (g *graph) listStatement(ctx context.Context) (gen.Read, error) {
	if err := api.Authorize(ctx, graphWide(gen.ActionRead)); err != nil {
		return gen.Read{}, err
	}
	branches, err := g.Branches(ctx)
	if err != nil {
		return gen.Read{}, err
	}
	rows := each(branches, func(b gen.BranchDetail) row { return row{b.Name} })
	return table("branch list", []string{"name"}, rows...)
}

func (g *graph) diffStatement(ctx context.Context, st *syntax.Statement) (gen.Read, error) {
	page := pageOf(ctx, st.Limit, st.PageToken)
	diff, err := g.diffBranch(ctx, st.Branch, st.Into, store.Filter{}, page)
	if err != nil {
		return gen.Read{}, err
	}
	columns := []string{"kind", "type", "id", "op", "before", "after"}
	read, err := table("branch diff", columns, each(diff.Changes, func(d gen.Delta) row {
		return row{d.Kind, d.Type.Name, d.Id, d.Op, d.Before, d.After}
	})...)
	read.Page = &gen.ReadPage{NextPageToken: optional(diff.NextPageToken)}
	return read, err
}

func mergeOptions(st *syntax.Statement) store.MergeOptions {
	return store.MergeOptions{Source: st.Branch, Target: st.Into, DryRun: st.DryRun, AsCommit: st.AsCommit}
}

func (g *graph) writeStatement(ctx context.Context, st *syntax.Statement, in request) (gen.Change, error) {
	if !st.Writes() {
		return gen.Change{}, errIsRead
	}
	done := func(kind gen.OutcomeKind, branch string, commit *store.Commit) gen.Change {
		change := changeOf(ctx, string(st.Verb), store.Written{Branch: branch, Commit: commit})
		change.Outcome = &gen.Outcome{Kind: kind}
		return change
	}
	switch err := checkStatement(st, in); {
	case err != nil:
		return gen.Change{}, err
	case st.Verb == syntax.BranchCreate:
		_, err := g.createBranch(ctx, gen.BranchInput{Name: st.Branch, From: st.From, FromCommit: st.Commit})
		return done(gen.OutcomeKindCreated, st.Branch, nil), err
	case st.Verb == syntax.BranchDelete:
		err := api.Authorize(ctx, onTarget(gen.ActionBranchDelete, st.Branch))
		if err == nil {
			err = g.DeleteBranch(ctx, st.Branch)
		}
		return done(gen.OutcomeKindDeleted, st.Branch, nil), err
	case st.Verb == syntax.BranchMerge:
		merged, err := g.merge(ctx, mergeOptions(st))
		change := done(gen.OutcomeKindMerged, merged.Target, nil)
		change.Commit, change.Outcome.Merge = merged.Commit, &merged.Outcome
		return change, err
	case st.Verb == syntax.CommitPublish:
		commit, err := g.publish(ctx, *st.Commit)
		return done(gen.OutcomeKindPublished, commit.Branch, &commit), err
	case st.Verb == syntax.CommitDrop:
		target, err := g.drop(ctx, *st.Commit)
		return done(gen.OutcomeKindDropped, target, nil), err
	}
	return g.loadCSV(ctx, st.CSV, in)
}

// A row holds a value for each column.
type row []any

// table returns the answer of a statement that reads no one commit. Each row is an
// object whose members are in column order.
func table(name string, columns []string, rows ...row) (gen.Read, error) {
	records := make([]gen.Record, len(rows))
	for i, r := range rows {
		record := []byte{'{'}
		for j, column := range columns {
			cell, err := json.Marshal(r[j], json.Deterministic(true))
			if err != nil {
				return gen.Read{}, err
			}
			record = fmt.Appendf(record, "%q:%s,", column, cell)
		}
		record[len(record)-1] = '}'
		records[i] = record
	}
	return gen.Read{QueryName: name, Columns: columns, Rows: records, RowCount: len(records)}, nil
}
