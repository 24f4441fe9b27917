package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
)

const (
	applicationID = 0x4c4b5350 // LKSP
	// logSuffix names the write-ahead log beside a database.
	logSuffix = "-wal"
	// checkedSize is the largest file that is read through for damage when it is opened.
	checkedSize = 32 << 20
	waitForLock = "busy_timeout(10000)"
)

// A File is the path of an SQLite database in a data directory.
type File string

func (f File) String() string { return string(f) }

// marker returns the empty file which records that the database was created.
func (f File) marker() string {
	dir, name := filepath.Split(string(f))
	return filepath.Join(dir, "graphd.created", "graph-"+strings.TrimSuffix(name, ".db"))
}

// Exists implements [Database].
func (f File) Exists(context.Context) (bool, error) {
	if _, err := os.Stat(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	for _, trace := range []string{string(f) + logSuffix, f.marker()} {
		if _, err := os.Stat(trace); err == nil {
			return false, fmt.Errorf("the database is missing, though %s shows that it existed; put it back, "+
				"restore a backup, or delete that file to start afresh with an empty graph", trace)
		}
	}
	return false, nil
}

func (f File) create(ctx context.Context, fill func(*conn)) error {
	return build(string(f), func(draft string) {
		c := connect(ctx, draft, "auto_vacuum(FULL)", "journal_mode(OFF)", "synchronous(OFF)")
		fail(c.useAndClose(func(c *conn) {
			c.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, format))
			c.exec(loadStatistics)
			c.transact(true, fill)
		}))
	})
}

func (f File) writer(ctx context.Context) *conn {
	return connect(ctx, string(f), waitForLock, usualCache)
}

func (f File) open(c *conn, schema *model.Schema) {
	found, size := f.inspect(c)
	if size <= checkedSize {
		verify(c, "quick_check")
	}
	// The read opens the log now, while the disk has room for its index.
	c.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216; SELECT count(*) FROM graph`)
	if found == 1 {
		upgradeFormat1(c, schema)
	}
	fail(os.MkdirAll(filepath.Dir(f.marker()), 0o700))
	ensureFile(f.marker())
}

func (f File) reader(ctx context.Context) *conn {
	return connect(ctx, string(f), waitForLock, "query_only(1)", usualCache)
}

// inspect returns the file's format, which must be one that this program reads, and its size.
func (f File) inspect(c *conn) (found, size int64) {
	stat, err := os.Stat(string(f))
	fail(err)
	if stat.Size() == 0 {
		// SQLite would take it for a new database and delete its log.
		fail(fmt.Errorf("%w: the file is empty", errDamaged))
	}
	found = one(c, firstInteger,
		"SELECT user_version FROM pragma_user_version, pragma_application_id WHERE application_id = ?",
		int64(applicationID))
	checkFormat(found)
	return found, stat.Size()
}

// Outdated reports whether opening the file would upgrade its format, which only
// the holder of the directory's [Lock] may do.
func (f File) Outdated(ctx context.Context) bool {
	var found int64
	return f.writer(ctx).useAndClose(func(c *conn) { found, _ = f.inspect(c) }) == nil && found < format
}

// verify runs one of SQLite's checks over the whole file.
func verify(c *conn, check string) {
	if verdict := one(c, firstText, "PRAGMA "+check+"(1)"); verdict != "ok" {
		fail(fmt.Errorf("%w: %q", errDamaged, verdict))
	}
}

// Lock creates a data directory and claims it until Close, or until the process
// ends. It fails at once when the directory is claimed already.
func Lock(dir string) (io.Closer, error) {
	// SQLite knows how to lock a file on every system. Nothing else may open this
	// one: on Unix, closing any descriptor of a file drops the process's locks.
	path := filepath.Join(dir, "graphd.lock")
	c := connect(context.Background(), path, "journal_mode(OFF)")
	err := try(func() {
		fail(os.MkdirAll(dir, 0o700))
		ensureFile(path)
		c.exec("BEGIN EXCLUSIVE")
	})
	if err == nil {
		return c, nil
	}
	if err := errors.Join(err, c.Close()); !errors.Is(err, errLocked) {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return nil, fmt.Errorf("data directory %s is in use by another process", dir)
}

// ensureFile creates an empty file, and does not open one that exists.
func ensureFile(path string) {
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); !errors.Is(err, fs.ErrExist) {
		fail(err)
		fail(f.Close())
	}
}

// build has fill write a file beside path, which takes that name once it is
// whole and on the disk.
func build(path string, fill func(draft string)) error {
	draft := path + ".new"
	defer os.Remove(draft)
	return try(func() {
		if err := os.Remove(draft); !errors.Is(err, fs.ErrNotExist) {
			fail(err)
		}
		ensureFile(draft)
		fill(draft)
		fail(flush(draft, os.O_RDWR))
		fail(os.Rename(draft, path))
		_ = flush(filepath.Dir(path), os.O_RDONLY) // not every system can flush a directory
	})
}

func flush(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
