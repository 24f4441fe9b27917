package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

// maxPreparedBytes bounds the SQL that a connection keeps prepared.
const maxPreparedBytes = 256 << 10

// A conn is one SQLite connection with its prepared statements. It stands on
// the driver, not on database/sql, because values already have the driver's
// forms and a lookup would spend more in conversion than in SQLite.
type conn struct {
	driver        driver.Conn
	statements    map[string]statement
	preparedBytes int
	// ctx belongs to the current user and is checked before each statement.
	ctx        context.Context
	args       []driver.NamedValue
	largeCache bool
}

type statement interface {
	driver.StmtExecContext
	driver.StmtQueryContext
	io.Closer
}

// connect opens a file that exists.
func connect(ctx context.Context, path string, pragmas ...string) (*conn, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"mode": {"rw"}, "_dqs": {"0"}, "_pragma": pragmas}.Encode(),
	}
	connector, err := sqlite.NewConnector(dsn.String())
	if err != nil {
		return nil, err
	}
	c, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{driver: c, statements: map[string]statement{}, ctx: ctx}, nil
}

func (c *conn) Close() error {
	c.forget()
	return c.driver.Close()
}

// forget closes the prepared statements, none of which may be running.
func (c *conn) forget() {
	for _, s := range c.statements {
		_ = s.Close() // reports only the statement's last failure, which its user saw
	}
	clear(c.statements)
	c.preparedBytes = 0
}

// acquire readies the connection for a new user.
func (c *conn) acquire(ctx context.Context) {
	c.ctx = ctx
	if c.preparedBytes > maxPreparedBytes {
		c.forget()
	}
}

func (c *conn) prepare(sql string, args []driver.Value) (statement, []driver.NamedValue, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, nil, err
	}
	s := c.statements[sql]
	if s == nil {
		prepared, err := c.driver.Prepare(sql)
		if err != nil {
			return nil, nil, err
		}
		s = prepared.(statement)
		c.statements[sql] = s
		c.preparedBytes += len(sql)
	}
	c.args = c.args[:0]
	for i, v := range args {
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: v})
	}
	return s, c.args, nil
}

func (c *conn) exec(sql string, args ...driver.Value) error {
	s, named, err := c.prepare(sql, args)
	if err != nil {
		return err
	}
	defer clear(named)
	_, err = s.ExecContext(context.Background(), named)
	return err
}

// The sizes of a connection's page cache, in negative KiB as SQLite takes them.
// The allocator rounds a page up, so each takes about twice that.
const (
	usualCache = "cache_size(-4096)"
	largeCache = "cache_size(-49152)"
)

// useLargeCache lends a large write the memory to keep its indexes in, and takes it back.
func (c *conn) useLargeCache(large bool) error {
	if c.largeCache == large {
		return nil
	}
	if c.largeCache = large; large {
		return c.exec("PRAGMA " + largeCache)
	}
	return c.exec("PRAGMA " + usualCache)
}

// end commits or rolls back, even when the user's context is over.
func (c *conn) end(sql string) error {
	c.ctx = context.Background()
	return c.exec(sql)
}

// query calls each for every row. The slice is reused.
func (c *conn) query(sql string, args []driver.Value, each func([]driver.Value) error) error {
	s, named, err := c.prepare(sql, args)
	if err != nil {
		return err
	}
	rows, err := s.QueryContext(context.Background(), named)
	clear(named)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := make([]driver.Value, len(rows.Columns()))
	for {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := each(row); err != nil {
			return err
		}
	}
}

// collect returns what read makes of each row.
func collect[T any](c *conn, read func([]driver.Value) T, sql string, args ...driver.Value) ([]T, error) {
	var all []T
	err := c.query(sql, args, func(row []driver.Value) error {
		all = append(all, read(row))
		return nil
	})
	return all, err
}

// one returns what read makes of the only row, or zero when there is none.
func one[T any](c *conn, read func([]driver.Value) T, sql string, args ...driver.Value) (T, error) {
	var only T
	err := c.query(sql, args, func(row []driver.Value) error {
		only = read(row)
		return nil
	})
	return only, err
}

// integer and text read a cell; null is zero.
func integer(v driver.Value) int64 { n, _ := v.(int64); return n }
func text(v driver.Value) string   { s, _ := v.(string); return s }

func firstInteger(row []driver.Value) int64 { return integer(row[0]) }
func firstText(row []driver.Value) string   { return text(row[0]) }

// params gathers a statement's arguments. Go evaluates calls from left to
// right, so those in one concatenation are bound in the order of the text.
type params []driver.Value

func (p *params) bind(v driver.Value) string {
	*p = append(*p, v)
	return "?"
}

// bindAll binds each item and returns the placeholders, each written as form.
func bindAll[T any](p *params, form string, items []T) string {
	for _, item := range items {
		*p = append(*p, item)
	}
	return repeat(form, len(items))
}

func repeat(item string, n int) string { return strings.Repeat(item+",", n-1) + item }

// inBatches splits items into runs of a few fixed lengths, up to most, so that
// a handful of prepared statements serve any number of them.
func inBatches[T any](items []T, most int, each func([]T) error) error {
	for size := 128; len(items) > 0; {
		if size > 1 && size > min(len(items), most) {
			size = max(size/8, 1)
			continue
		}
		if err := each(items[:size]); err != nil {
			return err
		}
		items = items[size:]
	}
	return nil
}
