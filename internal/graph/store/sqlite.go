package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

var sqliteDialect = &dialect{
	readers:  32,
	types:    strings.NewReplacer(),
	unsigned: "INTEGER",
	// Text sorts after every number, and this takes no space.
	alive: "''",
	// SQLite then keeps no journal to undo the one statement by.
	orFail:      " OR FAIL",
	placeholder: func(string) string { return "?" },
	forEachKey:  " CROSS JOIN %s r WHERE %s",
	forEachID:   " CROSS JOIN %s r WHERE r.row = (SELECT row FROM %[1]s r WHERE %s LIMIT 1)",
	unindexed:   "+",
	position:    "instr",
	scanIndex:   true,
	changedIDs: `SELECT id FROM changes WHERE version IN (SELECT value FROM json_each(?1)) AND type = ?2 AND id >= ?3
		ORDER BY id LIMIT CAST(?4 AS BIGINT)`,
	indexed:      func(_ model.Type, sql string) string { return sql },
	bePatient:    func(*conn) {},
	indexCreated: fixStatistics,
	copied:       func(*conn, string) {},
	grew:         borrowCache,
	// The file gives its free pages back only once the log has been moved into it.
	shrank: func(c *conn) { c.exec("PRAGMA wal_checkpoint(PASSIVE)") },
}

// loadStatistics has the planner read their table, which it creates if need be.
const loadStatistics = "ANALYZE sqlite_schema"

// fixStatistics gives the planner those of a large graph. Measured ones would
// count old versions, need refreshing, and let a plan change overnight.
func fixStatistics(c *conn, ix index) {
	rows := "1000000 150000 150000 150000"
	if len(ix.tuple) > 0 {
		rows = "1000000 100000" + strings.Repeat(" 100", len(ix.tuple)-1) +
			strings.Repeat(" "+strconv.Itoa(ix.matches), 3+len(ix.covered))
	}
	c.exec("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", table(ix.t), ix.name(), rows+" noskipscan")
	c.exec(loadStatistics)
}

// The sizes of a connection's page cache, in negative KiB as SQLite takes them.
// The allocator rounds a page up, so each takes about twice that.
const (
	usualCache = "cache_size(-4096)"
	largeCache = "cache_size(-49152)"
)

// largeCaches counts the writes of the process that have a large cache.
var largeCaches = semaphore.NewWeighted(2)

// borrowCache lends a write the memory to keep its indexes in, if that is to spare.
func borrowCache(c *conn, _ string) {
	if s := c.session.(*sqliteSession); !s.largeCache && largeCaches.TryAcquire(1) {
		s.largeCache = true
		c.exec("PRAGMA " + largeCache)
	}
}

// maxPreparedBytes bounds the SQL that a session keeps prepared.
const maxPreparedBytes = 256 << 10

// A sqliteSession stands on the driver, not on database/sql, because values
// already have the driver's forms and a lookup would spend more in conversion
// than in SQLite.
type sqliteSession struct {
	path    string
	pragmas []string
	// driver is nil until the first statement.
	driver        driver.Conn
	statements    map[string]sqliteStatement
	preparedBytes int
	args          []driver.NamedValue
	// interruptible stops a running statement when its context ends, at the cost of
	// a goroutine for each.
	interruptible bool
	largeCache    bool
	committed     bool
}

type sqliteStatement interface {
	driver.StmtExecContext
	driver.StmtQueryContext
	io.Closer
}

// connect returns a connection to a file that exists.
func connect(ctx context.Context, path string, pragmas ...string) *conn {
	s := &sqliteSession{path: path, pragmas: pragmas, statements: map[string]sqliteStatement{}}
	return &conn{session: s, dialect: sqliteDialect, ctx: ctx}
}

func (s *sqliteSession) connect() (driver.Conn, error) {
	path, err := filepath.Abs(s.path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"mode": {"rw"}, "_dqs": {"0"}, "_pragma": s.pragmas}.Encode(),
	}
	return new(sqlite.Driver).Open(dsn.String())
}

func (s *sqliteSession) Close() error {
	if s.driver == nil {
		return nil
	}
	s.forget()
	return s.driver.Close()
}

// forget closes the prepared statements, none of which may be running.
func (s *sqliteSession) forget() {
	for _, statement := range s.statements {
		_ = statement.Close() // reports only the statement's last failure, which its user saw
	}
	clear(s.statements)
	s.preparedBytes = 0
}

func (s *sqliteSession) prepare(sql string) (sqliteStatement, error) {
	if statement := s.statements[sql]; statement != nil {
		return statement, nil
	}
	if s.driver == nil {
		opened, err := s.connect()
		if err != nil {
			return nil, err
		}
		s.driver = opened
	}
	if s.preparedBytes > maxPreparedBytes {
		s.forget()
	}
	// SQLite compiles a statement again when a bare parameter of an equality changes to or
	// from 0 or 1, as a segment does between main and a branch.
	prepared, err := s.driver.Prepare(strings.ReplaceAll(sql, "= ?", "= +?"))
	if err != nil {
		return nil, err
	}
	s.statements[sql] = prepared.(sqliteStatement)
	s.preparedBytes += len(sql)
	return s.statements[sql], nil
}

func (s *sqliteSession) query(
	ctx context.Context, sql string, args []value.Value, each func([]value.Value) bool,
) error {
	statement, err := s.prepare(sql)
	if err != nil {
		return sqliteError(err)
	}
	if !s.interruptible {
		ctx = context.Background()
	}
	s.args = s.args[:0]
	for i, v := range args {
		if b, ok := v.([]byte); ok && b == nil {
			v = []byte{} // the driver reads empty bytes as nil, and binds nil as null
		}
		s.args = append(s.args, driver.NamedValue{Ordinal: i + 1, Value: v})
	}
	defer clear(s.args)
	if each == nil {
		_, err = statement.ExecContext(ctx, s.args)
		return sqliteError(err)
	}
	rows, err := statement.QueryContext(ctx, s.args)
	if err != nil {
		return sqliteError(err)
	}
	defer rows.Close()
	row := make([]value.Value, len(rows.Columns()))
	for err = rows.Next(row); err == nil && each(row); {
		err = rows.Next(row)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return sqliteError(err)
}

func (s *sqliteSession) exec(sql string) error { return s.query(context.Background(), sql, nil, nil) }

func (s *sqliteSession) begin(_ context.Context, writes bool) error {
	s.committed = false
	if writes {
		return s.exec("BEGIN IMMEDIATE")
	}
	return s.exec("BEGIN")
}

func (s *sqliteSession) commit() error {
	err := s.exec("COMMIT")
	s.committed = err == nil
	return err
}

func (s *sqliteSession) rollBack() {
	if !s.committed {
		_ = s.exec("ROLLBACK") // fails only where the transaction has ended already
	}
	if s.largeCache {
		_ = s.exec("PRAGMA " + usualCache) // a failure costs only memory
		largeCaches.Release(1)
		s.largeCache = false
	}
}

// sqliteError adds the fault of the disk or the file that err stands for, if any.
func sqliteError(err error) error {
	e, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	var f fault
	switch e.Code() & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		f = errDamaged
	case sqlite3.SQLITE_FULL:
		f = errFull
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		f = errDisk
	case sqlite3.SQLITE_BUSY:
		f = errLocked
	default:
		return err
	}
	if e.Code() == sqlite3.SQLITE_IOERR_FSYNC {
		f = errNotFlushed // the log holds the whole commit, so it may be there after a restart
	}
	return fmt.Errorf("%w: %w", f, err)
}
