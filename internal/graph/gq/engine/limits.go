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
	// BatchRows is the most that go from one step to the next at once.
	BatchRows int
}

// defaultLimits are those that the references state.
var defaultLimits = Limits{
	Examined: 5_000_000, ExaminedPerEntity: 5,
	Matched: 50_000, MatchedPerEntity: 2,
	SortBytes: 320 << 20,
	Rows:      250_000, Bytes: 64 << 20,
	Time:       2 * time.Minute,
	IndexBytes: 256 << 20,
	BatchRows:  1024,
}

// A meter counts what a run has used.
type meter struct {
	examined, allowed int64
	// held counts the bytes that SortBytes bounds, and reserved those that the server has given.
	held, reserved int
}

// limit aborts if more of a resource is used than is allowed.
func limit[N int | int64](resource string, used, allowed N, advice string) {
	if used > allowed {
		model.Abort(&model.LimitError{Resource: resource, Limit: int64(allowed), Actual: int64(used), Advice: advice})
	}
}

func (r *run) examine(rows int64) {
	r.examined += rows
	r.foresee(0)
}

// foresee aborts if that many more rows would be too many to examine.
func (r *run) foresee(rows int64) {
	limit("examined_rows", r.examined+rows, r.allowed,
		"start from a key or an index, connect every variable by an edge, or narrow the bounds")
}

func (r *run) hold(bytes int) {
	r.held += bytes
	limit("sort_bytes", r.held, r.Limits.SortBytes, "match fewer rows, or return fewer and shorter properties")
	// A row is made from values of its size, and the collector lets the heap double.
	const copies, step = 3, 64 << 10
	if more := copies*r.held - r.reserved; more >= step {
		model.Abort(r.snapshot.Hold(r.ctx, more))
		r.reserved += more
	}
}

// returned checks a result that has reached that many rows and bytes.
func (r *run) returned(rows, bytes int) {
	limit("result_rows", rows, r.Limits.Rows, "add a limit or a filter, and connect every variable by an edge")
	limit("result_bytes", bytes, r.Limits.Bytes, "lower the limit, or return fewer properties")
}

func (r *run) tooSlow() error {
	resource, ms := "read_milliseconds", r.Limits.Time.Milliseconds()
	if r.snapshot == nil {
		resource = "write_milliseconds"
	}
	return &model.LimitError{Resource: resource, Limit: ms, Actual: ms + 1, Advice: "match fewer rows"}
}
