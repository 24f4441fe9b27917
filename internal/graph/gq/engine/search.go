package engine

import (
	"iter"
	"maps"
	"math"
	"sync"

	"github.com/lockstep/lockstep/internal/graph/gq/check"
	"github.com/lockstep/lockstep/internal/graph/gq/plan"
	"github.com/lockstep/lockstep/internal/graph/gq/text"
	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// maxFuzzyBytes bounds the query of fuzzy, each term of which is compared with
// every term of the text.
const maxFuzzyBytes = 1024

// A search is a search or ranking call, with the request's values.
type search struct {
	// query is that of a text call, and hits looks it up in the index, once.
	query *text.Query
	hits  func() *text.Hits
	// target is the vector of nearest, or empty for null.
	target []float32
	// places holds the rank of each node that an arm of rrf kept.
	places map[string]int64
	// k is that of rrf.
	k float64
}

// prepare checks a call's arguments, and does what it needs before the rows come.
func (r *run) prepare(call *check.Expr, read *plan.Read) {
	s := &search{}
	r.searches[call] = s
	switch call.Op {
	case check.Nearest:
		s.target = r.vector(call.Args[1], call.Args[0].Type.Dim)
	case check.RRF:
		s.k = r.setting(call.Args[2])
		for _, arm := range call.Args[:2] {
			r.searches[arm].places = r.rank(read.Arms[arm])
		}
	default:
		s.query = r.textQuery(call)
		s.hits = sync.OnceValue(func() *text.Hits {
			hits := r.index(call.Args[0].Var.Type, call.Args[0].Prop, s.query).Search(r.ctx, s.query)
			r.hold(hits.Bytes())
			return hits
		})
		if call.Op == check.BM25 {
			s.hits() // now, as a scan that needs the scores may hold a connection
		}
	}
}

func (r *run) textQuery(call *check.Expr) *text.Query {
	sought, _ := call.Args[1].Eval(r.in).(string) // null finds nothing
	edits := 0.0
	if call.Op == check.Fuzzy {
		if edits = r.setting(call.Args[2]); len(sought) > maxFuzzyBytes {
			call.Args[1].Fail("the query of fuzzy may have at most %d bytes", maxFuzzyBytes)
		}
	}
	return text.NewQuery(call.Args[0].Prop.Analyzer, sought, int(min(edits, math.MaxInt32)))
}

// setting returns the third argument of fuzzy or rrf. Null gives the default.
func (r *run) setting(e *check.Expr) float64 {
	v := e.Eval(r.in)
	if v == nil {
		v = e.Value
	}
	if value.Float(v) < 0 {
		e.Fail("%s cannot be negative here", e.Text)
	}
	return value.Float(v)
}

func (r *run) vector(given *check.Expr, dim int) []float32 {
	if given.Type.Scalar == model.String {
		given.Fail("nearest needs a Vector(%d), as the server embeds no text; pass a vector, or rank by bm25", dim)
	}
	return value.Floats(given.As(model.Type{Scalar: model.Vector, Dim: dim, Nullable: true}, r.in, given.Text))
}

// rank runs one arm of an rrf, whose last key is the node.
func (r *run) rank(arm *plan.Read) map[string]int64 {
	places, held := map[string]int64{}, r.held
	for i, row := range r.read(arm) {
		places[row.keys[len(row.keys)-1].(string)] = int64(i + 1)
	}
	r.held = held
	return places
}

// listed yields the ids that pass a filter, with their scores if it is about text.
func (r *run) listed(filter *check.Expr) iter.Seq2[string, float64] {
	call := filter
	if filter.Op == check.Ranked {
		call = filter.Args[0]
	}
	if call.Op != check.RRF {
		return r.searches[call].hits().Best()
	}
	kept := map[string]float64{}
	for _, arm := range call.Args[:2] {
		for id := range r.searches[arm].places {
			kept[id] = 0
		}
	}
	return maps.All(kept)
}

func (r *run) evalSearch(e *check.Expr, in row) value.Value {
	first := e.Args[0]
	switch s := r.searches[e]; e.Op {
	case check.Search, check.Fuzzy:
		content, _ := r.eval(first, in).(string)
		return value.Bool(s.query.Matches(content))
	case check.Nearest:
		if v := r.eval(first, in); v != nil && len(s.target) > 0 {
			return value.Distance(v, s.target)
		}
	case check.BM25:
		if score, hasValue := s.hits().Score(in.id(first.Var)); hasValue {
			return score
		}
	case check.RRF:
		score := 0.0
		for _, arm := range e.Args[:2] {
			if place, kept := r.place(arm, in); kept {
				score += 1 / (s.k + float64(place))
			}
		}
		return score
	case check.Place:
		if place, kept := r.place(first, in); kept {
			return place
		}
		return int64(math.MaxInt64)
	case check.Ranked:
		score, hasScore := r.eval(first, in).(float64)
		return value.Bool(hasScore && (score > 0 || first.Op == check.Nearest))
	}
	return nil
}

func (r *run) place(arm *check.Expr, in row) (int64, bool) {
	place, kept := r.searches[arm].places[in.id(arm.Args[0].Var)]
	return place, kept
}
