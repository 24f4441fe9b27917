package gq

import (
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

func TestHuts(t *testing.T) {
	const (
		wet = `query wet($n: I32) { match { $h: Hut { tags: "water" } $h.beds >= $n }
			return { $h.slug, $h.beds } order { $h.beds } }`
		far  = `query far($s: String) { match { $a: Hut { slug: $s } $a trail{2,3} $b } return { $b.slug } }`
		ends = `query ends() { match { $h: Hut not { $h trail $_ } } return { $h.slug } }`
		legs = `query legs() { match { $a $t:trail $b }
			return { $a.slug, count($b) as n, sum($t.km) as km } order { km desc } }`
		find = `query find($q: String) { match { $h: Hut } return { $h.slug } order { bm25($h.notes, $q) } }`
		both = `query both($v: Vector(2), $q: String) { match { $h: Hut } return { $h.slug }
			order { rrf(nearest($h.pos, $v), bm25($h.notes, $q)) } limit 3 }`
		extend = `query extend($to: String) {
			insert Hut { slug: "elm", grade: "basic", notes: "New", pos: [5, 5] }
			insert Trail { from: "elm", to: $to, km: 2.0 }
		}`
		resize = `query resize($s: String, $n: I32) { update Hut set { beds: $n } where slug = $s }`
		raze   = `query raze($s: String) as commit { delete Hut where slug = $s }`
	)
	g := newGraph(t, hutSchema, hutData)
	g.expect(wet, `{"n":8}`, `bog,8 alp,40`)
	g.expect(far, `{"s":"alp"}`, `dam`)
	g.expect(ends, ``, `dam`)
	g.expect(legs, ``, `alp,2,16 bog,1,7.5 col,1,3`)
	g.expect(find, `{"q":"lake"}`, `bog alp dam`)
	g.expect(both, `{"v":[0,2],"q":"lake"}`, `bog alp col`)

	_, err := g.write(extend, `{"to":"nowhere"}`)
	_ = refusal[store.Violation](t, err)
	g.expect(`match { $h: Hut } return { count($h) }`, ``, `4`)
	loaded := g.head().Commit.ID
	if w := g.affect(extend, `{"to":"dam"}`, 1, 1); w.Commit.Parent != loaded {
		t.Errorf("the commit's parent is %s, want the load, %s", w.Commit.Parent, loaded)
	}
	g.affect(resize, `{"s":"bog","n":10}`, 1, 0)

	proposal := g.affect(raze, `{"s":"col"}`, 1, 3).Commit
	g.expect(ends, ``, `dam`)
	if got := g.briefAt(proposal.ID, ends); got != "bog dam" || proposal.Kind != store.Unpublished {
		t.Errorf("the %s commit ends at %s, want an unpublished one that ends at bog dam", proposal.Kind, got)
	}
	must(g.store.Publish(t.Context(), proposal.ID))
	g.expect(ends, ``, `bog dam`)
}

func TestWrites(t *testing.T) {
	main := newGraph(t, hutSchema+`
node Log { n: U64?  f: F32?  at: DateTime?  seen: DateTime?  xs: [F64]?  file: Blob? }
node Pair { a: String  b: I32  @key(a, b) }
edge Pair: Pair -> Pair`, hutData+wardenData)
	const beds, trails = `match { $h: Hut } return { $h.beds }`, `match { $a $t:trail $b } return { $t.km }`
	tests := []struct {
		name, write, params string
		nodes, edges        int
		read, want          string
	}{
		{
			name:  "an existing key is replaced whole and keeps its edges",
			write: `insert Hut { slug: "alp", grade: "basic", notes: "", pos: [1, 2.5] }`,
			nodes: 1,
			read:  `match { $a: Hut { slug: "alp" } $a trail $b } return { $a.beds, $a.pos, count($b) }`,
			want:  `null,[1,2.5],2`,
		},
		{
			name: "each statement sees the earlier, and entities count once",
			write: `insert Warden { name: "w" }
				insert Keeps { from: "w", to: "col" }
				update Keeps set { role: "new" } where from = "w"
				update Warden set { born: date("2001-01-01") } where name = "w"`,
			nodes: 1, edges: 1,
			read: `match { $w: Warden { name: "w" } $w $k:keeps $h } return { $w.born, $k.role }`,
			want: `2001-01-01,new`,
		},
		{
			name:  "constraints hold on the final state",
			write: `update Hut set { beds: 999 } where slug = "alp" update Hut set { beds: 1 } where beds > 200`,
			nodes: 1,
			read:  beds, want: `1 8 null 24`,
		},
		{
			name:  "where passes over null",
			write: `update Hut set { beds: null } where beds != 8`,
			nodes: 2,
			read:  beds, want: `null 8 null null`,
		},
		{
			name:  "where with a null parameter",
			write: `($n: I32?) => delete Hut where beds != $n`,
			read:  beds, want: `40 8 null 24`,
		},
		{
			name:  "where mixes numbers",
			write: `delete Trail where km >= 5 delete Hut where beds < 8.5`,
			nodes: 1, edges: 6,
			read: trails, want: `3`,
		},
		{
			name: "where compares a large U64 with a float",
			write: `insert Log { n: 18446744073709551615, f: 100000000000000000000 }
				update Log set { xs: [1] } where n < 100000000000000000000.0
				update Log set { at: now() } where f > 18446744073709551615
				update Log set { n: 0 } where n >= 100000000000000000000.0
				insert Log { n: 9223372036854775808 }
				update Log set { xs: [2] } where n < 10000000000000000000.0`,
			nodes: 2,
			read:  `match { $l: Log } return { $l.n, $l.xs, count($l.at) }`,
			want:  `9223372036854775808,[2],0 18446744073709551615,[1],1`,
		},
		{name: "where tests an endpoint", write: `delete Trail where to = "col"`, edges: 2, read: trails, want: `5 3`},
		{
			name:  "a delete cascades",
			write: `delete Hut where slug = "col" delete Trail where from = "col"`,
			nodes: 1, edges: 4,
			read: `match { $a trail $b } return { $b.slug }`, want: `bog`,
		},
		{
			name:  "nodes without a key are all new",
			write: `insert Log {} insert Log {}`,
			nodes: 2,
			read:  `match { $l: Log } return { count($l) }`, want: `2`,
		},
		{
			name: "values take the property's type",
			write: `($n: I32, $b: Blob) =>
				insert Log { n: 18446744073709551615, f: $n, xs: [1, 2.5], at: now(), seen: now(), file: $b }
				insert Log { xs: [], file: "base64:aGk=" }`,
			params: `{"n":16777217,"b":"base64:"}`,
			nodes:  2,
			read:   `match { $l: Log $l.at = $l.seen } return { $l.n, $l.f, $l.xs }`,
			want:   `18446744073709551615,16777216,[1,2.5]`,
		},
		{
			name:  "a node type and an edge type of one name",
			write: `insert Pair { a: "x", b: 7 } insert Pair { from: "[\"x\",\"7\"]", to: "[\"x\",\"7\"]" }`,
			nodes: 1, edges: 1,
			read: `match { $p: Pair { b: 7, a: "x" } $p pair $q } return { $q }`,
			want: `{"@id":"[\"x\",\"7\"]","a":"x","b":7}`,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			g := main.fork(tt.name)
			g.TB = t
			g.affect(tt.write, tt.params, tt.nodes, tt.edges)
			g.expect(tt.read, ``, tt.want)
		})
	}
	if w := main.affect(`update Hut set { beds: 40 } where slug = "alp"`, ``, 1, 0); w.Commit != nil {
		t.Error("a write that changes nothing made a commit")
	}
	main.expect(beds, ``, `40 8 null 24`)
}

