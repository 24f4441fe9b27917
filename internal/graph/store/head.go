package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

// maxHeads bounds the heads that a graph remembers.
const maxHeads = 1024

// Head returns the head of a branch, or [NotFound].
func (g *Graph) Head(ctx context.Context, branch string) (*Snapshot, error) {
	return borrow(ctx, g.withReader, func(c *conn) *Snapshot { return g.head(c, branch) })
}

func (g *Graph) head(c *conn, branch string) *Snapshot {
	b := knownBranch(c, branch)
	g.attach(c, b.head, true)
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.heads) >= maxHeads {
		clear(g.heads)
	}
	g.heads[b.Name] = b.head
	return b.head
}

// forgetHead spares the next read a guess that is sure to be wrong.
func (g *Graph) forgetHead(branch string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.heads, branch)
}

// A guess is that a branch still has the head that it was last seen to have.
type guess struct {
	branch string
	// head is the true one, once the database has been asked.
	head *Snapshot
}

var errWrongGuess = errors.New("the branch has moved")

// ReadHead calls read with what [Graph.Head] would return, and saves a round trip: it
// guesses the head, and read's first statement also tells whether the guess holds. If it
// does not, read is called again, so it must have no effects. Its snapshot is for one goroutine.
func (g *Graph) ReadHead(ctx context.Context, branch string, read func(*Snapshot) error) error {
	guess := &guess{branch: cmp.Or(branch, Main)}
	g.mu.Lock()
	last := g.heads[guess.branch]
	g.mu.Unlock()
	var readErr, err error
	if last != nil {
		guessed := *last
		guessed.guess = guess
		readErr = read(&guessed)
	}
	if guess.head == nil {
		if guess.head, err = g.Head(ctx, branch); err != nil {
			return err
		}
	}
	if last != nil && last.is(guess.head) {
		return readErr
	}
	return read(guess.head)
}

func (s *Snapshot) is(other *Snapshot) bool {
	return s.Commit.ID == other.Commit.ID && s.latestSchema == other.latestSchema
}

func (s *Snapshot) unconfirmed() bool { return s.guess != nil && s.guess.head == nil }

// checkKept fails if the rows of s may have been reclaimed since it was looked up. A
// commit's record changes before its rows go, so a check after a read covers that read.
func (s *Snapshot) checkKept(c *conn) {
	if len(s.view) == 1 {
		return
	}
	switch segment := one(c, firstInteger, keptIn, s.Commit.ID); {
	case segment == 0:
		fail(unknownCommit(s.Commit.ID))
	case segment != s.view.top().segment:
		fail(errPublished)
	}
}

const keptIn = "SELECT segment FROM commits WHERE id = ? AND kind != 'dropped'"

// withRows lends a connection to read the rows of s.
func (s *Snapshot) withRows(ctx context.Context, use func(*conn)) error {
	return s.graph.withReader(ctx, func(c *conn) {
		if s.unconfirmed() {
			s.guess.head = s.graph.head(c, s.guess.branch)
			if !s.is(s.guess.head) {
				fail(errWrongGuess)
			}
		}
		use(c)
		s.checkKept(c)
	})
}

// firstRows is [firstRows] with the checks of withRows in the same statement. Where one
// fails, that adds a marked row, and more is true, so that the caller turns to withRows.
func (s *Snapshot) firstRows(ctx context.Context, list, from string, p params) (rows Batch, more bool, err error) {
	var holds string
	if s.unconfirmed() {
		holds = "(SELECT c.id FROM branches b JOIN commits c ON c.version = b.head WHERE b.name = " +
			p.bind(s.guess.branch) + ") = " + p.bind(s.Commit.ID)
		if s.guess.branch != Main { // where a new schema is a new head
			holds += " AND " + latestSchema + " = " + p.bind(s.latestSchema)
		}
	} else {
		holds, p = "("+keptIn+") = ?", append(p, s.Commit.ID, s.view.top().segment)
	}
	width := strings.Count(list, ",") + 1
	sql := "SELECT " + list + ", NULL FROM " + from +
		" UNION ALL SELECT " + repeat("NULL", width) + ", 1 WHERE (" + holds + ") IS NOT TRUE"
	err = s.graph.withReader(ctx, func(c *conn) { rows, more = firstRows(c, sql, p, firstBatchSize) })
	for i, row := range rows {
		rows[i], more = row[:width], more || row[width] != nil
	}
	if s.unconfirmed() && err == nil && !more {
		s.guess.head = s
	}
	return rows, more, err
}
