package store

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// rootSegment holds the rows of main.
const rootSegment int64 = 1

// stamp places a commit in time for the rows that it writes: its version, below
// that of the last commit of main among its first parents. A branch's stamps so
// fall between its fork and main's next commit, and one bound selects the rows
// of both.
func stamp(onMain, version int64) int64 { return onMain<<32 | version }

// A layer is a segment's rows as they were at a stamp.
type layer struct{ segment, stamp int64 }

// version undoes [stamp].
func (l layer) version() int64 { return l.stamp & (1<<32 - 1) }

// A view is the layers whose rows make up a commit, the root segment first. A
// row is hidden when a later layer shadows it.
type view []layer

func (v view) top() layer { return v[len(v)-1] }

// visible returns the condition that keeps v's rows of a type under alias, one for
// each id. It has no OR, which SQLite plans well only until the query also has a
// subquery. The text varies only with the number of layers.
func (v view) visible(t *model.EntityType, alias string, p *params) string {
	if len(v) == 1 {
		return v.inLayer(0, t, alias, p)
	}
	sql := alias + ".segment IN (" + strconv.FormatInt(rootSegment, 10)
	for _, l := range v[1:] {
		sql += ", " + p.bind(l.segment)
	}
	// The stamp of the second layer serves for the first too.
	sql += ") AND " + alias + ".died > " + p.bind(v[1].stamp) + " AND "
	if len(v) == 2 {
		return sql + alias + ".born <= " + p.bind(v[1].stamp) + unshadowed(v[1:], t, alias, p)
	}
	sql += "CASE " + alias + ".segment"
	for _, l := range v[2:] {
		sql += " WHEN " + p.bind(l.segment) + " THEN " + l.alive(alias, p)
	}
	return sql + " ELSE " + alias + ".born <= " + p.bind(v[1].stamp) + " END" + unshadowed(v[1:], t, alias, p)
}

// joinByID joins to the ids k their rows r. It asks the layers in turn from the top, which
// stops at the first that has the id, and spares SQLite a temporary table of the segments.
func (v view) joinByID(c *conn, t *model.EntityType, p *params) string {
	const sameID = "r.id = k.column1 AND "
	if len(v) == 1 {
		return fmt.Sprintf(c.forEachID, table(t), sameID+v.visible(t, "r", p))
	}
	var rows []string
	for i := range slices.Backward(v) {
		rows = append(rows, "(SELECT row FROM "+table(t)+" r WHERE "+sameID+v.inLayer(i, t, "r", p)+" LIMIT 1)")
	}
	return fmt.Sprintf(c.forEachKey, table(t), "r.row = coalesce("+strings.Join(rows, ", ")+")")
}

// inLayer is visible for the rows of one layer.
func (v view) inLayer(i int, t *model.EntityType, alias string, p *params) string {
	return alias + ".segment = " + p.bind(v[i].segment) + " AND " + v[i].alive(alias, p) +
		unshadowed(v[i+1:], t, alias, p)
}

func (l layer) alive(alias string, p *params) string {
	return alias + ".died > " + p.bind(l.stamp) + " AND " + alias + ".born <= " + p.bind(l.stamp)
}

// unshadowed returns the further conditions that no layer above has replaced a row.
func unshadowed(above []layer, t *model.EntityType, alias string, p *params) (sql string) {
	for _, l := range above {
		// Written as EXISTS, this could become a join that reads all the layer's shadows.
		sql += " AND (SELECT 1 FROM shadows s WHERE s.segment = " + p.bind(l.segment) + " AND s.type = " +
			strconv.Itoa(t.Number) + " AND s.row = " + alias + ".row AND s.stamp <= " + p.bind(l.stamp) + ") IS NULL"
	}
	return sql
}

func (v view) encode() []byte {
	var numbers []int64
	for _, l := range v {
		numbers = append(numbers, l.segment, l.stamp)
	}
	return encodeIntegers(numbers)
}

// viewAt returns the view of a commit, given the encoded layers below its segment.
func viewAt(below value.Value, segment, version int64) view {
	var v view
	for numbers := decodeIntegers(below); len(numbers) >= 2; numbers = numbers[2:] {
		v = append(v, layer{numbers[0], numbers[1]})
	}
	return v.with(segment, version)
}

// with returns v under one more layer.
func (v view) with(segment, version int64) view {
	onMain := version
	if len(v) > 0 {
		onMain = v[0].version()
	}
	return append(v[:len(v):len(v)], layer{segment, stamp(onMain, version)})
}

func encodeIntegers(numbers []int64) []byte {
	b := []byte{}
	for _, n := range numbers {
		b = binary.AppendVarint(b, n)
	}
	return b
}

func decodeIntegers(v value.Value) []int64 {
	var numbers []int64
	for b, _ := v.([]byte); ; {
		n, size := binary.Varint(b)
		if size <= 0 {
			return numbers
		}
		numbers, b = append(numbers, n), b[size:]
	}
}
