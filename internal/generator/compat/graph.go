package compat

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/generator/compile"
	"github.com/lockstep/lockstep/internal/generator/model"
)

type value = compile.Value

// A pair is one place in the old version and the new. Each is compared once,
// however many tools reach it.
type pair struct {
	pairKey
	graph    *graph
	findings []finding
	edges    []edge
	parents  []*pair
	// differs is true when the pair, or one that it leads to, has findings.
	differs bool
	// walk is the last report that passed through it.
	walk int
}

type pairKey struct {
	was, is value
	// input is true for requests, which may only widen; results may only narrow.
	input bool
	// byRoute is true for what HTTP clients send, where no default is filled in.
	byRoute bool
	// branch is true for alternatives, whose null belongs to the choice.
	branch bool
	under  duty
}

// A duty is what a schema does for the one around it, which decides the changes that break.
type duty uint8

const (
	describing   duty = iota
	constraining      // a value that is described elsewhere, so that a new member is a new limit
	deciding          // as not and if do, so that letting in more can refuse more
)

// A finding is a change at a pair, or one step below it.
type finding struct {
	breaking   bool
	step, text string
}

// An edge leads to a member (".name"), the items ("[]") or an alternative ("").
type edge struct {
	step string
	to   *pair
}

type graph struct {
	pairs   map[pairKey]*pair
	pending []*pair
	walks   int
	// anything stands in for a schema that one version lacks.
	anything *model.Schema
}

func (g *graph) pair(key pairKey) *pair {
	if g.pairs[key] == nil {
		g.pairs[key] = &pair{pairKey: key, graph: g}
		g.pending = append(g.pending, g.pairs[key])
	}
	return g.pairs[key]
}

// visit has the values at a step compared.
func (p *pair) visit(step string, was, is value, under duty) {
	if was.IsAny() && is.IsAny() && was.Made == nil && is.Made == nil {
		return
	}
	to := p.graph.pair(pairKey{was, is, p.input, p.byRoute, step == "" && under == describing, max(p.under, under)})
	p.edges, to.parents = append(p.edges, edge{step, to}), append(to.parents, p)
	if to.differs {
		p.markDifferent()
	}
}

func (p *pair) report(breaking bool, step, format string, args ...any) {
	p.findings = append(p.findings, finding{breaking || p.under == deciding, step, fmt.Sprintf(format, args...)})
	p.markDifferent()
}

func (p *pair) markDifferent() {
	for queue := []*pair{p}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !next.differs {
			next.differs, queue = true, append(queue, next.parents...)
		}
	}
}

// compare calls report with each change between two values. It goes breadth
// first, so that a schema which is reached in many ways is reported once, by its
// shortest path.
func (g *graph) compare(key pairKey, report func(path string, f finding)) {
	root := g.pair(key)
	for ; len(g.pending) > 0; g.pending = g.pending[1:] {
		g.pending[0].compare()
	}
	g.walks++
	root.walk = g.walks
	// Here the step of an edge is the whole way from the root.
	for queue := []edge{{to: root}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for _, f := range at.to.findings {
			report(strings.TrimPrefix(at.step+f.step, "."), f)
		}
		for _, e := range at.to.edges {
			if e.to.differs && (e.to.walk != g.walks || len(e.to.edges) == 0) {
				e.to.walk, queue = g.walks, append(queue, edge{at.step + e.step, e.to})
			}
		}
	}
}
