package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"
)

// Backup copies a database to a new file, as of one commit, and leaves out what
// has been deleted or dropped. Another process may be serving it meanwhile.
func Backup(ctx context.Context, from, to File) error {
	if _, err := os.Lstat(string(to)); err == nil {
		return fmt.Errorf("%s exists already; a backup never replaces a file", to)
	}
	return build(string(to), func(draft string) {
		if copyVerified(ctx, from, draft) != format {
			return
		}
		// This removes at once all that a served graph would remove in time.
		c := connect(ctx, draft, usualCache, "journal_mode(OFF)", "synchronous(OFF)", "secure_delete(ON)")
		defer c.Close()
		c.transact(true, func(c *conn) {
			for h := new(schemaHistory).with(c, 0); reclaimStep(c, h, math.MaxInt64); {
			}
		})
	})
}

// Restore checks a backup and copies it into place. A database that was there is
// kept, with ".replaced-" and the time after its name. The caller holds the
// directory's [Lock].
func Restore(ctx context.Context, backup, to File) error {
	path := string(to)
	return build(path, func(draft string) {
		copyVerified(ctx, backup, draft)
		replaced := path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000")
		for _, suffix := range []string{"", logSuffix, "-shm"} {
			if err := os.Rename(path+suffix, replaced+suffix); !errors.Is(err, fs.ErrNotExist) {
				fail(err)
			}
		}
	})
}

// copyVerified returns the format of what it has copied.
func copyVerified(ctx context.Context, from File, to string) (found int64) {
	to, err := filepath.Abs(to) // a relative name could read as a file: URI
	fail(err)
	err = from.writer(ctx).useAndClose(func(c *conn) {
		found, _ = from.inspect(c)
		c.session.(*sqliteSession).interruptible = true
		verify(c, "integrity_check")
		c.exec("VACUUM INTO ?", to)
	})
	if err != nil {
		fail(fmt.Errorf("copying %s: %w", from, err))
	}
	return found
}
