package store

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/internal/graph/value"
)

// A commit is needed while it is held, is the head of a branch or of one in the
// trash, or is a parent of another. Whatever may end the need for a commit puts its
// segment in the table sweeps. A sweep cuts the segment back to its newest needed
// commit, and queues in turn the segments that the rest referred to.

// The trash keeps deleted branches for keepDeleted, and the newest trashBytes of them.
const (
	keepDeleted = 24 * time.Hour
	trashBytes  = 16 << 20
)

// A transaction of reclaiming takes steps for about turnLength, which share its flush.
// A statement removes up to rowsPerSweep rows.
const (
	turnLength   = 5 * time.Millisecond
	rowsPerSweep = 512
)

// Reclaim removes what nothing can reach, and closes the connections that have not been needed
// for a minute. It works in short transactions, between which other writers have their turns.
func (g *Graph) Reclaim(ctx context.Context) error {
	g.closeIdle(time.Minute)
	return g.reclaim(ctx, time.Now())
}

func (g *Graph) reclaim(ctx context.Context, now time.Time) error {
	cutoff := now.Add(-keepDeleted).UnixMicro()
	next, err := borrow(ctx, g.withReader, func(c *conn) garbage { return findGarbage(c, cutoff) })
	if next == (garbage{}) {
		return err
	}
	turn := func(c *conn) (more bool) {
		for h, start := g.latestSchemas(c), time.Now(); reclaimStep(c, h, cutoff); {
			if time.Since(start) > turnLength {
				return true
			}
		}
		return false
	}
	for more := true; more; {
		if more, err = borrow(ctx, g.writing, turn); err != nil {
			return err
		}
	}
	return g.withWriter(ctx, func(c *conn) { c.shrank(c) })
}

// garbage is the next of each thing to reclaim, or zero.
type garbage struct{ segment, trashed, unattached int64 }

// findGarbage takes the time before which what is deleted or expired is kept no longer.
func findGarbage(c *conn, cutoff int64) garbage {
	read := func(r []value.Value) garbage { return garbage{integer(r[0]), integer(r[1]), integer(r[2])} }
	return one(c, read, `SELECT
		(SELECT max(segment) FROM sweeps),
		(SELECT through FROM trash WHERE through = (SELECT min(through) FROM trash)
			AND (deleted_at < ?1 OR (SELECT max(through) FROM trash) - through + size > ?2)),
		(SELECT version FROM commits c WHERE kind = 'unattached' AND created_at < ?1 AND `+isStale+` LIMIT 1)`,
		cutoff, int64(trashBytes))
}

// reclaimStep does a bounded part of the work, and reports whether there was any.
func reclaimStep(c *conn, h *schemaHistory, cutoff int64) bool {
	switch next := findGarbage(c, cutoff); {
	case next.segment != 0:
		sweep(c, h.typeCount(), next.segment)
	case next.unattached != 0:
		dropUnattached(c, next.unattached)
	case next.trashed != 0:
		entry := one(c, slices.Clone, "DELETE FROM trash WHERE through = ? RETURNING branch, head", next.trashed)
		discard(c, integer(entry[0]), integer(entry[1]))
	default:
		return false
	}
	return true
}

// putInTrash keeps the commits of a branch that has been deleted readable for a
// while, unless they are too large. A row's through adds up the sizes so far.
func putInTrash(c *conn, b *branch) {
	segment, main := b.head.view.top().segment, lineage{{rootSegment, math.MaxInt64}}
	const holds = "SELECT 1 FROM commits WHERE target = ? AND anchor > 0 LIMIT 1"
	if main.reach(c, segment) >= b.Head.Version && one(c, firstInteger, holds, b.key) == 0 {
		return // main keeps it all for ever
	}
	size := one(c, firstInteger, `SELECT
		(SELECT coalesce(sum(size), 0) FROM commits WHERE segment = ? AND version > ?) +
		(SELECT coalesce(sum(size), 0) FROM commits WHERE target = ? AND anchor > 0)`,
		segment, newestNeeded(c, segment), b.key)
	if size >= trashBytes {
		discard(c, b.key, b.Head.Version)
		return
	}
	c.exec("INSERT INTO trash VALUES (coalesce((SELECT max(through) FROM trash), 0) + ?1, ?1, ?2, ?3, ?4)",
		size+1, b.key, b.Head.Version, time.Now().UnixMicro())
}

// discard lets go of a deleted branch's head, and of the commits held for it.
func discard(c *conn, key, head int64) {
	queueSweeps(c, "version = ?", head)
	dropAll(c, "target = ? AND anchor > 0", key)
}