func TestUnattachedSnapshotsChain(t *testing.T) {
	g := newGraph(t, hutSchema, hutData)
	const add = `query add($name: String, $base: String?) as unattached branch on $base {
		insert Warden { name: $name }
	}`
	first := g.affect(add, `{"name":"a"}`, 1, 0).Commit
	onFirst := `query add() as unattached branch on "` + first.ID + `" { insert Warden { name: "b" } }`
	second := g.affect(onFirst, ``, 1, 0).Commit
	third := g.affect(add, `{"name":"c","base":"`+second.ID+`"}`, 1, 0).Commit
	const wardens = `match { $w: Warden } return { $w.name }`
	if got := g.briefAt(third.ID, wardens); got != "a b c" {
		t.Errorf("the chain holds %s, want a b c", got)
	}
	g.expect(wardens, ``, ``)
	_, err := g.write(add, `{"name":"d","base":""}`)
	_ = refusal[model.Diagnostic](t, err)
}

func TestEdgePropertiesNamedLikeEndpoints(t *testing.T) {
	g := newGraph(t, `
		node Hut { slug: String @key }
		edge Open: Hut -> Hut { from: Date to: Date? src: String @unique dst: I32? @range(dst, 0..9) }`,
		`{"type":"Hut","data":{"slug":"alp"}}`)
	const open = `($src: String) => insert Open { from: "alp", to: "alp", from: date("2031-05-09"), src: $src }`
	g.affect(open, `{"src":"map"}`, 0, 1)
	g.affect(open, `{"src":"sign"}`, 0, 1)
	_, err := g.write(open, `{"src":"map"}`)
	_ = refusal[store.Violation](t, err)
	_, err = g.write(`update Open set { dst: 10 } where from = "alp"`, ``)
	_ = refusal[store.Violation](t, err)
	g.affect(`update Open set { to: date("2031-10-01") } where from = "alp"`, ``, 0, 2)
	g.expect(`match { $a $o:open $b } return { $o.src, $o.from, $o.to, $b.slug } order { $o.src }`, ``,
		`map,2031-05-09,2031-10-01,alp sign,2031-05-09,2031-10-01,alp`)
}
