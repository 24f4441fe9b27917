package store

import (
	"errors"
	"fmt"
	"net/http"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/lockstep/lockstep/api"
)

// The codes that the store adds to the runtime's.
const (
	graphUnavailable        api.Code = "graph_unavailable"
	branchStartRefusal      api.Code = "branch_start_refusal"
	unattachedCannotPublish api.Code = "unattached_cannot_publish"
)

var (
	errClosed  = errors.New("it is closed")
	errDamaged = errors.New("the database is damaged; restore it from a backup")
	errFull    = errors.New("the disk is full; nothing was written")
	errDisk    = errors.New("the database cannot be read or written, as when the disk is full or failing; nothing was written")
	errBusy    = errors.New("another program holds the database")
)

func refuse(format string, args ...any) *api.Error {
	return api.Errorf(api.BadRequest, format, args...)
}

func conflict(code api.Code, format string, args ...any) *api.Error {
	e := api.Errorf(api.Conflict, format, args...)
	e.Code = code
	return e
}

// moved is the 412 of a head that is not the expected one. A deleted branch has none.
func moved(branch, expected, actual string) error {
	type failure struct {
		Expected string `json:"expected"`
		Actual   string `json:"actual,omitempty"`
	}
	return api.Errorf(api.PreconditionFailed, "branch %q is no longer at commit %s", branch, expected).
		With("precondition_failure", failure{expected, actual})
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return sqlite3.SQLITE_OK
}

// storageFault returns which fault of the disk or the file err is, or nil.
func storageFault(err error) error {
	switch sqliteCode(err) & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return errDamaged
	case sqlite3.SQLITE_FULL:
		return errFull
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		return errDisk
	case sqlite3.SQLITE_BUSY:
		return errBusy
	}
	return nil
}

// explain puts a storage fault in an operator's words.
func explain(err error) error {
	if fault := storageFault(err); fault != nil {
		return fmt.Errorf("%w: %w", fault, err)
	}
	return err
}

// translate turns a storage fault into the refusal that a caller sees.
func (g *Graph) translate(err error) error {
	fault := storageFault(err)
	if errors.Is(err, errDamaged) {
		fault = errDamaged
	}
	if fault == nil {
		return err
	}
	e := g.unavailable(fault)
	if sqliteCode(err) == sqlite3.SQLITE_IOERR_FSYNC {
		// The log holds the whole commit, so it may be there after a restart.
		e = api.Errorf(api.Internal, "the disk did not confirm the write; read the branch to learn whether it landed")
		e.Action = api.Reconcile
	}
	e.Cause = err
	if errors.Is(fault, errDamaged) {
		g.damage.CompareAndSwap(nil, e)
	}
	return e
}

func (g *Graph) unavailable(reason error) *api.Error {
	return &api.Error{
		Status: http.StatusServiceUnavailable, Code: graphUnavailable, Action: api.Retry,
		Message: fmt.Sprintf("graph %s is unavailable: %v", g.opts.Name, reason),
	}
}
