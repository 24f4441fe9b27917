package engine

import (
	"time"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// Limits bound what one read or mutation may use.
type Limits struct {
	// It may examine Examined rows, and ExaminedPerEntity more for each entity in
	// the graph, so that going over all of it a few times is always allowed and
	// multiplying it is not.
	Examined, ExaminedPerEntity int64
	// A mutation's statements may together match Matched rows, and MatchedPerEntity
	// more for each entity of the types that they update or delete.
	Matched, MatchedPerEntity int64
	// SortBytes bounds what is held to be sorted, grouped or ranked.
	SortBytes int
	// Rows and Bytes bound the result, as JSON.
	Rows, Bytes int
	Time        time.Duration
	// IndexBytes bounds the text indexes that an engine keeps.
	IndexBytes int
}

// defaultLimits are those that the references state.
var defaultLimits = Limits{
	Examined: 5_000_000, ExaminedPerEntity: 5,
	Matched: 50_000, MatchedPerEntity: 2,
	SortBytes: 320 << 20,
	Rows:      250_000, Bytes: 64 << 20,
	Time:       2 * time.Minute,
	IndexBytes: 256 << 20,
}

// A meter holds a run to its limits.
type meter struct {
	limits            Limits
	err               error
	examined, allowed int64
	// held counts the bytes that SortBytes bounds.
	held int
	// reserve, if set, asks the server for memory, and reserved is what it has given.
	reserve  func(bytes int) error
	reserved int
}

// fail records an error, unless it is nil or there is one already.
func (m *meter) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

// limit fails if more of a resource is used than is allowed.
func (m *meter) limit(resource string, used, allowed int64, advice string) {
	if used > allowed {
		m.fail(&model.LimitError{Resource: resource, Limit: allowed, Actual: used, Advice: advice})
	}
}

func (m *meter) examine(rows int) {
	if m.examined += int64(rows); m.examined > m.allowed {
		m.foresee(0)
	}
}

// foresee fails if that many more rows would be too many to examine.
func (m *meter) foresee(rows int64) {
	m.limit("examined_rows", m.examined+rows, m.allowed,
		"start from a key or an index, connect every variable by an edge, or narrow the bounds")
}

func (m *meter) hold(bytes int) {
	m.held += bytes
	m.limit("sort_bytes", int64(m.held), int64(m.limits.SortBytes),
		"match fewer rows, or return fewer and shorter properties")
	// A row is made from values of its size, and the collector lets the heap double.
	const copies, step = 3, 64 << 10
	if more := copies*m.held - m.reserved; more >= step && m.reserve != nil && m.err == nil {
		m.err = m.reserve(more)
		m.reserved += more
	}
}

// returned checks a result that has reached that many rows and bytes.
func (m *meter) returned(rows, bytes int) {
	m.limit("result_rows", int64(rows), int64(m.limits.Rows),
		"add a limit or a filter, and connect every variable by an edge")
	m.limit("result_bytes", int64(bytes), int64(m.limits.Bytes), "lower the limit, or return fewer properties")
}

func (r *run) tooSlow() error {
	resource, ms := "read_milliseconds", r.limits.Time.Milliseconds()
	if r.writing {
		resource = "write_milliseconds"
	}
	return &model.LimitError{Resource: resource, Limit: ms, Actual: ms + 1, Advice: "match fewer rows"}
}
