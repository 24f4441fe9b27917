// Package text matches and scores strings by their tokens. A token is a run of
// letters and digits, lowercased. No value keeps a string that it is given to
// match or score, and none is safe for concurrent use.
package text

import (
	"iter"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// A Query is the distinct tokens of a search.
type Query struct {
	// terms gives each token its place in order of first use.
	terms map[string]int
	// token is the space in which tokens are lowercased.
	token []byte
}

// NewQuery returns the query that s spells.
func NewQuery(s string) *Query {
	q := &Query{terms: map[string]int{}}
	for token := range q.tokens(s) {
		if _, seen := q.terms[string(token)]; !seen {
			q.terms[string(token)] = len(q.terms)
		}
	}
	return q
}

// tokens yields the tokens of s. Each is valid until the next.
func (q *Query) tokens(s string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		q.token = q.token[:0]
		for _, r := range s {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				q.token = utf8.AppendRune(q.token, unicode.ToLower(r))
				continue
			}
			if len(q.token) > 0 && !yield(q.token) {
				return
			}
			q.token = q.token[:0]
		}
		if len(q.token) > 0 {
			yield(q.token)
		}
	}
}

// Matches reports whether s holds a token within that Levenshtein distance of
// one of the query's.
func (q *Query) Matches(s string, edits int) bool {
	for token := range q.tokens(s) {
		if _, ok := q.terms[string(token)]; ok {
			return true
		}
		if edits > 0 && q.near(string(token), edits) {
			return true
		}
	}
	return false
}

func (q *Query) near(token string, edits int) bool {
	length := utf8.RuneCountInString(token)
	for term := range q.terms {
		other := utf8.RuneCountInString(term)
		// The distance lies between the difference of the lengths and the longer.
		if longer := max(length, other); longer <= edits ||
			longer-min(length, other) <= edits && levenshtein.ComputeDistance(token, term) <= edits {
			return true
		}
	}
	return false
}

// The constants of Okapi BM25.
const k1, b = 1.2, 0.75

// A Corpus scores strings against one query, by the statistics of all those
// that were added.
type Corpus struct {
	query             *Query
	documents, tokens float64
	// holding counts, for each term, the documents that hold it.
	holding []float64
	// found lists the terms of the string that was last counted, and frequency
	// is zero for all others.
	found     []int
	frequency []float64
}

// NewCorpus returns an empty corpus.
func NewCorpus(q *Query) *Corpus {
	return &Corpus{query: q, holding: make([]float64, len(q.terms)), frequency: make([]float64, len(q.terms))}
}

// Add counts s among the documents.
func (c *Corpus) Add(s string) {
	c.documents++
	c.tokens += c.count(s)
	for _, term := range c.found {
		c.holding[term]++
	}
}

// Score returns the BM25 score of a document, which is positive exactly when it
// holds one of the query's tokens.
func (c *Corpus) Score(s string) float64 {
	length := c.count(s)
	// Summing in the query's order gives documents that differ only in the
	// order of their words exactly the same score.
	slices.Sort(c.found)
	score := 0.0
	for _, term := range c.found {
		n, f := c.holding[term], c.frequency[term]
		idf := math.Log(1 + (c.documents-n+0.5)/(n+0.5))
		score += idf * f * (k1 + 1) / (f + k1*(1-b+b*length/(c.tokens/c.documents)))
	}
	return score
}

// count fills found and frequency, and returns the number of tokens in s.
func (c *Corpus) count(s string) (length float64) {
	for _, term := range c.found {
		c.frequency[term] = 0
	}
	c.found = c.found[:0]
	for token := range c.query.tokens(s) {
		length++
		if term, ok := c.query.terms[string(token)]; ok {
			if c.frequency[term]++; c.frequency[term] == 1 {
				c.found = append(c.found, term)
			}
		}
	}
	return length
}
