package credential

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/core/redact"
)

// Known holds the secrets of the tokens that some sources have given. It is safe
// for concurrent use.
type Known struct {
	// Kept is how many tokens of each source stay secret. One that has been
	// replaced may still be valid.
	Kept int

	mu    sync.Mutex
	given map[*Source][]noted
	// set is empty while it is out of date.
	set redact.Set
}

type noted struct {
	value string
	forms []string
}

// Note adds a token that source gave, in each of the forms in which it could come back.
func (k *Known) Note(source *Source, token Token, forms func(Token) []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	past := k.given[source]
	if token.Value == "" || slices.ContainsFunc(past, func(n noted) bool { return n.value == token.Value }) {
		return
	}
	if k.given == nil {
		k.given = map[*Source][]noted{}
	}
	k.given[source] = append(past[max(0, len(past)-k.Kept+1):], noted{token.Value, forms(token)})
	k.set = redact.Set{}
}

// Secrets returns all that has been noted.
func (k *Known) Secrets() redact.Set {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.set.Empty() {
		var all []string
		for _, past := range k.given {
			for _, n := range past {
				all = append(all, n.forms...)
			}
		}
		k.set = redact.New(all)
	}
	return k.set
}
