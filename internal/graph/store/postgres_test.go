package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/value"
)

// These tests need the server that make test-postgres starts.
func newPostgres(t *testing.T) *Postgres {
	db, ok := newDatabase(t).(*Postgres)
	if !ok {
		t.Skip("GRAPH_TEST_POSTGRES is not set")
	}
	return db
}

const awkwardSchema = `node Hut {
  k: String @key  s: String? @index  u: U64? @index  i: I64? @index  f: F64? @index  g: F32?  at: DateTime?  on: Bool?
  list: [String]?  v: Vector(2)?  b: Blob?
}`

// awkwardValues holds, for each property, the JSON of values that databases disagree on.
var awkwardValues = func() [][]string {
	long := `"` + strings.Repeat("é", 200)
	texts := []string{
		`"a"`, `"A"`, `"a "`, `"B"`, `"a\u0000"`, `"a\u0000b"`, `"a\u0001"`, `"a\u0001\u0001"`, `"a\u0002"`, `"é"`,
		`"e\u0301"`, `"\uffff"`, `"😀"`, `"10"`, `"9"`, `"'\\%_?"`, long + `a"`, long + `b"`, long + `"`,
	}
	var huge strings.Builder
	for i := range 3000 {
		fmt.Fprint(&huge, i*i*7919%10007)
	}
	return [][]string{
		texts, append(texts, `""`, `"`+huge.String()+`"`),
		strings.Fields("0 1 10000 9223372036854775807 9223372036854775808 10000000000000000000 18446744073709551615"),
		strings.Fields("0 -1 9007199254740993 -9223372036854775808 9223372036854775807"),
		strings.Fields("0 -0.0 1 0.1 5e-324 -1.7976931348623157e308 1e22 9007199254740994"),
		strings.Fields("0.1 16777217 3.4028235e38"),
		strings.Fields(`"0000-01-01T00:00:00Z" "1969-12-31T23:59:59.999999Z" "9999-12-31T23:59:59Z"`),
		{"true", "false"}, {"[]", `["","\u0000"]`}, {"[0,0]", "[1e-40,-2]"}, {`"base64:"`, `"base64:AAE="`},
	}
}()

func TestBothDatabasesGiveTheSameAnswers(t *testing.T) {
	graphs := []testGraph{openAt(t, newFile(t), awkwardSchema), openAt(t, newPostgres(t), awkwardSchema)}
	var answers [2][]string
	for n, g := range graphs {
		random, properties := rand.New(rand.NewPCG(5, 5)), g.hut.Properties
		anyValue := func(p *model.Property) value.Value {
			choices := awkwardValues[p.Index]
			return must(value.FromJSON(p.Type, jsontext.Value(choices[random.IntN(len(choices))])))
		}
		for i := range 60 {
			var e Entity
			for _, p := range properties {
				e.Values = append(e.Values, anyValue(p))
				if p.Type.Nullable && random.IntN(5) == 0 {
					e.Values[p.Index] = nil
				}
			}
			must(g.tryPut(WriteOptions{Branch: []string{Main, "b"}[i/40], From: Main}, e))
		}
		answers[n] = []string{g.exported(Main), g.exported("b")}
		for range 400 {
			p, sel := properties[random.IntN(8)], Selection{Type: g.hut}
			op := comparisons[random.IntN(len(comparisons))]
			if p.Index < 5 && random.IntN(3) == 0 {
				sel.By, sel.Keys = []*model.Property{p}, Batch{{anyValue(p)}}
			} else {
				sel.Where = []Where{is(p, op, anyValue(p))}
			}
			ids := g.selected(g.head([]string{Main, "b"}[random.IntN(2)]), sel)
			answers[n] = append(answers[n], fmt.Sprintf("%s %s: %q", p.Name, op, slices.Sorted(slices.Values(ids))))
		}
	}
	for i := range answers[0] {
		wantEqual(t, "PostgreSQL's answer", answers[1][i], answers[0][i])
	}

	// There and back, after which each copy takes writes.
	g := graphs[0]
	for _, db := range []Database{newPostgres(t), newFile(t)} {
		digests := must(g.CopyTo(t.Context(), db, func(int64) {}))
		g = openAt(t, db, awkwardSchema)
		wantEqual(t, "branches copied", len(digests), 2)
		wantEqual(t, "the copy's export", g.exported("b"), answers[0][1])
		must(g.tryPut(WriteOptions{Hold: Unpublished}, Entity{Values: []value.Value{0: "new", 10: nil}}))
	}
}

func TestProcessesShareOneGraph(t *testing.T) {
	db, ctx := newPostgres(t), t.Context()
	var graphs [4]testGraph
	var wg sync.WaitGroup
	for i := range graphs {
		wg.Go(func() { graphs[i] = openAt(t, db, hutSchema) })
	}
	wg.Wait()
	head := graphs[0].head(Main).Commit.ID
	var won atomic.Int64
	for i, g := range graphs {
		wg.Go(func() {
			if failure(g.tryPut(WriteOptions{IfHead: head}, hut("alp", int64(i)), hut("bog", 1))) == nil {
				won.Add(1)
			}
		})
	}
	wg.Wait()
	wantEqual(t, "conditional writes that won", won.Load(), 1)
	token := must(graphs[1].Poll(ctx, Poll{Start: "beginning", Page: Page{Limit: new(1)}})).NextPageToken
	wantEqual(t, "the next page elsewhere",
		must(graphs[2].Poll(ctx, Poll{Page: Page{Token: token}})).Blocks[0].Changes[0].Id, "bog")

	// One graph's write in progress does not hold up another graph's.
	other := openAt(t, newPostgres(t), hutSchema)
	must(graphs[0].Write(ctx, WriteOptions{}, func(*Tx) error {
		return failure(other.tryPut(WriteOptions{}, hut("alp", 1)))
	}))
}

// A cuttingConn breaks once, after sending a message that holds a text.
type cuttingConn struct {
	net.Conn
	at *atomic.Pointer[string]
}

func (c cuttingConn) Write(message []byte) (int, error) {
	n, err := c.Conn.Write(message)
	if at := c.at.Load(); at != nil && bytes.Contains(message, []byte(*at)) && c.at.CompareAndSwap(at, nil) {
		_, _ = io.CopyN(io.Discard, c.Conn, 1) // the server has acted
		_ = c.Close()
	}
	return n, err
}

func TestABrokenConnectionSaysWhetherTheWriteCanHaveLanded(t *testing.T) {
	db := newPostgres(t)
	var cutAt atomic.Pointer[string]
	db.config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := new(net.Dialer).DialContext(ctx, network, address)
		return cuttingConn{c, &cutAt}, err
	}
	g := openAt(t, db, hutSchema)
	g.head(Main) // connects a reader
	for i, tt := range []struct {
		at   string
		code Code
		huts int64
	}{{"BEGIN", "", 1}, {"hut1", Unavailable, 1}, {"COMMIT\x00", OutcomeUnknown, 2}} {
		cutAt.Store(&tt.at)
		_, err := g.tryPut(WriteOptions{}, hut(fmt.Sprint("hut", i), 1))
		var code Code
		if e, ok := errors.AsType[*Error](err); ok {
			code = e.Code
		}
		wantEqual(t, "code when cut at "+tt.at, code, tt.code)
		cutAt.Store(new(Main)) // a read tries again by itself
		wantEqual(t, "huts", g.head(Main).Count(g.hut), tt.huts)
	}
}
