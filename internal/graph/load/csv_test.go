package load

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/graph/model"
	"github.com/lockstep/lockstep/internal/graph/store"
)

func fileURI(parts ...string) string {
	path := strings.TrimPrefix(filepath.ToSlash(filepath.Join(parts...)), "/")
	return (&url.URL{Scheme: "file", Path: "/" + path}).String()
}

// A folder is a graph with one allowed directory.
type folder struct {
	t     *testing.T
	dir   string
	graph *store.Graph
}

func newFolder(t *testing.T) folder {
	dir := filepath.Join(t.TempDir(), "my data")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	return folder{t, dir, open(t, fileURI(dir))}
}

// load fills in the source, the mode and, unless it is given, the type Hut.
func (f folder) load(c CSV, content string) (Loaded, error) {
	if err := os.WriteFile(filepath.Join(f.dir, "a.csv"), []byte(content), 0o600); err != nil {
		f.t.Fatal(err)
	}
	if c.Source, c.Mode = fileURI(f.dir, "a.csv"), Merge; c.Type == nil {
		c.Type = f.graph.Schema().Lookup(model.Node, "Hut")
	}
	return c.Load(f.t.Context(), f.graph, store.WriteOptions{})
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const (
		rows = "alp,40,true,1931-05-09,\"[\"\"a,b\"\"]\"\n\"b\nög\",,,,\n"
		head = "slug,beds,open,built,tags\n"
		want = "" +
			`{"type":"Hut","data":{"id":"alp","slug":"alp","beds":40,"open":true,"built":"1931-05-09","tags":["a,b"]}}
{"type":"Hut","data":{"id":"b\nög","slug":"b\nög","beds":null,"open":null,"built":null,"tags":null}}
`
	)
	check := func(name string, c CSV, content string) {
		f := newFolder(t)
		if _, err := f.load(c, content); err != nil || strings.ReplaceAll(exported(t, f.graph), `\r`, "") != want {
			t.Errorf("%s: %v\n%s", name, err, exported(t, f.graph))
		}
	}
	for name, content := range saved(head + rows) {
		check(name, CSV{Header: true}, content)
	}
	check("spaces after commas", CSV{Header: true},
		"beds, slug, open, built, tags\n40, alp, true, 1931-05-09, \"[\"\"a,b\"\"]\"\n, \"b\nög\", , ,\n")
	check("declaration order", CSV{}, rows)
	check("columns over a header", CSV{Header: true, Columns: strings.Split("slug,beds,open,built,tags", ",")},
		"A,B,C,D,E\n"+rows)
	check("spreadsheet", CSV{Header: true, Delimiter: ";"}, " beds ;slug;open;built;tags;\n"+
		" 40.0 ;alp;TRUE;1931-05-09;\"[\"\"a,b\"\"]\";\n;;;;;\n;\"b\nög\";;;;\n")
}

func TestCSVEdges(t *testing.T) {
	f := newFolder(t)
	must(f.load(CSV{Columns: []string{"slug"}}, "alp\nbog\n"))
	trail := f.graph.Schema().EdgeFold("Trail")
	must(f.load(CSV{Type: trail}, "bog,alp,\n"))
	must(f.load(CSV{Type: trail, Header: true}, "km,id,to,from\n1.5,!first,bog,alp\n"))
	wantPrefix(t, exported(t, f.graph, "Trail"),
		`{"edge":"Trail","from":"alp","to":"bog","data":{"id":"!first","km":1.5}}
{"edge":"Trail","from":"bog","to":"alp",`)
	wantPrefix(t, refusal(f.load(CSV{Type: trail, Header: true}, "from,km\n")),
		"400 1:1: an edge needs the columns from and to")
}

func TestAnEmptyRowIsANodeWhereNothingIsRequired(t *testing.T) {
	f := newFolder(t)
	sighting := f.graph.Schema().Lookup(model.Node, "Sighting")
	for content, header := range map[string]bool{",\nowl,1\n \n\n,\n": false, ",\nbird,count\n,\nowl,1\n \n,\n": true} {
		if got := must(f.load(CSV{Type: sighting, Header: header}, content)).AffectedNodes; got != 3 {
			t.Errorf("%q loads %d nodes, want 3", content, got)
		}
	}
}

