package store

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// upgradeFormat1 brings a file to format 2, in one transaction. Format 1 had one
// schema, indexes that did not start with the segment, and times in milliseconds.
// configured is the schema of the graph's .pg file, or nil.
func upgradeFormat1(c *conn, configured *model.Schema) {
	schema := configured
	if canonical := one(c, firstText, "SELECT schema FROM graph"); schema == nil || schema.Canonical != canonical {
		var err error
		if schema, err = model.Parse(respell(canonical)); err != nil {
			fail(fmt.Errorf("reading the schema of format 1: %w", err))
		}
	}
	// From now on the file shrinks when rows are reclaimed.
	c.exec("PRAGMA auto_vacuum = FULL; VACUUM")
	c.transact(true, func(c *conn) {
		upgradeHistory(c)
		for _, t := range schema.Types {
			upgradeRows(c, t)
			alterIndexes(c, nil, t)
		}
		saveSchema(c, 1, schema)
	})
}

var enumOrString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|: enum \([^)]*\)`)

// respell makes a source of the tokens that format 1 kept, with a space between
// each two. That had split enum words such as 2-star.
func respell(canonical string) string {
	return enumOrString.ReplaceAllStringFunc(canonical, func(match string) string {
		if strings.HasPrefix(match, `"`) {
			return match
		}
		return strings.ReplaceAll(match, " ", "")
	})
}

func upgradeHistory(c *conn) {
	const stale = `SELECT name FROM sqlite_schema
		WHERE type = 'index' AND (tbl_name GLOB 't[0-9]*' OR name = 'commits_by_segment')`
	for _, name := range collect(c, firstText, stale) {
		c.exec("DROP INDEX " + name)
	}
	c.exec("ALTER TABLE graph RENAME TO graph1")
	c.exec("ALTER TABLE commits ADD COLUMN size INTEGER NOT NULL DEFAULT 0")
	layOutHistory(c)
	c.exec(`INSERT INTO graph SELECT 2, secret,
		max((SELECT max(id) FROM segments), (SELECT seq FROM sqlite_sequence WHERE name = 'branches')), 0 FROM graph1`)
	c.exec("DROP TABLE graph1")
	// Format 1 promised to keep the commits of deleted branches, so only what was
	// dropped, or left behind by a publish, is reclaimed.
	c.exec(`INSERT INTO sweeps SELECT id FROM segments s
		WHERE NOT EXISTS (SELECT 1 FROM commits WHERE segment = s.id AND kind != 'dropped')`)
	c.exec("PRAGMA user_version = 2")
}

func upgradeRows(c *conn, t *model.EntityType) {
	for _, p := range t.Properties {
		switch name := column(t, p); {
		case p.Type.Scalar == model.Blob:
			// The low half of a stamp is a version, and a managed cell starts with its digest.
			c.exec("INSERT OR IGNORE INTO uploads SELECT born & 0xffffffff, substr(" + name + ", 1, 64) FROM " +
				table(t) + " WHERE born > 0 AND " + name + " NOT LIKE 'uri:%'")
		case p.Type.Scalar == model.DateTime && p.Type.List:
			upgradeTimeLists(c, t, name)
		case p.Type.Scalar == model.DateTime:
			c.exec("UPDATE " + table(t) + " SET " + name + " = " + name + " * 1000")
		}
	}
}

func upgradeTimeLists(c *conn, t *model.EntityType, name string) {
	inMicroseconds := func(row []value.Value) params {
		items := value.Items(row[0])
		for i, ms := range items {
			items[i] = integer(ms) * 1000
		}
		return params{value.List(items), row[1]}
	}
	sql := "SELECT " + name + ", row FROM " + table(t) + " WHERE row > ? AND " + name + " IS NOT NULL ORDER BY row"
	for last, more := int64(0), true; more; {
		updates := collect(c, inMicroseconds, sql+" LIMIT 256", last)
		for _, update := range updates {
			c.exec("UPDATE "+table(t)+" SET "+name+" = ? WHERE row = ?", update...)
			last = integer(update[1])
		}
		more = len(updates) > 0
	}
}
