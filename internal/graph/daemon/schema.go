package daemon

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/graph/gq"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

func schemaCommand() *cobra.Command {
	var allowDataLoss bool
	run := func(cmd *cobra.Command, cfg config, _ []string) error {
		return forEachGraph(cfg, func(def graph.Definition) error {
			return changeSchema(cmd, def, cmd.Name() == "apply", allowDataLoss)
		})
	}
	plan := graphsCommand("plan", "Print what the .pg files would change, and change nothing", 0, run)
	apply := graphsCommand("apply", "Give the graphs the schemas of their .pg files, even while served", 0, run)
	apply.Flags().BoolVar(&allowDataLoss, "allow-data-loss", false, "also drop types and properties")
	cmd := &cobra.Command{Use: "schema", Short: "Change the schemas of graphs that exist", Args: cobra.NoArgs}
	cmd.AddCommand(plan, apply)
	return cmd
}

func changeSchema(cmd *cobra.Command, def graph.Definition, apply, allowDataLoss bool) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	next, err := def.ReadSchema()
	if err != nil {
		return err
	}
	files, err := gq.ReadFiles(def.Queries)
	if err != nil {
		return err
	}
	err = withGraph(ctx, def, apply, func(g *store.Graph) (err error) {
		old := g.Schema()
		var plan store.Plan
		var commit *store.Commit
		if apply {
			plan, commit, err = g.ApplySchema(ctx, next.Source, allowDataLoss)
		} else {
			plan, err = g.PlanSchema(ctx, next.Source)
		}
		if err != nil {
			return err
		}
		if len(plan.Steps)+len(plan.Refusals) == 0 {
			fmt.Fprintf(out, "%s: no changes\n", def.ID)
			return nil
		}
		fmt.Fprintf(out, "%s:\n", def.ID)
		for _, step := range plan.Steps {
			fmt.Fprintf(out, "  %s\n", step)
		}
		for _, refusal := range plan.Refusals {
			fmt.Fprintf(out, "  refused: %s\n", refusal)
		}
		printBrokenQueries(out, files, old, next)
		switch {
		case len(plan.Refusals) > 0:
			return errors.New("the change is refused whole")
		case commit != nil:
			fmt.Fprintf(out, "  applied in commit %s\n", commit.ID)
		case apply:
			return errors.New("nothing was changed, as a step loses data; --allow-data-loss permits that")
		case plan.LosesData:
			fmt.Fprintln(out, "  apply needs --allow-data-loss")
		}
		return nil
	})
	if !errors.Is(err, errNotCreated) {
		return err
	}
	if len(next.Warnings) > 0 { // these block a new graph
		return fmt.Errorf("%s:%w", def.Schema, &next.Warnings[0])
	}
	_, err = fmt.Fprintf(out, "%s: not created yet; graphd creates it when it starts\n", def.ID)
	return err
}

func printBrokenQueries(out io.Writer, files []gq.File, old, next *model.Schema) {
	before := gq.NewCompiler(old).Catalog(files).Problems
	for _, p := range gq.NewCompiler(next).Catalog(files).Problems {
		switch {
		case p.Query == "":
		case slices.ContainsFunc(before, func(other gq.Problem) bool { return other.Query == p.Query }):
			fmt.Fprintf(out, "  stored query %s still does not compile: %s\n", p.Query, p.Message)
		default:
			fmt.Fprintf(out, "  stored query %s stops compiling: %s\n", p.Query, p.Message)
		}
	}
}
