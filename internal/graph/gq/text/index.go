package text

import (
	"container/heap"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// The constants of Okapi BM25.
const k1, b = 1.2, 0.75

// An Index holds one state of a set of documents, as segments of falling size.
// It never changes: the next state is another Index, which shares most of this one.
type Index struct{ layers []layer }

// A layer is a segment, less the documents that were replaced or removed since.
type layer struct {
	*Segment
	// gone has a bit for each document.
	gone []uint64
	// documents and tokens count what is left, for BM25.
	documents, tokens int
}

func (l *layer) has(number int) bool { return l.gone[number/64]&(1<<(number%64)) == 0 }

// find returns the number of the document with that id.
func (l *layer) find(id string) (int, bool) {
	number, found := slices.BinarySearch(l.ids, id)
	return number, found && l.has(number)
}

// tally adds a document to the counts, or with a sign of -1 takes it out. With an
// analyzer, a document without terms does not count.
func (l *layer) tally(number, sign int) {
	if length := int(l.lengths[number]); length > 0 || l.analyzer == "" {
		l.documents += sign
		l.tokens += sign * length
	}
}

// With returns the index with more documents, none of whose ids it has.
func (x Index) With(s *Segment) Index {
	l := layer{Segment: s, gone: make([]uint64, len(s.ids)/64+1)}
	for number := range s.ids {
		l.tally(number, 1)
	}
	return Index{append(slices.Clip(x.layers), l)}
}

// Without returns the index less the documents that changed, and the sorted ids
// that the next segment must cover. Those include the documents of any segments
// that are not much larger, so that there are only ever a few.
func (x Index) Without(changed []string) (Index, []string) {
	layers, ids := slices.Clone(x.layers), slices.Clone(changed)
	for len(layers) > 1 && len(layers[len(layers)-1].ids) <= 2*len(ids) {
		top := layers[len(layers)-1]
		layers = layers[:len(layers)-1]
		for number, id := range top.ids {
			if top.has(number) {
				ids = append(ids, id)
			}
		}
	}
	for i := range layers {
		l := &layers[i]
		l.gone = slices.Clone(l.gone)
		for _, id := range changed {
			if number, found := l.find(id); found {
				l.gone[number/64] |= 1 << (number % 64)
				l.tally(number, -1)
			}
		}
	}
	slices.Sort(ids)
	return Index{layers}, slices.Compact(ids)
}

// Slack returns how many more documents may change before it is better to start afresh.
func (x Index) Slack() int {
	slack := len(x.layers[0].ids)/2 + 100
	for _, l := range x.layers[1:] {
		slack -= len(l.ids)
	}
	return max(slack, 0)
}

// Bytes returns about how much memory it takes beside some segments, to which it adds its own.
func (x Index) Bytes(counted map[*Segment]bool) (size int) {
	for _, l := range x.layers {
		if !counted[l.Segment] {
			counted[l.Segment], size = true, size+l.bytes
		}
	}
	return size
}

// A hit is a document of one layer, with a term's frequency in it or else its score.
type hit struct {
	number int
	score  float64
}

// Hits are the documents that match a query.
type Hits struct {
	index Index
	// layers holds the hits of each layer, by number.
	layers [][]hit
}

// Search finds the documents that hold any of a query's terms, and scores them by BM25.
// It aborts if ctx ends.
func (x Index) Search(ctx context.Context, q *Query) *Hits {
	var documents, tokens float64
	for _, l := range x.layers {
		documents, tokens = documents+float64(l.documents), tokens+float64(l.tokens)
	}
	hits := &Hits{x, make([][]hit, len(x.layers))}
	found := make([][]hit, len(x.layers))
	// Adding up in one order gives documents with the same terms exactly the same score.
	for _, sought := range q.terms {
		model.Abort(ctx.Err())
		holding := 0.0
		for i, l := range x.layers {
			found[i] = l.frequencies(q, sought)
			holding += float64(len(found[i]))
		}
		idf := math.Log(1 + (documents-holding+0.5)/(holding+0.5))
		for i, l := range x.layers {
			for j, h := range found[i] {
				length := float64(l.lengths[h.number])
				found[i][j].score = idf * h.score * (k1 + 1) / (h.score + k1*(1-b+b*length/(tokens/documents)))
			}
			hits.layers[i] = added(hits.layers[i], found[i])
		}
	}
	return hits
}

func (l *layer) frequencies(q *Query, sought string) []hit {
	numbers := l.holding(q, sought)
	hits := make([]hit, 0, len(numbers))
	for i, number := range numbers {
		switch {
		case !l.has(number):
		case i > 0 && number == numbers[i-1]:
			hits[len(hits)-1].score++
		default:
			hits = append(hits, hit{number, 1})
		}
	}
	return hits
}

// added merges two lists of hits.
func added(a, b []hit) []hit {
	if len(b) == 0 {
		return a
	}
	sum := make([]hit, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].number < b[0].number:
			sum, a = append(sum, a[0]), a[1:]
		case a[0].number > b[0].number:
			sum, b = append(sum, b[0]), b[1:]
		default:
			sum, a, b = append(sum, hit{a[0].number, a[0].score + b[0].score}), a[1:], b[1:]
		}
	}
	return append(append(sum, a...), b...)
}

// Bytes returns about how much memory the hits take.
func (h *Hits) Bytes() (size int) {
	for _, hits := range h.layers {
		size += 16 * cap(hits)
	}
	return size
}

// Score returns a document's score, which is positive exactly when it matches.
// It reports whether the index has the document.
func (h *Hits) Score(id string) (float64, bool) {
	for i := range h.index.layers {
		number, found := h.index.layers[i].find(id)
		if !found {
			continue
		}
		if at, matches := slices.BinarySearchFunc(h.layers[i], number, byNumber); matches {
			return h.layers[i][at].score, true
		}
		return 0, true
	}
	return 0, false
}

func byNumber(h hit, number int) int { return h.number - number }

// Best yields the ids and scores of the matches: the highest score first, and equal ones by id.
func (h *Hits) Best() iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		var waiting queue
		for i, hits := range h.layers {
			waiting = slices.Grow(waiting, len(hits))
			for _, hit := range hits {
				waiting = append(waiting, scored{h.index.layers[i].ids[hit.number], hit.score})
			}
		}
		// A heap, as mostly only the first few are wanted.
		for heap.Init(&waiting); len(waiting) > 0; {
			if best := heap.Pop(&waiting).(scored); !yield(best.id, best.score) {
				return
			}
		}
	}
}

type scored struct {
	id    string
	score float64
}

// A queue implements [heap.Interface].
type queue []scored

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(x any)   { *q = append(*q, x.(scored)) }

func (q queue) Less(i, j int) bool {
	return q[i].score > q[j].score || q[i].score == q[j].score && q[i].id < q[j].id
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
