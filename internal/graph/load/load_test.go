package load

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
	"github.com/lockstep/lockstep/internal/graph/store/storetest"
)

const schema = `
node Hut { slug: String @key  beds: I32?  open: Bool?  built: Date?  tags: [String]?  @range(beds, 0..200) }
node Memo { id: I32  text: String?  scan: Blob? }
node Sighting { bird: String?  count: I32? }
edge Trail: Hut -> Hut @card(0..2) { km: F64? }
edge About: Memo -> Hut`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, sources ...string) *store.Graph {
	opts := store.Options{Sources: sources}
	g := must(store.Open(t.Context(), storetest.Database(t), must(model.Parse(schema)), opts))
	t.Cleanup(func() { _ = g.Close() })
	return g
}

func exported(t testing.TB, g *store.Graph, types ...string) string {
	var out strings.Builder
	if err := must(g.Export(t.Context(), "", types))(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func lines(t testing.TB, g *store.Graph, mode Mode, lines ...string) (Loaded, error) {
	return NDJSON(t.Context(), g, store.WriteOptions{}, mode, strings.NewReader(strings.Join(lines, "\n")), nil)
}

// refusal gives an error's status, its diagnostic's place and its message.
func refusal[T any](_ T, err error) string {
	if d, ok := errors.AsType[*model.Diagnostic](err); ok {
		return "400 " + d.Error()
	}
	if _, ok := errors.AsType[*model.LimitError](err); ok {
		return "413 " + err.Error()
	}
	if r, ok := errors.AsType[*model.Refusal](err); ok && r.Code == "external_blob_source" {
		return "424 " + err.Error()
	}
	return fmt.Sprint("400 ", err)
}

func wantPrefix(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// saved returns a text as editors and spreadsheets save it.
func saved(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"clean":           text,
		"BOM and CRLF":    "\uFEFF" + crlf,
		"no last newline": strings.TrimSuffix(text, "\n"),
		"blank lines":     "\n" + text + " \n\n",
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
	}
}

const everything = "" +
	`{"type":"Hut","data":{"id":"alp","slug":"alp","beds":40,"open":true,"built":"1931-05-09","tags":["a","é"]}}
{"type":"Memo","id":"m1","data":{"id":7,"text":"two\nlines","scan":"base64:aGk="}}
{"type":"Memo","id":"m2","data":{"id":7,"text":"","scan":"s3://scans/a"}}
{"edge":"About","from":"m1","to":"alp","data":{"id":"a1"}}
{"edge":"Trail","from":"alp","to":"alp","data":{"id":"t1","km":2.5}}
`

func TestExportIsWhatWasLoaded(t *testing.T) {
	for name, data := range saved(everything) {
		g := open(t, "s3://scans")
		loaded := must(lines(t, g, Append, data))
		got := fmt.Sprint(loaded.Nodes, loaded.Edges, loaded.AffectedNodes, loaded.AffectedEdges)
		if got != "[{Hut 1} {Memo 2}] [{About 1} {Trail 1}] 3 2" {
			t.Errorf("%s: counts are %s", name, got)
		}
		if got := exported(t, g); got != everything {
			t.Errorf("%s: exported\n%s", name, got)
		}
		for _, mode := range []Mode{Merge, Overwrite} {
			if must(lines(t, g, mode, data)).Commit != nil {
				t.Errorf("%s: loading it again with %s wrote a commit", name, mode)
			}
		}
	}
}

const (
	alp  = `{"type":"Hut","data":{"slug":"alp"}}`
	bog  = `{"type":"Hut","data":{"slug":"bog"}}`
	path = `{"edge":"Trail","from":"alp","to":"bog"}`
)

func TestModes(t *testing.T) {
	g := open(t)
	count := func(typeName string, want int) {
		t.Helper()
		if got := strings.Count(exported(t, g, typeName), "\n"); got != want {
			t.Errorf("%d of %s, want %d", got, typeName, want)
		}
	}
	must(lines(t, g, Append, path, "// the edge may come first",
		`{"data":{"slug":"alp","beds":3},"type":"Hut"}`, "\uFEFF"+bog))
	_, err := lines(t, g, Append, `{"type":"Hut","data":{"slug":"col"}}`, bog)
	const conflict = "map[key_conflict:map[entity_id:bog entity_kind:node type_name:Hut]]"
	if e, ok := errors.AsType[*store.Error](err); !ok || fmt.Sprint(e.Details) != conflict {
		t.Errorf("appending an existing id gave %v", err)
	}
	count("Hut", 2)

	must(lines(t, g, Merge, alp, path))
	wantPrefix(t, exported(t, g), `{"type":"Hut","data":{"id":"alp","slug":"alp","beds":null,`)
	count("Trail", 2)

	wantPrefix(t, refusal(lines(t, g, Overwrite, alp)), "400 Trail")
	must(lines(t, g, Overwrite, alp, `{"edge":"trail","from":"alp","to":"alp"}`))
	count("Hut", 1)
	count("Trail", 1)
	wantPrefix(t, refusal(lines(t, g, "insert", alp)), "400 mode must be")
}

func TestBadLinesAreRefusedWithTheirPlace(t *testing.T) {
	g := open(t)
	for line, want := range map[string]string{
		`{"type":"Hat"}`: `2:9: unknown node type "Hat"; the nearest is "Hut"`,
		`{"type":"Hut","data":{"slug":"é","bed":1}}`:      `2:40: Hut has no property "bed"; the nearest is "beds"`,
		`{"type":"Hut","data":{"slug":1}}`:                `2:30: Hut.slug: expected String, found 1`,
		`{"type":"Hut","data":{"slug":"b","slug":"c"}}`:   `2:34: invalid JSON: duplicate`,
		`{"type":"Hut","data":{"slug":"b","id":"c"}}`:     `2:1: id "c" disagrees with the key`,
		`{"type":"Hut","data":{"slug":"b","beds":201}}`:   `2:1: Hut "b": beds is 201, outside @range 0..200`,
		`{"type":"Hut","id":"b","data":{"id":"b"}}`:       `2:37: the id is given both`,
		`{"type":"Hut","edge":"Trail"}`:                   `2:22: unknown field "edge"`,
		`{"type":"Hut"}`:                                  `2:1: Hut needs a value for slug`,
		`{"type":"Hut","data":[]}`:                        `2:22: data must be an object`,
		`{"type":"Memo","data":{"id":1,"scan":"/etc/a"}}`: `2:1: Memo`,
		`{"edge":"Trail","from":"alp"}`:                   `2:1: an edge needs from and to`,
		`{"edge":"Trail","from":"alp","to":7}`:            `2:35: to must be a string`,
		`{"data":{}}`:                                     `2:1: a line needs type`,
		`{"type":"Hut",`:                                  `2:14: the JSON object does not end on this line`,
		`[` + bog + `]`:                                   `2:1: expected a JSON object`,
		bog + "\r" + bog:                                  `2:37: text follows the JSON object`,
		"{\"type\":\"H\xfcte\"}":                          `2:1: the text is not UTF-8`,
		alp:                                               `2:1: Hut "alp" is already on line 1`,
		path:                                              `2:1: Trail`,
		strings.Repeat(path+"\n", 3) + bog:                `2:1: @card of Trail allows at most 2 edges from Hut "alp"`,
	} {
		wantPrefix(t, refusal(lines(t, g, Merge, alp, line)), "400 "+want)
	}
	if got := exported(t, g); got != "" {
		t.Errorf("refused loads left %s", got)
	}
}

// FuzzNDJSON checks that any text is refused with a place, or survives an export.
func FuzzNDJSON(f *testing.F) {
	f.Add(everything)
	f.Add(alp + "\n" + bog + "\n" + path)
	g := open(f, "s3://scans")
	f.Fuzz(func(t *testing.T, data string) {
		opts := store.WriteOptions{Branch: "try", From: store.Main}
		if _, err := NDJSON(t.Context(), g, opts, Append, strings.NewReader(data), nil); err != nil {
			if _, ok := errors.AsType[*model.Diagnostic](err); !ok {
				t.Fatalf("error without a place: %v", err)
			}
			return
		}
		var out strings.Builder
		err := must(g.Export(t.Context(), opts.Branch, nil))(&out)
		again := must(NDJSON(t.Context(), g, opts, Merge, strings.NewReader(out.String()), nil))
		if again.Commit != nil {
			t.Errorf("the export differs from the graph:\n%s", &out)
		}
		if err := errors.Join(err, g.DeleteBranch(t.Context(), opts.Branch)); err != nil {
			t.Fatal(err)
		}
	})
}