func TestBadCSVNamesLineAndCause(t *testing.T) {
	f := newFolder(t)
	for content, want := range map[string]string{
		"slug;beds\nalp;1\n": `1:1: Hut has no property "slug;beds"; if ";" separates the fields, add delimiter ";"`,

		"\"slug\";\"beds\"\n":      `1:1: extraneous or missing " in quoted-field; if ";" separates`,
		"slug,Beds\n":              `1:1: Hut has no property "Beds"; the nearest is "beds"`,
		"Huts\nslug\n":             `1:1: Hut has no property "Huts"; the nearest is "beds"; the header must be`,
		"slug,slug\n":              `1:1: column slug appears twice`,
		"beds\n1\n":                `1:1: Hut needs a column for slug`,
		"slug,beds\ralp,1\r":       `1:1: the lines end in CR alone`,
		"slug\r\"a,b\"\rc\r":       `1:1: the lines end in CR alone`,
		"slug\ralp\r":              `1:1: the lines end in CR alone`,
		"slug,beds\nalp,1\nbog\n":  `3:1: expected 2 fields, found 1`,
		"slug,beds\nalp,\"1,5\"\n": `2:5: Hut.beds: expected I32`,
		"slug,built\nalp,45000\n":  `2:5: Hut.built: expected Date (such as 2031-05-09), found "45000"`,
		"slug,beds\n,1\n":          `2:1: Hut needs a value for slug`,
		"slug,\nalp,1\n":           `2:5: column 2 has a value but no name`,
		"slug\nalp\n\"bog\ncol\n":  `3:1: extraneous or missing "`,
		"slug\nh\xfctte\n":         `2:1: the text is not UTF-8`,
	} {
		wantPrefix(t, refusal(f.load(CSV{Header: true}, content)), "400 "+want)
	}
	wantPrefix(t, refusal(f.load(CSV{Columns: []string{"slug", "beds"}}, "slug,beds\n")),
		"400 1:1: this row holds the names of the columns")
	wantPrefix(t, refusal(f.load(CSV{Delimiter: "::"}, "")), "400 the delimiter must be one character")
}

func TestCSVSource(t *testing.T) {
	f := newFolder(t)
	outside := f.dir + " too"
	err := errors.Join(
		os.Mkdir(outside, 0o700),
		os.WriteFile(filepath.Join(outside, "a.csv"), []byte("alp"), 0o600),
		os.WriteFile(filepath.Join(f.dir, "a.csv"), []byte("alp"), 0o600),
		os.WriteFile(filepath.Join(f.dir, "large.csv"), nil, 0o600),
		os.Truncate(filepath.Join(f.dir, "large.csv"), maxSourceBytes+1),
		os.Symlink("a.csv", filepath.Join(f.dir, "inner")),
		os.Symlink("loop", filepath.Join(f.dir, "loop")),
		os.Symlink(outside, filepath.Join(f.dir, "outer")),
		os.Symlink(filepath.Join(outside, "missing"), filepath.Join(f.dir, "dangling")),
	)
	if err != nil {
		t.Fatal(err)
	}
	c := CSV{Type: f.graph.Schema().Lookup(model.Node, "Hut"), Mode: Append, Columns: []string{"slug"}}
	inside := fileURI(f.dir) + "/"
	for source, want := range map[string]string{
		inside + "missing/a.csv":                "424",
		inside:                                  "424",
		inside + "large.csv":                    "413",
		inside + "outer/a.csv":                  "400",
		inside + "outer/missing":                "400",
		inside + "dangling":                     "400",
		inside + "loop":                         "400",
		inside + "%2e%2e/my%20data%20too/a.csv": "400",
		fileURI(outside, "a.csv"):               "400",
		filepath.Join(f.dir, "a.csv"):           "400",
		"file:a.csv":                            "400",
	} {
		c.Source = source
		wantPrefix(t, refusal(c.Explain(f.graph))+" from "+source, want)
		wantPrefix(t, refusal(c.Load(t.Context(), f.graph, store.WriteOptions{})), want)
	}
	c.Source = inside + "inner"
	wantPrefix(t, fmt.Sprint(must(c.Explain(f.graph))),
		"{3 , [slug] [types required properties distinct ids new ids @range(beds)]}")
	if loaded := must(c.Load(t.Context(), f.graph, store.WriteOptions{})); loaded.AffectedNodes != 1 {
		t.Errorf("loaded %d nodes through a link", loaded.AffectedNodes)
	}
}