// dropAll makes the commits that meet a condition unknown, and has them swept.
func dropAll(c *conn, condition string, args ...value.Value) {
	queueSweeps(c, condition, args...)
	c.exec("UPDATE commits SET kind = 'dropped', anchor = 0 WHERE "+condition, args...)
}

// queueSweeps has the segments swept of the commits that meet a condition.
func queueSweeps(c *conn, condition string, args ...value.Value) {
	c.exec("INSERT INTO sweeps SELECT segment FROM commits WHERE "+condition+" ON CONFLICT DO NOTHING", args...)
}

// newestNeeded returns the version of a segment's newest needed commit, or zero.
func newestNeeded(c *conn, segment int64) int64 {
	return one(c, firstInteger, `SELECT version FROM commits c WHERE segment = ? AND (anchor > 0
		OR EXISTS (SELECT 1 FROM branches WHERE head = c.version)
		OR EXISTS (SELECT 1 FROM trash WHERE head = c.version)
		OR EXISTS (SELECT 1 FROM segments WHERE fork = c.version)
		OR EXISTS (SELECT 1 FROM commits m WHERE m.merged = c.version AND m.merged > 0))
		ORDER BY version DESC LIMIT 1`, segment)
}

// sweep removes some of what follows a segment's newest needed commit. The commits
// go last, so nobody writes in the segment before its rows are as that one left them.
func sweep(c *conn, types int, segment int64) {
	const unneeded = "segment = ?1 AND version > ?2"
	const versions = "version IN (SELECT version FROM commits WHERE " + unneeded + ")"
	needed := newestNeeded(c, segment)
	// From here on a reader of these commits learns that they are gone.
	c.exec("UPDATE commits SET kind = 'dropped' WHERE kind != 'dropped' AND "+unneeded, segment, needed)
	const changes = "DELETE FROM changes WHERE (version, type, id) IN (SELECT version, type, id FROM changes WHERE "
	if sweepRowsAfter(c, types, segment, needed) || sweepSome(c, changes+versions, segment, needed) {
		return
	}
	queueSweeps(c, "version IN (SELECT merged FROM commits WHERE "+unneeded+")", segment, needed)
	for _, sql := range []string{
		"DELETE FROM blobs WHERE digest IN (SELECT digest FROM uploads WHERE " + versions + `)
			AND NOT EXISTS (SELECT 1 FROM uploads WHERE digest = blobs.digest AND NOT ` + versions + ")",
		"DELETE FROM uploads WHERE " + versions,
		"DELETE FROM reach WHERE " + unneeded,
		// No version is ever used again.
		"UPDATE graph SET reclaimed = (SELECT max(version) FROM commits) WHERE reclaimed < " +
			"(SELECT max(version) FROM commits WHERE " + unneeded + ")",
		"DELETE FROM commits WHERE " + unneeded,
	} {
		c.exec(sql, segment, needed)
	}
	c.exec("DELETE FROM sweeps WHERE segment = ?", segment)
	if needed == 0 {
		c.exec("INSERT INTO sweeps SELECT parent FROM segments WHERE id = ? ON CONFLICT DO NOTHING", segment)
		c.exec("DELETE FROM segments WHERE id = ?", segment)
	}
}

// sweepSome runs a statement that ends inside the SELECT of its rows, on a bounded
// number of them, and reports whether there may be more.
func sweepSome(c *conn, sql string, args ...value.Value) bool {
	sql += " LIMIT " + strconv.Itoa(rowsPerSweep) + ") RETURNING 1"
	return len(collect(c, firstInteger, sql, args...)) == rowsPerSweep
}

// sweepRowsAfter undoes some of what a segment's commits after a version did to
// its rows, and reports whether there may be more.
func sweepRowsAfter(c *conn, types int, segment, version int64) bool {
	after := int64(-1)
	if version > 0 {
		if version == one(c, firstInteger, "SELECT max(version) FROM commits WHERE segment = ?", segment) {
			return false
		}
		after = commitAt(c, version).view.top().stamp
	}
	statements := []string{`DELETE FROM shadows WHERE (segment, type, row) IN
		(SELECT segment, type, row FROM shadows WHERE segment = ?1 AND stamp > ?2`}
	for n := range types {
		name := "t" + strconv.Itoa(n)
		rows := " WHERE row IN (SELECT row FROM " + name + " WHERE segment = ?1 AND "
		statements = append(statements,
			"DELETE FROM "+name+rows+"born > ?2",
			"UPDATE "+name+" SET died = "+c.alive+rows+"died > ?2 AND died < "+c.alive)
	}
	return slices.ContainsFunc(statements, func(sql string) bool { return sweepSome(c, sql, segment, after) })
}
