// Package compat works out what a change to a document does to the agents that
// use its tools, and to the HTTP clients that use its routes.
package compat

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/generator/compile"
)

// A Change is one difference between two versions of an API.
type Change struct {
	// Breaking is true when a caller that worked before may now fail.
	Breaking bool `json:"breaking"`
	// Affects is [Agents] or [HTTPClients].
	Affects string `json:"affects"`
	// Subject is the old name of a tool, or a resource's URI, or a route.
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// The callers that a change may affect.
const (
	Agents      = "agents"
	HTTPClients = "http"
)

// A Version is a compiled document and the groups that a deployment enables.
type Version struct {
	*compile.Result
	Enabled map[string]bool
}

type version struct {
	Version
	operations map[string]*surface.Operation
	offered    []*surface.Tool
	signatures map[string]compile.Signature
}

func index(v Version) *version {
	x := &version{v, map[string]*surface.Operation{}, v.Surface.OfferedTools(v.Enabled), v.Signatures()}
	for _, op := range v.Surface.Operations {
		x.operations[op.ID] = op
	}
	return x
}

func (v *version) routes(t *surface.Tool) string {
	var routes []string
	for _, r := range t.Routes {
		routes = append(routes, v.operations[r.Operation].Method+" "+v.operations[r.Operation].Path)
	}
	return strings.Join(slices.Sorted(slices.Values(routes)), ", ")
}

// anonymous takes the names out of templates, since no request shows them.
func anonymous(templates string) string { return wire.BlankTemplate(templates, "{}") }

type comparison struct {
	before, after    *version
	affects, subject string
	changes          []Change
	values           graph
}

func (c *comparison) report(breaking bool, format string, args ...any) {
	c.changes = append(c.changes, Change{breaking, c.affects, c.subject, fmt.Sprintf(format, args...)})
}

// Compare returns the changes from before to after, the breaking ones first.
func Compare(before, after Version) []Change {
	c := &comparison{before: index(before), after: index(after), affects: Agents}
	c.values = graph{pairs: map[pairKey]*pair{}, anything: after.Model.Of(nil)}
	c.compareTools()
	c.compareResources()
	if was, is := before.Surface.Contract, after.Surface.Contract; was != is {
		c.subject = "x-contract"
		c.report(was != "", "changed from %q to %q", was, is)
	}
	c.compareRoutes()
	slices.SortStableFunc(c.changes, func(a, b Change) int {
		return cmp.Or(pick(b.Breaking, 1, 0)-pick(a.Breaking, 1, 0), cmp.Compare(a.Affects, b.Affects),
			cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(c.changes)
}

func (c *comparison) compareTools() {
	name := func(t *surface.Tool) string { return t.Name }
	gone, added := pairUp(c.before.offered, c.after.offered, name, c.compareTool)
	gone, _ = pairUp(gone, c.after.Surface.Tools, name, func(was, _ *surface.Tool) bool {
		c.subject = was.Name
		c.report(true, "tool removed: its group is now off")
		return true
	})
	routes := func(t *surface.Tool) string {
		return anonymous(pick(slices.Contains(gone, t), c.before, c.after).routes(t))
	}
	removed, added := pairUp(gone, added, routes, c.compareTool)
	for _, t := range removed {
		c.subject = t.Name
		c.report(true, "tool removed")
	}
	for _, t := range added {
		c.subject = t.Name
		c.report(false, "tool added")
	}
}

func (c *comparison) compareTool(was, is *surface.Tool) bool {
	if c.subject = was.Name; was.Name != is.Name {
		c.report(true, "tool renamed to %s", is.Name)
	}
	switch {
	case was.ReadOnly && !is.ReadOnly:
		c.report(true, "a read became a write")
	case is.ReadOnly && !was.ReadOnly:
		c.report(false, "a write became a read")
	case was.Destructive != is.Destructive || was.Idempotent != is.Idempotent || was.OpenWorld != is.OpenWorld:
		c.report(false, "annotations changed")
	}
	if was.Title != is.Title || was.Description != is.Description {
		c.report(false, "description changed")
	}
	if from, to := c.before.routes(was), c.after.routes(is); anonymous(from) != anonymous(to) {
		c.report(false, "route changed from %s to %s", from, to)
	}
	for _, r := range was.Routes {
		c.compareCondition(r, is, len(is.Routes) > len(was.Routes))
	}
	if was.Output != nil && is.Output == nil {
		c.report(true, "output schema removed: a success may now be other than JSON")
	}
	before, after := c.before.signatures[was.Name], c.after.signatures[is.Name]
	c.compareValues(before.Input, after.Input, true, "the input", "argument")
	c.compareValues(before.Output, after.Output, false, "the output", "output field")
	for _, name := range missing(before.Headers, after.Headers) {
		c.report(true, `output field "_headers.%s" removed`, name)
	}
	return true
}

// compareValues reports the changes within a value. Whole and part are the words
// for the value itself and for something within it.
func (c *comparison) compareValues(was, is value, input bool, whole, part string) {
	c.values.compare(pairKey{was: was, is: is, input: input}, func(path string, f finding) {
		c.report(f.breaking, "%s %s", pick(path == "", whole, part+` "`+path+`"`), f.text)
	})
}

// compareCondition looks for a route of the new tool that takes the calls which
// took the old route.
func (c *comparison) compareCondition(was surface.Route, t *surface.Tool, hasGrown bool) {
	i := slices.IndexFunc(t.Routes, func(is surface.Route) bool {
		takes := func(name string) bool {
			return slices.ContainsFunc(was.Arguments, func(a surface.Argument) bool { return a.Name == name })
		}
		return (is.When.Credential == "" || is.When.Credential == was.When.Credential) &&
			len(missing(is.When.Present, was.When.Present)) == 0 && !slices.ContainsFunc(is.When.Absent, takes)
	})
	if i < 0 {
		// Calls that a route no longer takes may have gone to routes added for them.
		c.report(!hasGrown, "the condition of route %s changed", was.Operation)
		return
	}
	is := t.Routes[i]
	if !slices.EqualFunc(was.Fixed, is.Fixed, func(a, b surface.Fixed) bool { return slices.Equal(a.Value, b.Value) }) {
		c.report(false, "fixed values changed")
	}
	from, to := c.before.operations[was.Operation], c.after.operations[is.Operation]
	otherRule := from.ReadOnly == to.ReadOnly && !reflect.DeepEqual(access(from.Rule), access(to.Rule))
	if otherRule || !reflect.DeepEqual(from.Security, to.Security) {
		c.report(false, "access rule changed; check the deployed policies")
	}
}

// access drops from a rule what only locates its values in the request.
func access(r surface.Rule) surface.Rule {
	r.ResourceParam, r.Context = 0, nil
	return r
}

func (c *comparison) compareResources() {
	uris := func(v *version) (found []string) {
		for _, r := range v.Surface.Resources {
			if r.Tool == "" || slices.ContainsFunc(v.offered, func(t *surface.Tool) bool { return t.Name == r.Tool }) {
				found = append(found, r.URI)
			}
		}
		return found
	}
	gone, added := pairUp(uris(c.before), uris(c.after), anonymous, func(_, _ string) bool { return true })
	for _, c.subject = range gone {
		c.report(true, "resource removed")
	}
	for _, c.subject = range added {
		c.report(false, "resource added")
	}
}

// pairUp offers take the elements of these and those whose keys are equal and not
// empty. It returns those that were not taken.
func pairUp[T any](these, those []T, key func(T) string, take func(this, that T) bool) (theseLeft, thoseLeft []T) {
	free, taken := map[string][]int{}, make([]bool, len(those))
	for i, that := range those {
		k := key(that)
		free[k] = append(free[k], i)
	}
	for _, this := range these {
		if k := key(this); k != "" && len(free[k]) > 0 && take(this, those[free[k][0]]) {
			taken[free[k][0]], free[k] = true, free[k][1:]
		} else {
			theseLeft = append(theseLeft, this)
		}
	}
	for i, that := range those {
		if !taken[i] {
			thoseLeft = append(thoseLeft, that)
		}
	}
	return theseLeft, thoseLeft
}

// missing returns the elements of these that are not in those.
func missing(these, those []string) []string {
	sorted := slices.Sorted(slices.Values(those))
	return slices.DeleteFunc(slices.Clone(these), func(s string) bool {
		_, found := slices.BinarySearch(sorted, s)
		return found
	})
}
