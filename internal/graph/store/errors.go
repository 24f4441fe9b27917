package store

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/gen"
)

// A Code is the kind of an [Error], spelt as callers of the service see it.
type Code string

// The kinds of refusal.
const (
	Invalid                 Code = "bad_request"
	NotFound                Code = "not_found"
	Conflict                Code = "conflict"
	BranchStartRefusal      Code = "branch_start_refusal"
	UnattachedCannotPublish Code = "unattached_cannot_publish"
	PreconditionFailed      Code = "precondition_failed"
	Busy                    Code = "too_many_requests"
	Unavailable             Code = "graph_unavailable"
	// These two leave it open whether the write landed: the disk did not confirm a
	// flush, or the connection broke during the commit.
	Unconfirmed    Code = "internal"
	OutcomeUnknown Code = "outcome_unknown"
)

// An Error is a refusal that the caller is meant to see.
type Error struct {
	Code    Code
	Message string
	// Details are JSON members that a program can act on.
	Details map[string]any
	// Cause is for the log.
	Cause error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

func errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// An abort carries a refusal or a fault up to the nearest [try]. Either ends all the work on
// a connection and undoes its transaction, so no step in between has anything to do about it.
type abort struct{ err error }

// fail aborts the work in progress, unless err is nil.
func fail(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func refuse(format string, args ...any) { fail(errorf(Invalid, format, args...)) }

// try returns the error with which work fails. No abort leaves the package.
func try(work func()) (err error) {
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case abort:
			err = stop.err
		default:
			panic(stop)
		}
	}()
	work()
	return nil
}

func (e *Error) with(name string, detail any) *Error {
	if e.Details == nil {
		e.Details = map[string]any{}
	}
	e.Details[name] = detail
	return e
}

// moved refuses a write whose branch is not at the expected head. A deleted branch has none.
func moved(branch, expected, actual string) error {
	return errorf(PreconditionFailed, "branch %q is no longer at commit %s", branch, expected).
		with("precondition_failure", gen.PreconditionFailure{Expected: expected, Actual: actual})
}

// A fault is a failure of the database, in an operator's words. A session wraps
// its driver's errors in one.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errClosed      fault = "it is closed"
	errBlocked     fault = "it could not be opened; the server's log says why"
	errDamaged     fault = "the database is damaged; restore it from a backup"
	errFull        fault = "the disk is full; nothing was written"
	errDisk        fault = "the database cannot be read or written, as when the disk is full or failing"
	errLocked      fault = "another program holds the database"
	errUnreachable fault = "the database cannot be reached; nothing was written"
	errPublished   fault = "the proposal was published while it was read"
	errNotFlushed  fault = "the disk did not confirm the write"
	errCommitLost  fault = "the connection to the database broke during the commit"
)

// ErrSchemaChanged is the cause of a write that was prepared under an earlier schema.
const ErrSchemaChanged fault = "its schema changed during the request; nothing was written"

// translate turns a fault into the refusal that a caller sees.
func (g *Graph) translate(err error) error {
	f, isFault := errors.AsType[fault](err)
	if _, done := errors.AsType[*Error](err); done || !isFault {
		return err
	}
	const advice = "%v; read the branch to learn whether it landed"
	e := g.unavailable(f)
	switch f {
	case errNotFlushed:
		e = errorf(Unconfirmed, advice, f)
	case errCommitLost:
		e = errorf(OutcomeUnknown, advice, f)
	}
	e.Cause = err
	if f == errDamaged {
		g.outage.CompareAndSwap(nil, e)
	}
	return e
}

func (g *Graph) unavailable(f fault) *Error {
	return errorf(Unavailable, "graph %s is unavailable: %v", g.opts.Name, f)
}
