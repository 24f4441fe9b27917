package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/surface"
)

// maxWords bounds the work that one query can cause.
const maxWords = 32

const (
	synonymWeight = 0.6
	pairWeight    = 0.25
	// verbWeight is the worth of a general verb's very word, beyond its intent.
	verbWeight = 0.15
	// unexplained scales the score of a tool none of whose labels the query touches.
	unexplained = 0.35
	// nearIntent and wrongIntent scale the score of a tool that does something
	// other than what was asked: on the same side of read and write, or not.
	nearIntent  = 0.7
	wrongIntent = 0.5
)

// A concept is one word of a query, with the terms that can stand for it.
type concept []meaning

type meaning struct {
	*term
	// worth is what a match in a name scores.
	worth float32
	// sure is how far a match explains the tool's word.
	sure float32
}

// A tally is one tool's evidence.
type tally struct {
	score     float32
	explained [labelCount]float32
	// concept is the number of the last concept that matched, and best its score.
	concept int
	best    float32
}

// Find returns up to limit tools that match query, best first. A tool's exact
// name finds it first. An empty query finds nothing.
func (x *Index) Find(query string, limit int) []*surface.Tool {
	concepts, want := x.parse(query)
	tallies := make([]tally, len(x.tools))
	counted := map[*term]bool{}
	for n, c := range concepts {
		for _, m := range c {
			if counted[m.term] {
				m.sure = 0
			}
			counted[m.term] = true
			for _, p := range m.postings {
				tallies[p.tool].add(n+1, m, p)
			}
		}
	}

	type hit struct {
		tool  int32
		score float32
	}
	named, exact := x.byName[strings.TrimSpace(query)]
	var hits []hit
	for i := range tallies {
		if t := &tallies[i]; t.score > 0 && (!exact || int32(i) != named) {
			hits = append(hits, hit{int32(i), t.final(&x.facts[i], want)})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(cmp.Compare(len(x.tools[a.tool].Name), len(x.tools[b.tool].Name)), cmp.Compare(a.tool, b.tool))
	})
	if exact {
		hits = slices.Insert(hits, 0, hit{tool: named})
	}
	found := make([]*surface.Tool, min(len(hits), max(limit, 0)))
	for i := range found {
		found[i] = x.tools[hits[i].tool]
	}
	return found
}

// add counts only the best meaning of each concept.
func (t *tally) add(concept int, m meaning, p posting) {
	if t.concept != concept {
		t.concept, t.best = concept, 0
	}
	if score := m.worth * p.weight; score > t.best {
		t.score += score - t.best
		t.best = score
	}
	for l := range labelCount {
		if p.labels&(1<<l) != 0 {
			t.explained[l] += m.sure * m.rarity
		}
	}
}

func (t *tally) final(f *facts, want intent) float32 {
	var best, sum, labels float32
	for l, mass := range f.mass {
		if mass > 0 {
			share := t.explained[l] / mass
			best, sum, labels = max(best, share), sum+share, labels+1
		}
	}
	explained := (best + sum/max(labels, 1)) / 2
	score := t.score * f.prior * (unexplained + (1-unexplained)*explained)
	const looks = reads | lists
	switch {
	case want == 0 || want&f.intent != 0:
		return score
	case (want&looks != 0) == (f.intent&looks != 0):
		return score * nearIntent
	}
	return score * wrongIntent
}

// parse returns a query's concepts, and the intent of its leading verb if it has one.
func (x *Index) parse(query string) (concepts []concept, want intent) {
	l := lang()
	var previous, previousWord string
	count := 0
	for word := range words(query) {
		if count++; count > maxWords {
			break
		}
		if l.filler[word] {
			continue
		}
		s := stem(word)
		leads := want == 0 && previous == ""
		if leads {
			want = l.verbs[word]
		}
		if l.general[word] && (leads || !plural(word) && previous == "") {
			concepts = append(concepts, x.mean(nil, s, verbWeight))
			continue
		}
		c := x.mean(nil, s, 1)
		own := len(c)
		for _, r := range l.related[s] {
			c = x.mean(c, r.stem, r.weight)
			// A rare synonym is no better evidence than the word itself.
			if last := len(c) - 1; own > 0 && last >= own {
				c[last].worth = min(c[last].worth, r.weight*c[0].worth)
			}
		}
		if previous != "" {
			// "config map" is also spelt "configmap".
			joined := x.mean(nil, stem(previousWord+word), 1)
			c = append(c, joined...)
			concepts = append(concepts, x.mean(nil, pair(previous, s), pairWeight))
		}
		concepts = append(concepts, c)
		previous, previousWord = s, word
	}
	return concepts, want
}

// mean adds a meaning to c, if any tool has the term.
func (x *Index) mean(c concept, key string, weight float32) concept {
	if t := x.terms[key]; t != nil {
		c = append(c, meaning{t, weight * t.rarity, weight})
	}
	return c
}
