// Package agree runs the same calls down two paths to one server, and compares
// the answers. Finding nothing to compare is a failure, never good news.
package agree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/remote/client"
	"github.com/lockstep/lockstep/internal/remote/toollist"
)

// A Side is one path to the server.
type Side struct {
	Name   string
	Client interface {
		Tools() []toollist.Tool
		Call(ctx context.Context, tool string, arguments any) (*client.Result, error)
	}
}

// A Check compares two sides.
type Check struct {
	Sides [2]Side
	// Write lets writes run, once on each side.
	Write bool
	// Schemas, if set, holds the document's definitions. When the first side is
	// the routes, answers are then checked against their full schemas.
	Schemas *schema.Set
}

// A Verdict is what became of one call, as a report words it.
type Verdict string

// The verdicts.
const (
	Agree   Verdict = "agree"
	Differ  Verdict = "DIFFER"
	Skipped Verdict = "skipped"
)

// An Outcome is the finding on one call.
type Outcome struct {
	Verdict Verdict
	// Matched is the most values that one selector matched on one side.
	Matched int
	// Reasons explains any verdict but Agree, a line to each.
	Reasons []string
}

// Report writes the verdict beside a title, and under it the first reasons.
func (o Outcome) Report(w io.Writer, title string) {
	const most = 20
	fmt.Fprintf(w, "%-8s %s\n", o.Verdict, title)
	for _, reason := range o.Reasons[:min(len(o.Reasons), most)] {
		fmt.Fprintf(w, "%8s %s\n", "", reason)
	}
	if more := len(o.Reasons) - most; more > 0 {
		fmt.Fprintf(w, "%8s and %d more\n", "", more)
	}
}

// Run makes one call on both sides.
func (c Check) Run(ctx context.Context, call Call) Outcome {
	if !c.Write && c.writes(call.Tool) {
		return Outcome{Verdict: Skipped, Reasons: []string{call.Tool + " is a write, which runs only with --write"}}
	}
	var out Outcome
	var results [2]*client.Result
	var values [2]any
	for i, side := range c.Sides {
		var err error
		if results[i], values[i], err = ask(ctx, side, call); err != nil {
			out.Reasons = append(out.Reasons, fmt.Sprintf("%s: %v", side.Name, err))
		}
	}
	if out.Reasons == nil {
		if call.Status != 0 {
			dropUnshared(results[0].Route, values)
		}
		out = c.compare(call, values)
		if out.Reasons != nil && call.Compare == nil {
			out.Reasons = append(omissionNote(results[0].Route), out.Reasons...)
		}
		if c.Schemas != nil {
			out.Reasons = append(out.Reasons, c.checkSchemas(results)...)
		}
	}
	out.Verdict = Agree
	if out.Reasons != nil {
		out.Verdict = Differ
	}
	return out
}

// writes reports whether either side takes the tool for a write.
func (c Check) writes(tool string) bool {
	return slices.ContainsFunc(slices.Concat(c.Sides[0].Client.Tools(), c.Sides[1].Client.Tools()),
		func(t toollist.Tool) bool { return t.Name == tool && !t.ReadOnly })
}

// ask returns one side's answer and its value, if it is the kind expected.
func ask(ctx context.Context, side Side, call Call) (*client.Result, any, error) {
	result, err := side.Client.Call(ctx, call.Tool, call.Arguments)
	refusal, refused := errors.AsType[*client.RefusalError](err)
	switch {
	case refused && call.Status != 0 && refusal.Status == call.Status:
		value, err := jsonval.Decode([]byte(refusal.Result.Text()))
		if body, ok := jsonval.At(value, "/error"); ok && refusal.Code != "" {
			// The message is for people, and names inputs as each path spells them.
			delete(body.(map[string]any), "error")
		}
		return refusal.Result, value, err
	case err != nil:
		return nil, nil, err
	case call.Status != 0:
		return nil, nil, fmt.Errorf("%s succeeded, and the file expects status %d", call.Tool, call.Status)
	case result.Structured != nil:
		value, err := jsonval.Decode(result.Structured)
		return result, value, err
	}
	whole, err := jsonval.Decode(result.Raw)
	content, _ := jsonval.At(whole, "/content")
	return result, map[string]any{"content": content}, err
}

// dropUnshared takes out of two refusals what only one path can carry: the note
// on a write's effects, which whoever made the result added, and the body of a
// HEAD. Routed is nil unless a route sent the first.
func dropUnshared(routed *client.Response, refusals [2]any) {
	for _, refusal := range refusals {
		members, _ := refusal.(map[string]any)
		delete(members, "effects")
		if routed != nil && routed.Operation.Method == http.MethodHead {
			delete(members, "error")
		}
	}
}

func (c Check) compare(call Call, values [2]any) (out Outcome) {
	d := differ{sides: [2]string{c.Sides[0].Name, c.Sides[1].Name}, unordered: call.Unordered}
	for _, selector := range call.Compare {
		n := max(matches(values[0], selector), matches(values[1], selector))
		if n == 0 && !slices.Contains(call.Empty, selector) {
			d.say(selector, "matches nothing on either side; if that is right, list it under empty")
		}
		out.Matched = max(out.Matched, n)
	}
	for _, selector := range call.Empty {
		for i, v := range values {
			if n := matches(v, selector); n > 0 {
				d.say(selector, "the file expects nothing, and %s has %d", d.sides[i], n)
			}
		}
	}
	for i := range values {
		if len(call.Compare) > 0 {
			values[i], _ = pick(values[i], call.Compare)
		}
		if call.Unordered {
			sortArrays(values[i])
		}
	}
	d.values("", values[0], values[1])
	out.Reasons = d.lines
	return out
}
